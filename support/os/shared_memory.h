// Zeroed memory that outlives a process. It takes room only where it is written, and is never unmapped.
#pragma once

#include <cstddef>
#include <string>

namespace clsan {

// Returns a path that other processes can map for as long as this one lives, or nothing.
std::string CreateSharedMemory(size_t bytes);
// Null if it cannot be had.
void* MapSharedMemory(const std::string& path, size_t bytes);
// Shared with forked children alone.
void* MapInheritedMemory(size_t bytes);

}  // namespace clsan
