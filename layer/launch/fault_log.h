#pragma once

#include <span>

#include "layer/programs/twin_program.h"

namespace clsan {

// The findings in the log of a twin. The log may hold anything: the kernel
// could have written over it through an access that was not checked.
std::vector<Finding> ReadFaultLog(std::span<const std::byte> log, const Launch& launch,
                                  const TwinChecks& checks, bool (*is_wanted)(SiteKind) = nullptr);

}  // namespace clsan
