#pragma once

#include "layer/state/program.h"

namespace clsan {

// From the analyzer, or else from the driver where that tells. Null if neither does.
std::shared_ptr<const std::vector<Parameter>> FindParameters(const Kernel& kernel, cl_kernel handle);

}  // namespace clsan
