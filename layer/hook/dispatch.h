#pragma once

#include <CL/cl_icd.h>

namespace clsan {

// Describes every entry point, so that hooks can be added to it.
void DescribeEntryPoints();
// Points the layer at the table below it, and returns the layer's own.
const cl_icd_dispatch& ConnectDispatch(const cl_icd_dispatch& target, size_t target_entries);
const cl_icd_dispatch& OwnDispatch();

}  // namespace clsan
