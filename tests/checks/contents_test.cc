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
  cl_mem vectors = Unwritten(64), rows = Unwritten(256);
  Run("kernel void k(global float3* v, global int* rows, int count) { int i = get_global_id(0);"
      "if (i < count) v[i].xyz = 1; for (int x = 0; x < 13; ++x) rows[16 * i + x] = x; }",
      {4}, {}, vectors, rows, bad ? 3 : 4);
  Read(vectors);
  Read(rows);
}

}  // namespace
}  // namespace clsan
