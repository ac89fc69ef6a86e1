// What is behind a launch's arguments.
#include "tests/support/fixture.h"

namespace clsan {
namespace {

constexpr const char* kMove =
    "kernel void k(global int* restrict out, global const int* in, int from, int step) {"
    "  int i = get_global_id(0) * step; out[i] = in[from + i]; }";

BOUNDARY(Aliases, RangesOfOneBuffer, kRestrictAliased, "from byte 252") {
  cl_mem buffer = Buffer(512);
  Run(kMove, {64}, {}, buffer, buffer, 64 - bad, 1);
}

BOUNDARY(Aliases, Interleaved, kRestrictAliased, "`out` is restrict") {
  cl_mem buffer = Buffer(1024);
  Run(kMove, {64}, {}, buffer, buffer, 1 + bad, 2);
}

BOUNDARY(Aliases, SubBufferThatIsWritten, kRestrictAliased, "overlap") {
  cl_mem buffer = Buffer(64);
  Run("kernel void k(global int* restrict a, global int* restrict b, global int* out, int writes) {"
      "  *out = *a + *b; if (writes) *a = 1; }",
      {1}, {}, buffer, SubBuffer(buffer, 0, 16), Buffer(4), cl_int{bad});
}

BOUNDARY(Aliases, ImageInPlace, kImageAliased, "reads `in` and writes `out`") {
  cl_mem image = Image({CL_MEM_OBJECT_IMAGE2D, 4, 4});
  Run("kernel void k(read_only image2d_t in, write_only image2d_t out, int reads) {"
      "  write_imageui(out, (int2)(0), reads ? read_imageui(in, (int2)(1)) : (uint4)(1)); }",
      {1}, {}, image, image, cl_int{bad});
}

}  // namespace
}  // namespace clsan
