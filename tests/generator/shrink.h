// Makes a failing kernel smaller. Each step gives another derivation, so the kernel stays correct.
#pragma once

#include <functional>

#include "tests/generator/kernel.h"

namespace clsan::generator {

// Asks `still_fails` at most `attempts` times.
Kernel Shrink(Kernel kernel, const std::function<bool(const Kernel&)>& still_fails, int attempts);

}  // namespace clsan::generator
