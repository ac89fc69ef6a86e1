#pragma once

#include "common/questions.h"
#include "layer/programs/macro_probe.h"

namespace clsan {

// Puts a marked header in a stand-in for each place, and has the driver include it. Empty if the driver
// finds none, and nothing if the probe fails.
std::optional<std::string> ProbeInclude(const DriverProbe& probe, const IncludeQuestion& question);

}  // namespace clsan
