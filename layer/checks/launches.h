// A launch's arguments and work sizes.
#pragma once

#include "layer/hook/call.h"

namespace clsan {

// These may change between two launches that are the same.
void CheckArgumentsAreAlive(Call& call, const Launch& launch);
// A repeat of a launch that has passed these can do without them.
void CheckLaunch(Call& call, const Launch& launch);
void CheckAliases(Call& call, const Launch& launch);
void ExplainLaunch(Call& call, const Kernel& kernel, const Launch& launch, cl_int status);

}  // namespace clsan
