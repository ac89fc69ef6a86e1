// The OpenCL objects that the benchmarks share. Any error ends the run.
#pragma once

#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace bench {

inline void Must(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "clsan-bench: OpenCL error %d\n", status);
  std::exit(1);
}

struct Local {
  size_t bytes;
};

struct Session {
  static Session& Get();

  cl_command_queue NewQueue(cl_command_queue_properties properties = 0) const;
  cl_program Build(const std::string& source) const;
  cl_kernel Kernel(const std::string& source, const char* name = "k") const;
  cl_mem Buffer(size_t bytes, const void* data = nullptr) const;
  template <class T>
  cl_mem Buffer(const std::vector<T>& values) const {
    return Buffer(values.size() * sizeof(T), values.data());
  }

  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

template <class T>
void SetArgument(cl_kernel kernel, cl_uint index, const T& value) {
  Must(clSetKernelArg(kernel, index, sizeof(T), static_cast<const void*>(&value)));
}
inline void SetArgument(cl_kernel kernel, cl_uint index, Local local) {
  Must(clSetKernelArg(kernel, index, local.bytes, nullptr));
}

template <class... Args>
cl_kernel Set(cl_kernel kernel, const Args&... args) {
  cl_uint index = 0;
  (SetArgument(kernel, index++, args), ...);
  return kernel;
}

}  // namespace bench
