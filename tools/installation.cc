#include "tools/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/text.h"
#include "layer/os/process.h"

namespace clsan {
namespace {

std::filesystem::path LibraryFolder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib";
}

}  // namespace

std::string LayerPath() { return LibraryFolder() / "libclsan.so"; }
std::string HelperPath(const std::string& name) { return LibraryFolder() / "clsan" / name; }

// Unless the user has placed it, ours goes first: ocl-icd leaves only the first layer in the environment that
// children inherit.
std::string LayersWithOurs() {
  const std::string given = Environment("OPENCL_LAYERS");
  std::vector<std::string> layers;
  for (const std::string_view layer : Split(given, ':')) {
    if (!layer.empty())
      layers.emplace_back(layer.ends_with("libclsan.so") ? LayerPath() : std::string(layer));
  }
  if (!std::ranges::contains(layers, LayerPath())) layers.insert(layers.begin(), LayerPath());
  return fmt::format("{}", fmt::join(layers, ":"));
}

}  // namespace clsan
