// The layer, linked into the fuzzer and standing on a real driver whose commands do nothing.
#pragma once

#include <CL/cl_icd.h>
#include <fuzzer/FuzzedDataProvider.h>

namespace clsan {

inline constexpr const char* kFuzzedKernel = R"(
  kernel void k(global int* a, local float4* l, int n, read_only image2d_t image) {
    int own[4] = {0};
    for (int i = get_global_id(0); i < n; i += 3) a[i / n] += own[a[i]] + read_imagei(image, (int2)(i, 0)).x;
    l[get_local_id(0)] = vload4(n, (global float*)a);
    barrier(CLK_LOCAL_MEM_FENCE);
  })";

struct Harness {
  static const Harness& Get();

  const cl_icd_dispatch* api = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_program program = nullptr;
  cl_kernel kernel = nullptr;  // With all its arguments set.

 private:
  Harness();
};

void FuzzCalls(FuzzedDataProvider& input);

}  // namespace clsan
