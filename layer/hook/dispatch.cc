#include "layer/hook/dispatch.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "layer/hook/hook.h"
#include "support/os/symbols.h"

#define CLSAN_QUOTE(...) #__VA_ARGS__

namespace clsan {
namespace {

const cl_icd_dispatch* first_dispatch = nullptr;

consteval size_t CountNames(std::string_view names) {
  return names.empty() ? 0 : std::ranges::count(names, ',') + 1;
}

// Any loader can pass on a call that has a handle, so the first does. A later one keeps the others.
template <auto Slot>
void Connect(const char* name, cl_icd_dispatch& table, bool is_first) {
  if (!(table.*Slot)) return;
  if (!(next_dispatch.*Slot)) next_dispatch.*Slot = table.*Slot;
  void* wrapper = reinterpret_cast<void*>(&Hook<Slot>::Run);
  void* bound = is_first || !Hook<Slot>::kMayBeBound
                    ? nullptr
                    : Bind({name, reinterpret_cast<void*>(table.*Slot), wrapper});
  table.*Slot = reinterpret_cast<std::remove_reference_t<decltype(table.*Slot)>>(bound ? bound : wrapper);
}

}  // namespace

void DescribeEntryPoints() {
#define CLSAN_DESCRIBE(slot, name, version, names) \
  Hook<slot>::Describe<CountNames(names)>(name, version, names);
#define CLSAN_API(slot, version, ...) CLSAN_DESCRIBE(&Api::slot, #slot, version, CLSAN_QUOTE(__VA_ARGS__))
#define CLSAN_EXTENSION(slot, ...) CLSAN_DESCRIBE(&Extension::slot, #slot, 10, CLSAN_QUOTE(__VA_ARGS__))
#include "support/driver/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
}

const cl_icd_dispatch& ConnectDispatch(const cl_icd_dispatch& target, size_t target_entries) {
  static auto& mutex = *new std::mutex;
  // The loader keeps using it.
  auto& table = *new cl_icd_dispatch{};
  std::memcpy(&table, &target, std::min(sizeof table, target_entries * sizeof(void*)));
  // We go on calling through it, even if the program closes this loader and uses another.
  KeepLoaded(std::bit_cast<std::array<void*, sizeof table / sizeof(void*)>>(table));
  const std::lock_guard lock(mutex);
  const bool is_first = !first_dispatch;
  if (is_first) {
    next_dispatch = table;
    first_dispatch = &table;
  }
#define CLSAN_API(slot, ...) Connect<&Api::slot>(#slot, table, is_first);
#define CLSAN_EXTENSION(...)
#include "support/driver/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  return table;
}

const cl_icd_dispatch& OwnDispatch() { return *first_dispatch; }

}  // namespace clsan
