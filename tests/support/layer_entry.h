// The entry points of a layer for tests, which defines Override.
#pragma once

#include <CL/cl_layer.h>

namespace {

cl_icd_dispatch next, own;

void Override();

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_layer_info name, size_t, void* value, size_t* size_ret) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (size_ret) *size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint, const cl_icd_dispatch* target, cl_uint* entries, const cl_icd_dispatch** table) {
  own = next = *target;
  Override();
  *entries = sizeof own / sizeof(void*);
  *table = &own;
  return CL_SUCCESS;
}
}
#pragma GCC visibility pop
