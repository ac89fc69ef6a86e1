// The ways to a program's variables, other than a checked launch. Where the variables are those of a
// WholeTwin, each of these must lead there too.
#pragma once

#include "layer/hook/call.h"
#include "layer/programs/twin_kernel.h"

namespace clsan {

// For a launch that cannot be checked: the twin's kernel, with the original's arguments and no bounds. Null
// where the original is the one to launch.
std::unique_ptr<TwinKernel> StandInFor(Call& call, cl_command_queue queue, cl_kernel original);

void AddTwinRoutes();

}  // namespace clsan
