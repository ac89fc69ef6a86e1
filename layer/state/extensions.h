#pragma once

#include <CL/cl_ext.h>

namespace clsan {

// The extension functions that the layer understands. Programs fetch them by name, per platform.
struct ExtensionTable {
#define CLSAN_SLOT(name) decltype(&::name) name
  CLSAN_SLOT(clCreateCommandQueueWithPropertiesKHR);
  CLSAN_SLOT(clCreateProgramWithILKHR);
  CLSAN_SLOT(clCreateBufferWithPropertiesINTEL);
  CLSAN_SLOT(clHostMemAllocINTEL);
  CLSAN_SLOT(clDeviceMemAllocINTEL);
  CLSAN_SLOT(clSharedMemAllocINTEL);
  CLSAN_SLOT(clMemFreeINTEL);
  CLSAN_SLOT(clMemBlockingFreeINTEL);
  CLSAN_SLOT(clSetKernelArgMemPointerINTEL);
  CLSAN_SLOT(clEnqueueMemFillINTEL);
  CLSAN_SLOT(clEnqueueMemcpyINTEL);
  CLSAN_SLOT(clEnqueueMemsetINTEL);
  CLSAN_SLOT(clEnqueueMigrateMemINTEL);
  CLSAN_SLOT(clEnqueueMemAdviseINTEL);
  CLSAN_SLOT(clEnqueueMigrateMemObjectEXT);
  CLSAN_SLOT(clEnqueueAcquireExternalMemObjectsKHR);
  CLSAN_SLOT(clEnqueueReleaseExternalMemObjectsKHR);
#undef CLSAN_SLOT
  cl_mem (*clCreateBufferNV)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  cl_int (*clSetKernelArgDevicePointerEXT)(cl_kernel, cl_uint, cl_ulong);
  cl_int (*clGetDeviceGlobalVariablePointerINTEL)(cl_device_id, cl_program, const char*, size_t*, void**);
  cl_int (*clEnqueueReadGlobalVariableINTEL)(cl_command_queue, cl_program, const char*, cl_bool, size_t,
                                             size_t, void*, cl_uint, const cl_event*, cl_event*);
  cl_int (*clEnqueueWriteGlobalVariableINTEL)(cl_command_queue, cl_program, const char*, cl_bool, size_t,
                                              size_t, const void*, cl_uint, const cl_event*, cl_event*);
  cl_int (*clCommandNDRangeKernelKHR)(void*, cl_command_queue, const void*, cl_kernel, cl_uint, const size_t*,
                                      const size_t*, const size_t*, cl_uint, const cl_uint*, cl_uint*, void*);
  cl_int (*clEnqueueCommandBufferKHR)(cl_uint, cl_command_queue*, void*, cl_uint, const cl_event*, cl_event*);
};

}  // namespace clsan
