#include "bench/session.h"

namespace bench {

Session& Session::Get() {
  static Session session = [] {
    Session made;
    cl_platform_id platforms[8];
    cl_uint count = 0;
    Must(clGetPlatformIDs(8, platforms, &count));
    for (cl_uint i = 0; i < count && !made.device; ++i)
      clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &made.device, nullptr);
    cl_int status = CL_SUCCESS;
    made.context = clCreateContext(nullptr, 1, &made.device, nullptr, nullptr, &status);
    Must(status);
    made.queue = made.NewQueue();
    return made;
  }();
  return session;
}

cl_command_queue Session::NewQueue(cl_command_queue_properties properties) const {
  cl_int status = CL_SUCCESS;
  cl_command_queue made = clCreateCommandQueue(context, device, properties, &status);
  Must(status);
  return made;
}

cl_program Session::Build(const std::string& source) const {
  const char* text = source.c_str();
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  Must(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  return program;
}

cl_kernel Session::Kernel(const std::string& source, const char* name) const {
  cl_program program = Build(source);
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  Must(status);
  Must(clReleaseProgram(program));
  return kernel;
}

cl_mem Session::Buffer(size_t bytes, const void* data) const {
  const std::vector<char> zeros(data ? 0 : bytes);
  cl_int status = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes,
                                 const_cast<void*>(data ? data : zeros.data()), &status);
  Must(status);
  return buffer;
}

}  // namespace bench
