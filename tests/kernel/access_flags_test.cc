#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(WriteOnly, Load, kKernelWriteOnly, "reads 4 bytes at in[") {
  cl_mem out = Buffer(16);
  Ints values = {1, 2, 3, 4};
  cl_mem in =
      Keep(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | (bad ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY), 16,
                          values.data(), &error));
  Run("kernel void k(global int* in, global int* out) { int i = get_global_id(0); out[i] = in[i]; }", {4}, {},
      in, out);
  EXPECT_EQ(Read(out), values);
}

BOUNDARY(WriteOnly, UpdateOnlyInALaterLaunch, kKernelWriteOnly, "updates") {
  cl_kernel kernel = Kernel("kernel void k(global int* a, global int* at) { a[*at] += 1; }");
  Launch(Set(kernel, Buffer(16), Buffer(4)), {1});
  Launch(Set(kernel, Buffer(16, bad ? CL_MEM_WRITE_ONLY : 0), Buffer(4)), {1});
}

BOUNDARY(WriteOnly, DecidedByData, kKernelWriteOnly, "atomic_inc") {
  Run("kernel void k(global int4* a, global int* flag) { a->y = 1; if (*flag) atomic_inc((global int*)a); }",
      {1}, {}, Buffer(16, CL_MEM_WRITE_ONLY), BufferOf({bad}));
}

}  // namespace
}  // namespace clsan
