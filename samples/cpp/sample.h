// The set-up that the samples share. Each makes one mistake, unless it is run with the argument `fixed`.
#pragma once

#include <CL/cl.h>

#include <string_view>

struct Sample {
  Sample(int argc, char** argv) : fixed(argc > 1 && std::string_view(argv[1]) == "fixed") {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && i < 8 && !device; ++i)
      clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
  }
  ~Sample() {
    clFinish(queue);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  cl_kernel Kernel(const char* source, const char* name) const {
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    clReleaseProgram(program);
    return kernel;
  }

  bool fixed;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};
