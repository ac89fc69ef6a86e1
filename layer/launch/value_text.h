// The wording of faults in arithmetic and in values.
#pragma once

#include "layer/launch/fault_text.h"

namespace clsan {

std::string NumberText(Number number, std::string_view bytes);
// For the kinds of site that need a Scope.
void DescribeValueFault(const Fault& fault, Finding& finding);

}  // namespace clsan
