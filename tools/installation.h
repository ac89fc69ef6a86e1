#pragma once

#include <string>

namespace clsan {

// Relative to this executable, so that an installation can be moved.
std::string LayerPath();
std::string HelperPath(const std::string& name);

// The value of OPENCL_LAYERS with our layer in it, once, and the others kept.
std::string LayersWithOurs();

}  // namespace clsan
