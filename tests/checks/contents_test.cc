// What buffers hold, under checks=all.
#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(AllContents, UnwrittenTail, kUnwrittenRead, "bytes 60 to 63") {
  cl_mem buffer = Unwritten(64);
  Run("kernel void k(global int* a) { a[get_global_id(0)] = 1; }", {bad ? 15U : 16U}, {}, buffer);
  Read(buffer);
}

BOUNDARY(AllContents, UnwrittenInAMappedSubBuffer, kUnwrittenRead, "bytes 8 to 11 of sub-buffer") {
  cl_mem part = SubBuffer(Unwritten(2048), 1024, 64);
  clEnqueueWriteBuffer(queue, part, CL_TRUE, 0, 8, host.data(), NO_EVENTS);
  void* mapped = clEnqueueMapBuffer(queue, part, CL_FALSE, CL_MAP_READ, 0, bad ? 12 : 8, NO_EVENTS, &error);
  clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS);
  clFinish(queue);
}

BOUNDARY(AllContents, PaddingIsNoHole, kUnwrittenRead, "bytes 44 to 63") {
  cl_mem vectors = Unwritten(64), rows = Unwritten(512);
  Run("kernel void k(global float3* v, global int* rows, int count) { int i = get_global_id(0);"
      "if (i < count) v[i].xyz = 1; for (int x = 0; x < 13; ++x) rows[16 * i + x] = x; }",
      {4}, {}, vectors, rows, bad ? 3 : 4);
  Read(vectors);
  Read(rows);
}

constexpr const char* kHalve = "kernel void k(global float* a) { a[get_global_id(0)] /= 2; }";

BOUNDARY(AllContents, IntegersAsFloats, kIntegersAsReals, "such as 7") {
  Run(kHalve, {4}, {}, BufferOf({0, 7, -3, bad ? 9 : std::bit_cast<cl_int>(1.0F)}));
}

BOUNDARY(AllContents, IntegersThatWereReplaced, kIntegersAsReals, "`a` as float") {
  cl_mem buffer = Unwritten(16);
  const Ints values = {1, 2, 3, 4};
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 16, values.data(), NO_EVENTS);
  Run("kernel void copy(global float* a, global float* b) { *b = *a; }", {1}, {}, buffer, Buffer(4));
  if (!bad)
    Run("kernel void convert(global int* a) { int i = get_global_id(0); a[i] = as_int((float)a[i]); }", {4},
        {}, buffer);
  Run(kHalve, {4}, {}, buffer);
}

}  // namespace
}  // namespace clsan
