// References that the layer itself holds in the driver.
#pragma once

#include <memory>

#include "support/driver/driver.h"

namespace clsan {

struct ReleaseInDriver {
  void operator()(cl_context handle) const { Next().clReleaseContext(handle); }
  void operator()(cl_program handle) const { Next().clReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { Next().clReleaseKernel(handle); }
  void operator()(cl_mem handle) const { Next().clReleaseMemObject(handle); }
  void operator()(cl_sampler handle) const { Next().clReleaseSampler(handle); }
  void operator()(cl_event handle) const { Next().clReleaseEvent(handle); }
  void operator()(cl_command_queue handle) const { Next().clReleaseCommandQueue(handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ReleaseInDriver>;

inline Owned<cl_program> CreateProgram(cl_context context, const std::string& source) {
  const char* text = source.c_str();
  const size_t length = source.size();
  return Owned<cl_program>(Next().clCreateProgramWithSource(context, 1, &text, &length, nullptr));
}

// The driver's own, or null.
template <class Function>
Function ExtensionFunction(cl_platform_id platform, const char* name) {
  return reinterpret_cast<Function>(Next().clGetExtensionFunctionAddressForPlatform(platform, name));
}

inline cl_int StatusOf(cl_event event) {
  return Query<cl_int>(Next().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}
inline bool IsDone(cl_event event) { return StatusOf(event) <= CL_COMPLETE; }

}  // namespace clsan
