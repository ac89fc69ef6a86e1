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

}  // namespace clsan

extern "C" bool clsan_find_heap_block(const void* address, clsan::HeapBlock* block);
