// Finds out what a kernel really computes, since a driver may miscompile the original too.
#pragma once

#include <optional>

#include "tests/generator/runner.h"

namespace clsan::generator {

// Takes two results that agree, of which at most one is the original's or the twin's. Gives nothing without
// them.
std::optional<Memory> TrueResult(Runner& runner, const Trial& trial, const Memory& original,
                                 const Memory& twin);

}  // namespace clsan::generator
