#pragma once

#include <span>

#include "layer/kernel/launch.h"

namespace clsan {

// The findings in the log of a twin that checked `sites`. The log may hold anything: the kernel
// could have written over it through an access that was not checked.
std::vector<Finding> ReadFaultLog(std::span<const std::byte> log, const Launch& launch, const std::vector<uint32_t>& sites);

}  // namespace clsan
