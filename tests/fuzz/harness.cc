#include "tests/fuzz/harness.h"

#include <CL/cl_layer.h>

#include <tuple>

namespace clsan {
namespace {

cl_icd_dispatch driver, idle;

// Drivers trust some arguments that the layer reports and forwards, so each command becomes a marker.
template <class... Args>
void Disarm(cl_int (*&entry)(cl_command_queue, Args...)) {
  entry = [](cl_command_queue queue, Args... args) {
    return driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr, std::get<sizeof...(Args) - 1>(std::tie(args...)));
  };
}

void MakeIdle() {
  idle = driver;
  std::apply([](auto&... entry) { (Disarm(entry), ...); },
             std::tie(idle.clEnqueueReadBuffer, idle.clEnqueueWriteBuffer, idle.clEnqueueCopyBuffer, idle.clEnqueueFillBuffer,
                      idle.clEnqueueReadBufferRect, idle.clEnqueueWriteBufferRect, idle.clEnqueueCopyBufferRect, idle.clEnqueueReadImage,
                      idle.clEnqueueWriteImage, idle.clEnqueueCopyImage, idle.clEnqueueFillImage, idle.clEnqueueCopyImageToBuffer,
                      idle.clEnqueueCopyBufferToImage, idle.clEnqueueNDRangeKernel, idle.clEnqueueBarrierWithWaitList,
                      idle.clEnqueueUnmapMemObject));
  idle.clCreateImage = [](cl_context context, cl_mem_flags, const cl_image_format* format, const cl_image_desc* desc, void*, cl_int* error) {
    return driver.clCreateImage(context, 0, format, desc, nullptr, error);
  };
}

}  // namespace

Harness::Harness() {
  cl_platform_id platform = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS) std::abort();
  driver = **reinterpret_cast<const cl_icd_dispatch* const*>(platform);
  MakeIdle();
  cl_uint entries = 0;
  clInitLayer(sizeof idle / sizeof(void*), &idle, &entries, &api);

  api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  context = api->clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const char* source = kFuzzedKernel;
  program = api->clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  api->clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  kernel = api->clCreateKernel(program, "k", nullptr);
  const cl_image_format format{CL_RGBA, CL_SIGNED_INT8};
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, 4, 4};
  cl_mem image = api->clCreateImage(context, 0, &format, &desc, nullptr, nullptr);
  cl_mem buffer = api->clCreateBuffer(context, 0, 64, nullptr, nullptr);
  const cl_int count = 20;
  api->clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<const void*>(&buffer));
  api->clSetKernelArg(kernel, 1, 64, nullptr);
  api->clSetKernelArg(kernel, 2, sizeof count, &count);
  if (api->clSetKernelArg(kernel, 3, sizeof(cl_mem), static_cast<const void*>(&image)) != CL_SUCCESS) std::abort();
}

const Harness& Harness::Get() {
  static const Harness harness;
  return harness;
}

}  // namespace clsan
