#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Resources, HostPointerAlignment, kHostPointerAlignment, "16 bytes") {
  alignas(128) static std::array<std::array<float, 64>, 2> storage{};
  cl_mem buffer = Keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64, &storage[bad][1], &error));
  Run(fmt::format("kernel void k(global float4* a) {{ {} }}",
                  bad ? "a[get_global_id(0)] += 1;" : "((global float*)a)[0] += 1;"),
      {bad ? 4U : 1U}, {}, buffer);
  Ints read = Read(buffer);
  EXPECT_EQ(std::bit_cast<float>(read[0]), 1);
}

BOUNDARY(Resources, DeclaredLocalArrays, kLaunchResources, "arrays that it declares") {
  const size_t half = DeviceInfo<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) / 2;
  cl_kernel kernel =
      Kernel(fmt::format("kernel void k(global int* a, local int* l) {{ local volatile char t[{}]; t[*a] = "
                         "*l = 1; *a = t[0]; }}",
                         half));
  Launch(Set(kernel, Buffer(4), Local{bad ? half + 256 : 256}), {1}, {1});
}

}  // namespace
}  // namespace clsan
