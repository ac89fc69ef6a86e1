// The prover's precondition. A summary comes from another process or from a cache, so it is checked once, on
// arrival, for all that the interpreter then relies on without looking.
#pragma once

#include "common/analysis.h"

namespace clsan {

// Whether each index in the summary is in range, each of the kernel's sites has a check, loops nest, jumps go
// forward and never into a loop, and each temporary is computed on every way to its use.
bool IsWellFormed(const KernelSummary& summary, const KernelInfo& kernel);

}  // namespace clsan
