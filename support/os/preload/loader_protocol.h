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

// With an audit library, glibc sizes the static thread-local storage before it has seen the program's
// libraries. The launcher ends GLIBC_TUNABLES with this, and the audit library raises the number for a
// program that needs it.
inline constexpr const char* kRoomTunable = "glibc.rtld.optional_static_tls=0x";
inline constexpr const char* kUsualRoom = "00000a00";

enum class LoaderKind : char { kNone, kWithLayers = '1', kWithoutLayers = '0', kLinkedIn = '2' };

inline LoaderKind InspectLoader(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return LoaderKind::kNone;
  struct stat status{};
  void* content =
      fstat(file, &status) == 0 ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  close(file);
  if (content == MAP_FAILED) return LoaderKind::kNone;
  const auto has = [&](const char* text) {
    return memmem(content, status.st_size, text, std::strlen(text)) != nullptr;
  };
  // Drivers may have a loader's name, but do not look for drivers.
  const bool is_loader = has("clIcdGetPlatformIDsKHR") && (has("OpenCL/vendors") || has("OCL_ICD_"));
  const bool reads_layers = is_loader && has("OPENCL_LAYERS");
  munmap(content, status.st_size);
  return reads_layers ? LoaderKind::kWithLayers : is_loader ? LoaderKind::kWithoutLayers : LoaderKind::kNone;
}

}  // namespace clsan
