#pragma once

#include "analyzer/twin/plan.h"

namespace clsan {

// What goes before each unit of a twin: the ABI, the plan's constants and the runtime.
std::string Prelude(const TwinPlan& plan, const Dialect& dialect);

}  // namespace clsan
