// Only the driver's compiler knows which macros it defines, so a small kernel asks it.
#pragma once

#include <optional>

#include "common/analysis.h"
#include "layer/state/device.h"

namespace clsan {

// Differs wherever the compiler might, also through options that drivers take from the environment.
std::string CompilerIdentity(const Device& device);

// Everything known of this compiler under these options, `names` included. Nothing if the probe fails.
std::optional<MacroValues> DriverMacros(cl_context context, const Device& device, const std::string& options,
                                        const std::vector<std::string>& names);

}  // namespace clsan
