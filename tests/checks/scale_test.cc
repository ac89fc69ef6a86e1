// The records stay exact where there are too many to search one by one.
#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Scale, OneByteAmongManyMappings, kUseWhileMapped, "bytes 4000 to 4003") {
  cl_mem buffer = Buffer(8000);
  std::vector<void*> pointers(1000);
  for (size_t i = 0; i < pointers.size(); ++i)
    pointers[i] = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 8 * i, 4, NO_EVENTS, nullptr);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, bad ? 4003 : 4004, 4, host.data(), NO_EVENTS);
  for (void* pointer : pointers) clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS);
}

BOUNDARY(Scale, LongChainOfQueues, kUnorderedCommands, "nothing orders") {
  cl_mem buffer = Buffer(4);
  cl_event last = nullptr;
  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, host.data(), 0, nullptr, &last);
  for (int i = 0; i < 500; ++i) {
    cl_event before = Keep(last);
    const bool is_linked = !bad || i != 3;
    clEnqueueMarkerWithWaitList(Queue(), is_linked, is_linked ? &before : nullptr, &last);
  }
  Keep(last);
  clEnqueueReadBuffer(Queue(), buffer, CL_TRUE, 0, 4, &host[4], 1, &last, nullptr);
  // By now the write is known to be complete, too.
  if (!bad) clEnqueueWriteBuffer(Queue(), buffer, CL_TRUE, 0, 4, host.data(), NO_EVENTS);
}

BOUNDARY(Scale, AnyLiveViewOfAnArrayOverlaps, kHostPointerOverlap, "overlaps") {
  const auto view = [&] { return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64, host.data(), nullptr); };
  cl_mem first = view(), second = view(), third = view();
  clReleaseMemObject(second);
  if (!bad) clReleaseMemObject(first);
  clEnqueueWriteBuffer(queue, third, CL_TRUE, 0, 4, &host[64], NO_EVENTS);
  clReleaseMemObject(third);
  if (bad) clReleaseMemObject(first);
}

// Only a summary shows that the launch reads the buffer.
BOUNDARY(Scale, SummaryThatWasPutOff, kNeverWritten, "kernel last") {
  std::string source = "int f0(global int* a, int i) { return a[i & 3]; }\n";
  for (int i = 1; i <= 12; ++i)
    source += fmt::format(
        "__attribute__((noinline)) int f{0}(global int* a, int i) {{ return i & 1 ? f{1}(a, i / 2) : f{1}(a, "
        "i + 3); }}\n",
        i, i - 1);
  for (int i = 0; i < 4; ++i)
    source += fmt::format("kernel void k{}(global int* a) {{ *a = f12(a, *a); }}\n", i);
  source += "kernel void last(global int* a, global int* b) { *b = *a; }";
  Launch(Set(Keep(clCreateKernel(Build(source), "last", nullptr)), bad ? Unwritten(4) : Buffer(4), Buffer(4)),
         {1});
}

}  // namespace
}  // namespace clsan
