// Preloaded under --checks=all. It notes each heap block's size in shadow memory, and holds freed
// blocks back for a while, so that the layer can tell a short or freed block from a good one.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/os/heap_query.h"

// Not looked up with dlsym, whose failure would call back into whatever is calling malloc.
extern "C" __attribute__((weak, visibility("default"))) void __asan_init();

namespace clsan {
namespace {

constexpr uintptr_t kGranule = 16, kStretch = 1 << 16, kRegion = 1 << 26;
constexpr size_t kRegions = (uintptr_t{1} << 48) / kRegion;
constexpr uint32_t kFreed = 1U << 31, kWatched = 1U << 30, kFlags = kFreed | kWatched;

struct Shadow {
  std::atomic<uint32_t> starts[kRegion / kGranule];     // A block's size + 1 and kFlags, where it starts.
  std::atomic<uintptr_t> crossing[kRegion / kStretch];  // The last block that reached into each stretch.
};

std::atomic<Shadow*> regions[kRegions];
std::atomic<FreeObserver> free_observer;
const int kProtectionKey = __asan_init ? -1 : pkey_alloc(0, 0);

Shadow* ShadowOf(uintptr_t address, bool create) {
  if (address / kRegion >= kRegions) return nullptr;
  std::atomic<Shadow*>& entry = regions[address / kRegion];
  Shadow* shadow = entry.load(std::memory_order_acquire);
  if (shadow || !create) return shadow;
  const int error = errno;
  void* made = mmap(nullptr, sizeof(Shadow), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = error;
  if (made == MAP_FAILED) return nullptr;
  if (entry.compare_exchange_strong(shadow, static_cast<Shadow*>(made))) return static_cast<Shadow*>(made);
  munmap(made, sizeof(Shadow));
  return shadow;
}

std::atomic<uint32_t>* MarkOf(uintptr_t start, bool create = false) {
  Shadow* shadow = start && start % kGranule == 0 ? ShadowOf(start, create) : nullptr;
  return shadow ? &shadow->starts[start % kRegion / kGranule] : nullptr;
}

struct Allocator {
  decltype(&::malloc) malloc;
  decltype(&::calloc) calloc;
  decltype(&::realloc) realloc;
  decltype(&::memalign) memalign, aligned_alloc;
  decltype(&::posix_memalign) posix_memalign;
  decltype(&::malloc_usable_size) usable_size;
  decltype(&::free) free;
  bool tracks;
};

// The first call comes before the program has threads.
const Allocator& Real() {
  static Allocator real;
  if (real.free) return real;
  const auto find = []<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
  };
  find(real.malloc, "malloc");
  find(real.calloc, "calloc");
  find(real.realloc, "realloc");
  find(real.memalign, "memalign");
  find(real.aligned_alloc, "aligned_alloc");
  find(real.posix_memalign, "posix_memalign");
  find(real.usable_size, "malloc_usable_size");
  find(real.free, "free");
  // AddressSanitizer does this job better, and needs to see each free at once.
  real.tracks = !__asan_init;
  return real;
}

void* Track(void* block, size_t size) {
  const auto start = reinterpret_cast<uintptr_t>(block);
  std::atomic<uint32_t>* mark = Real().tracks && size < kWatched - 1 ? MarkOf(start, true) : nullptr;
  if (!mark) return block;
  mark->store(size + 1, std::memory_order_relaxed);
  for (uintptr_t edge = (start / kStretch + 1) * kStretch; edge < start + size; edge += kStretch) {
    if (Shadow* shadow = ShadowOf(edge, true))
      shadow->crossing[edge % kRegion / kStretch].store(start, std::memory_order_relaxed);
  }
  return block;
}

// Returns the block's mark.
uint32_t Untrack(void* block) {
  std::atomic<uint32_t>* mark = MarkOf(reinterpret_cast<uintptr_t>(block));
  return mark ? mark->exchange(0, std::memory_order_relaxed) : 0;
}

// Returns the block that it pushes out.
template <size_t Capacity>
void* Quarantine(void* block) {
  static std::atomic<void*> ring[Capacity];
  static std::atomic<size_t> next;
  return ring[next++ % Capacity].exchange(block);
}

void Free(void* block) {
  std::atomic<uint32_t>* mark = MarkOf(reinterpret_cast<uintptr_t>(block));
  uint32_t size = mark ? mark->load(std::memory_order_relaxed) : 0;
  if (size & kWatched) {
    const int error = errno;
    size &= ~kWatched;
    mark->store(size | kFreed, std::memory_order_relaxed);
    const bool is_kept =
        free_observer.load()({reinterpret_cast<uintptr_t>(block), (size & ~kFreed) - 1, true});
    errno = error;
    if (is_kept) return;
  }
  if (size && size <= 4 << 20) {
    mark->store(size | kFreed, std::memory_order_relaxed);
    block = size <= 1 << 10   ? Quarantine<1 << 15>(block)
            : size <= 1 << 16 ? Quarantine<1 << 10>(block)
                              : Quarantine<16>(block);
  }
  Untrack(block);
  Real().free(block);
}

}  // namespace
}  // namespace clsan

using clsan::Real;
using clsan::Track;

#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) { return Track(Real().malloc(size), size); }
void* calloc(size_t count, size_t size) { return Track(Real().calloc(count, size), count * size); }
void* memalign(size_t alignment, size_t size) { return Track(Real().memalign(alignment, size), size); }
void* aligned_alloc(size_t alignment, size_t size) {
  return Track(Real().aligned_alloc(alignment, size), size);
}
void free(void* block) { clsan::Free(block); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  const int error = Real().posix_memalign(block, alignment, size);
  if (!error) Track(*block, size);
  return error;
}

void* realloc(void* block, size_t size) {
  using namespace clsan;
  const std::atomic<uint32_t>* own = MarkOf(reinterpret_cast<uintptr_t>(block));
  // The old block of a watched one may have to be kept. One that shrinks stays where it is, as the program
  // may know.
  if (own && (*own & kWatched) && size > Real().usable_size(block)) {
    void* copy = malloc(size);
    if (!copy) return nullptr;
    std::memcpy(copy, block, Real().usable_size(block));
    Free(block);
    return copy;
  }
  const uint32_t mark = clsan::Untrack(block);
  void* moved = Real().realloc(block, size);
  if (!moved && size && mark) Track(block, (mark & ~kFlags) - 1);
  return Track(moved, size);
}

// A program that asks may use all that it is told of.
size_t malloc_usable_size(void* block) {
  const size_t size = Real().usable_size(block);
  std::atomic<uint32_t>* mark = clsan::MarkOf(reinterpret_cast<uintptr_t>(block));
  if (const uint32_t old = clsan::Untrack(block)) {
    Track(block, size);
    if (*mark) *mark |= old & clsan::kWatched;
  }
  return size;
}

__attribute__((visibility("default"))) bool clsan_find_heap_block(const void* pointer,
                                                                  clsan::HeapBlock* block) {
  using namespace clsan;
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const Shadow* shadow = ShadowOf(address, false);
  if (!shadow) return false;
  uintptr_t start = address - address % kGranule;
  while (start % kStretch && !shadow->starts[start % kRegion / kGranule]) start -= kGranule;
  if (!shadow->starts[start % kRegion / kGranule]) start = shadow->crossing[start % kRegion / kStretch];
  const std::atomic<uint32_t>* entry = MarkOf(start);
  const uint32_t mark = entry ? entry->load() : 0;
  *block = {start, (mark & ~kFlags) - 1, (mark & kFreed) != 0};
  return mark && (address == start || address - start < block->size);
}

__attribute__((visibility("default"))) void clsan_watch_heap_block(const void* address,
                                                                   clsan::FreeObserver observer) {
  clsan::HeapBlock block{};
  clsan::free_observer = observer;
  if (clsan_find_heap_block(address, &block) && !block.freed) *clsan::MarkOf(block.start) |= clsan::kWatched;
}

__attribute__((visibility("default"))) void clsan_release_heap_block(void* start) {
  *clsan::MarkOf(reinterpret_cast<uintptr_t>(start)) &= ~clsan::kFreed;
  clsan::Free(start);
}

__attribute__((visibility("default"))) int clsan_protection_key() { return clsan::kProtectionKey; }
}
#pragma GCC visibility pop
