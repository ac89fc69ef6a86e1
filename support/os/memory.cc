#include "support/os/memory.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <memory>

namespace clsan {
namespace {

template <class Function>
Function* Exported(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

std::string TooShort(const void* start, uintptr_t block, size_t block_size, std::string_view kind) {
  const uintptr_t skipped = reinterpret_cast<uintptr_t>(start) - block;
  if (skipped == 0) return fmt::format("it is a {} block of {} bytes", kind, block_size);
  return fmt::format("it points {} bytes into a {} block of {} bytes", skipped, kind, block_size);
}

std::optional<std::string> FaultByAddressSanitizer(const void* start, size_t size) {
  static const auto first_poisoned = Exported<void*(const void*, size_t)>("__asan_region_is_poisoned");
  static const auto locate =
      Exported<const char*(const void*, char*, size_t, void**, size_t*)>("__asan_locate_address");
  if (!first_poisoned || !locate) return std::nullopt;
  // It scans a whole range before it looks for the first bad byte, and terabytes of its heap are mapped.
  constexpr size_t kPiece = 1 << 20;
  const void* poisoned = nullptr;
  for (size_t done = 0; done < size && !poisoned; done += kPiece)
    poisoned = first_poisoned(static_cast<const char*>(start) + done, std::min(kPiece, size - done));
  if (!poisoned) return std::nullopt;
  if (poisoned == start) return "AddressSanitizer knows that memory as freed or out of scope";
  void* block = nullptr;
  size_t block_size = 0;
  char name[1];
  const char* kind = locate(start, name, sizeof name, &block, &block_size);
  if (block) return TooShort(start, reinterpret_cast<uintptr_t>(block), block_size, kind);
  return fmt::format("only {} bytes there are valid",
                     static_cast<const char*>(poisoned) - static_cast<const char*>(start));
}

std::optional<std::string> FaultByHeapTracker(const void* start, size_t size) {
  static const auto find = Exported<decltype(clsan_find_heap_block)>("clsan_find_heap_block");
  HeapBlock block{};
  if (!find || !find(start, &block)) return std::nullopt;
  if (block.freed) return TooShort(start, block.start, block.size, "freed heap");
  if (size <= block.start + block.size - reinterpret_cast<uintptr_t>(start)) return std::nullopt;
  return TooShort(start, block.start, block.size, "heap");
}

}  // namespace

bool IsMapped(const void* start, size_t size) {
  static const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto first = reinterpret_cast<uintptr_t>(start);
  if (size > UINTPTR_MAX - page - first) return false;
  const int error = errno;
  // The raw call is no cancellation point.
  const bool mapped =
      syscall(SYS_msync, first - first % page, size + first % page, MS_ASYNC) == 0 || errno != ENOMEM;
  errno = error;
  return mapped;
}

std::optional<std::string> FaultInHostRange(const void* start, size_t size) {
  if (auto fault = FaultByHeapTracker(start, size)) return fault;
  if (IsMapped(start, size)) return FaultByAddressSanitizer(start, size);
  if (!IsMapped(start, 1)) return "no memory is mapped there";
  size_t valid = 1;
  for (size_t invalid = size; invalid - valid > 1;) {
    const size_t middle = valid + (invalid - valid) / 2;
    (IsMapped(start, middle) ? valid : invalid) = middle;
  }
  if (auto fault = FaultByAddressSanitizer(start, valid)) return fault;
  return fmt::format("the mapped memory there ends after {} bytes", valid);
}

bool KnowsHeapBlocks() {
  // The tracker sees nothing of an allocator that is linked into the program.
  static const bool knows = FaultInHostRange(std::make_unique<char[]>(64).get(), 65).has_value();
  return knows;
}

void WatchHeapBlock(const void* address, FreeObserver observer) {
  static const auto watch = Exported<decltype(clsan_watch_heap_block)>("clsan_watch_heap_block");
  if (watch) watch(address, observer);
}

void ReleaseHeapBlock(uintptr_t start) {
  static const auto release = Exported<decltype(clsan_release_heap_block)>("clsan_release_heap_block");
  if (release) release(reinterpret_cast<void*>(start));
}

int ProtectionKey() {
  static const auto key = Exported<decltype(clsan_protection_key)>("clsan_protection_key");
  return key && KnowsHeapBlocks() ? key() : -1;
}

bool IsOnThisThreadsStack(const void* address) {
  thread_local void* bottom = nullptr;
  thread_local size_t size = 0;
  pthread_attr_t attributes;
  if (!bottom && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bottom) < size;
}

std::optional<Activation> ActivationHolding(const void* address) {
  struct Search {
    uintptr_t address;
    std::optional<Activation> found;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  // Each step shows a caller: its stack pointer is the top of the frame that it called.
  const auto step = [](_Unwind_Context* context, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (_Unwind_GetCFA(context) <= state.address) return _URC_NO_REASON;
    state.found = {_Unwind_GetCFA(context), _Unwind_GetIP(context)};
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &search);
  return search.found;
}

}  // namespace clsan
