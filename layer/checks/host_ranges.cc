// Whether the program's own memory is there, where a call reads or writes it.
#include "common/hash.h"
#include "layer/checks/shared.h"
#include "support/os/memory.h"
#include "support/report/reporter.h"

namespace clsan {

uint64_t HashOf(const void* start, const Box& box) {
  uint64_t hash = 0;
  box.AnyRow([&](size_t offset) {
    // A box of absolute addresses starts at null, which no pointer may be offset from.
    const auto* row = reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(start) + offset);
    hash = hash * 31 + Hash({row, box.extent[0]});
    return false;
  });
  return hash;
}

void CheckHostRange(Call& call, std::string_view name, const void* start, size_t size) {
  if (size == 0) return;
  if (const auto shared = call.context->AllocationAt(start);
      shared && !shared->freed.api && shared->RoomAt(start) > 0) {
    return CheckSharedRange(call, name, start, size, false);
  }
  const auto fault = FaultInHostRange(start, size);
  if (!fault && Config().checks == Checks::kAll && !KnowsHeapBlocks()) {
    CountGap({"whether its host memory is a short or freed heap block, since nothing tracks the heap",
              "run the program under `clsan --checks=all`, or build it with AddressSanitizer"},
             "call");
  }
  if (!fault) return;
  call.Report(kHostRange, "{} ({}) must hold {} bytes, but {}", name, start, size, *fault)
      .Hint("was the memory sized in elements instead of bytes, or freed?");
  call.Refuse(name == "host_ptr" ? CL_INVALID_HOST_PTR : CL_INVALID_VALUE);
}

std::optional<HostUse> UseHostMemory(Call& call, std::string_view name, const void* start, const Box& box,
                                     bool written) {
  const auto* first = reinterpret_cast<const char*>(Sum(reinterpret_cast<uintptr_t>(start), box.offset));
  CheckHostRange(call, name, first, box.end() == SIZE_MAX ? SIZE_MAX : box.end() - box.offset);
  if (call.stopped) return std::nullopt;
  HostUse use{static_cast<const char*>(start), box, written};
  if (Config().checks == Checks::kAll && !written && !call.is_blocking() &&
      !call.context->AllocationAt(start))
    use.content = HashOf(start, box);
  return use;
}

}  // namespace clsan
