#pragma once

#include "layer/state/device.h"
#include "prover/proof.h"

namespace clsan {

// The size of a kernel's sub-groups in a launch of this range, or 0 where the driver cannot say.
size_t SubGroupSize(cl_kernel kernel, const Device& device, const Range& range);

}  // namespace clsan
