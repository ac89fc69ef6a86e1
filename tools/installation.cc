#include "tools/installation.h"

#include <filesystem>

#include "common/text.h"
#include "layer/os/process.h"

namespace clsan {
namespace {

std::filesystem::path LibraryFolder() { return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib"; }

}  // namespace

std::string LayerPath() { return LibraryFolder() / "libclsan.so"; }
std::string HelperPath(const std::string& name) { return LibraryFolder() / "clsan" / name; }

// Ours goes first: ocl-icd leaves only the first layer in the environment that children inherit.
std::string LayersWithOurs() {
  std::string layers = LayerPath();
  const std::string given = Environment("OPENCL_LAYERS");
  for (const std::string_view layer : Split(given, ':')) {
    if (!layer.empty() && !layer.ends_with("libclsan.so")) layers.append(":").append(layer);
  }
  return layers;
}

}  // namespace clsan
