#include "tools/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/text.h"
#include "support/os/files.h"
#include "support/os/self.h"

namespace clsan {
namespace {

// Loaders and the dynamic linker split their lists at colons or spaces, so such a folder needs another name.
std::filesystem::path LibraryFolder() {
  static const std::filesystem::path folder =
      PlainNameOf(OwnExecutable().parent_path().parent_path() / "lib");
  return folder;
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
