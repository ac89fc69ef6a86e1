#pragma once

#include "layer/state/launch.h"

namespace clsan {

// Freezes the kernel's arguments, and proves what can be proved. A repeat gets the launch before it.
std::shared_ptr<const Launch> PrepareLaunch(Kernel& kernel, const Device& device, const Range& range);

}  // namespace clsan
