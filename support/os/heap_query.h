// How the layer asks the launcher's preloaded heap tracker about a pointer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clsan {

struct HeapBlock {
  uintptr_t start;
  size_t size;
  bool freed;
};

// Returns whether the block must be kept until clsan_release_heap_block.
using FreeObserver = bool (*)(HeapBlock block);

}  // namespace clsan

extern "C" {
bool clsan_find_heap_block(const void* address, clsan::HeapBlock* block);
// The one observer hears of it when the block around `address` is freed or moved.
void clsan_watch_heap_block(const void* address, clsan::FreeObserver observer);
void clsan_release_heap_block(void* start);
// A memory protection key that every thread may use, since it is older than they are. Negative if there is
// none.
int clsan_protection_key();
}
