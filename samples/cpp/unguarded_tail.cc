// kernel-out-of-bounds: the global size is rounded up, and the surplus work-items do not return.
#include <vector>

#include "samples/cpp/sample.h"

constexpr const char* kFaulty = R"(kernel void twice(global int* values, int count) {
  const int i = get_global_id(0);
  values[i] *= 2;
})";
constexpr const char* kMended = R"(kernel void twice(global int* values, int count) {
  const int i = get_global_id(0);
  if (i < count) values[i] *= 2;
})";

int main(int argc, char** argv) {
  const Sample sample(argc, argv);
  const cl_int count = 1000;
  std::vector<cl_int> values(count, 21);
  const size_t bytes = count * sizeof(cl_int);
  const size_t local = 32;
  const size_t global = (count + local - 1) / local * local;
  cl_mem buffer = clCreateBuffer(sample.context, CL_MEM_COPY_HOST_PTR, bytes, values.data(), nullptr);
  cl_kernel kernel = sample.Kernel(sample.fixed ? kMended : kFaulty, "twice");
  clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer));
  clSetKernelArg(kernel, 1, sizeof count, &count);
  clEnqueueNDRangeKernel(sample.queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr);
  clEnqueueReadBuffer(sample.queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr);
  clReleaseKernel(kernel);
  clReleaseMemObject(buffer);
  return values.back() == 42 ? 0 : 1;
}
