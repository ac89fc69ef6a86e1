#include "tests/fuzz/harness.h"

#include <CL/cl_layer.h>

#include <tuple>

namespace clsan {
namespace {

using Api = cl_icd_dispatch;
Api driver, idle;
bool is_set_up = false;

// Drivers trust some arguments that the layer reports and forwards, so each command becomes a marker.
template <auto Slot>
void Disarm() {
  idle.*Slot = [](cl_command_queue queue, auto... args) {
    if (!is_set_up) return (driver.*Slot)(queue, args...);
    return driver.clEnqueueMarkerWithWaitList(queue, 0, nullptr,
                                              std::get<sizeof...(args) - 1>(std::tie(args...)));
  };
}

template <auto... Slots>
void DisarmAll() {
  (Disarm<Slots>(), ...);
}

void MakeIdle() {
  idle = driver;
  DisarmAll<&Api::clEnqueueReadBuffer, &Api::clEnqueueWriteBuffer, &Api::clEnqueueCopyBuffer,
            &Api::clEnqueueFillBuffer, &Api::clEnqueueReadBufferRect, &Api::clEnqueueWriteBufferRect,
            &Api::clEnqueueCopyBufferRect, &Api::clEnqueueReadImage, &Api::clEnqueueWriteImage,
            &Api::clEnqueueCopyImage, &Api::clEnqueueFillImage, &Api::clEnqueueCopyImageToBuffer,
            &Api::clEnqueueCopyBufferToImage, &Api::clEnqueueNDRangeKernel,
            &Api::clEnqueueBarrierWithWaitList, &Api::clEnqueueUnmapMemObject>();
  idle.clCreateImage = [](cl_context context, cl_mem_flags, const cl_image_format* format,
                          const cl_image_desc* desc, void*, cl_int* error) {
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
  if (api->clSetKernelArg(kernel, 3, sizeof(cl_mem), static_cast<const void*>(&image)) != CL_SUCCESS)
    std::abort();
  is_set_up = true;
}

const Harness& Harness::Get() {
  static const Harness harness;
  return harness;
}

}  // namespace clsan
