// What the launcher tells the audit library, and the test that both apply to a loader.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace clsan {

// The path of a loader that supports layers.
inline constexpr const char* kLoaderVariable = "CLSAN_LOADER";
// The audit library has a C library of its own, and so cannot add to the program's environment. But it
// shares the strings, and turns these into OCL_ICD_ variables by changing their first letter.
inline constexpr const char* kDormantVendors = "_CL_ICD_VENDORS";  // A template for mkdtemp.
inline constexpr const char* kDormantSorting = "_CL_ICD_PLATFORM_SORT";

enum class LoaderKind : char { kMissing, kWithLayers = '1', kWithoutLayers = '0' };

inline LoaderKind InspectLoader(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return LoaderKind::kMissing;
  struct stat status{};
  void* content =
      fstat(file, &status) == 0 ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  close(file);
  if (content == MAP_FAILED) return LoaderKind::kMissing;
  constexpr char kName[] = "OPENCL_LAYERS";
  const bool reads_layers = memmem(content, status.st_size, kName, sizeof kName - 1) != nullptr;
  munmap(content, status.st_size);
  return reads_layers ? LoaderKind::kWithLayers : LoaderKind::kWithoutLayers;
}

}  // namespace clsan
