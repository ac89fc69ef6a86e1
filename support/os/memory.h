// What can be learnt about the program's own memory without touching it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "support/os/heap_query.h"

namespace clsan {

bool IsMapped(const void* start, size_t size);

// Why `size` bytes at `start` cannot all be used, as a clause; nothing if they seem fine.
std::optional<std::string> FaultInHostRange(const void* start, size_t size);

// Whether that can tell a heap block's size.
bool KnowsHeapBlocks();

// These do nothing unless the launcher's heap tracker is there; see heap_query.h.
void WatchHeapBlock(const void* address, FreeObserver observer);
void ReleaseHeapBlock(uintptr_t start);
int ProtectionKey();

bool IsOnThisThreadsStack(const void* address);

// One activation of a function on this thread's stack.
struct Activation {
  uintptr_t top = 0;
  uintptr_t return_address = 0;
  bool operator==(const Activation&) const = default;
};
// Nothing where the stack cannot be unwound that far.
std::optional<Activation> ActivationHolding(const void* address);

}  // namespace clsan
