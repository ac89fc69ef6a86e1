// Mistakes that return no error: ordering, mapping, host memory and values.
#include <sys/mman.h>

#include <future>
#include <thread>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

constexpr const char* kFill =
    "kernel void fill(global int* out, int first) { out[first + get_global_id(0)] = 1; }";
constexpr const char* kAdd = "kernel void add(global int* sums) { sums[get_global_id(0)] += 1; }";

// Writes on a second queue, lets `order` act on the event, and reads on the first.
void WriteThenRead(Session& session, const std::function<void(cl_event, cl_command_queue)>& order) {
  cl_command_queue other = session.Queue();
  cl_mem buffer = session.Buffer(64);
  cl_event done = nullptr;
  session.Launch(session.Set(session.Kernel(kFill), buffer, 0), {16}, {}, other, &done);
  clFlush(other);
  order(session.Keep(done), other);
  session.Read(buffer);
  clFinish(other);
}

BOUNDARY(Ordering, Wait, kUnorderedCommands, "kernel fill on queue") {
  WriteThenRead(*this, [&](cl_event done, cl_command_queue) {
    if (!bad) clWaitForEvents(1, &done);
  });
}

BOUNDARY(Ordering, Barrier, kUnorderedCommands, "through `out`") {
  WriteThenRead(*this, [&](cl_event done, cl_command_queue) {
    clEnqueueBarrierWithWaitList(queue, !bad, bad ? nullptr : &done, nullptr);
  });
}

BOUNDARY(Ordering, Polling, kUnorderedCommands, "earlier") {
  WriteThenRead(*this, [&](cl_event done, cl_command_queue) {
    for (cl_int status = CL_QUEUED; !bad && status != CL_COMPLETE;)
      clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  });
}

BOUNDARY(Ordering, Callback, kUnorderedCommands, "nothing orders") {
  WriteThenRead(*this, [&](cl_event done, cl_command_queue) {
    if (bad) return;
    auto* called = new std::promise<void>;
    const auto future = called->get_future();
    const auto notify = [](cl_event, cl_int, void* promise) {
      std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(promise))->set_value();
    };
    clSetEventCallback(done, CL_COMPLETE, notify, called);
    future.wait();
  });
}

BOUNDARY(Ordering, DisjointHalves, kUnorderedCommands, "from byte 28") {
  cl_command_queue other = Queue();
  cl_kernel kernel = Kernel(kFill);
  cl_mem buffer = Buffer(64);
  Launch(Set(kernel, buffer, 0), {8});
  Launch(Set(kernel, buffer, bad ? 7 : 8), {8}, {}, other);
  clFinish(other);
}

BOUNDARY(Ordering, InterleavedElements, kUnorderedCommands, "writes the same bytes") {
  cl_command_queue other = Queue();
  cl_kernel kernel =
      Kernel("kernel void k(global int* out, int odd) { out[2 * get_global_id(0) + odd] = 1; }");
  cl_mem buffer = Buffer(64);
  Launch(Set(kernel, buffer, 0), {8});
  Launch(Set(kernel, buffer, bad ? 0 : 1), {8}, {}, other);
  clFinish(other);
}

BOUNDARY(Ordering, OutOfOrderQueue, kUnorderedCommands, "out of order") {
  if (!(DeviceInfo<cl_command_queue_properties>(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) &
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
    GTEST_SKIP();
  cl_command_queue loose = Queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = Buffer(64);
  clEnqueueFillBuffer(loose, buffer, host.data(), 4, 0, 64, NO_EVENTS);
  bad ? clEnqueueMarkerWithWaitList(loose, NO_EVENTS) : clEnqueueBarrierWithWaitList(loose, NO_EVENTS);
  clEnqueueCopyBuffer(loose, buffer, Buffer(64), 0, 0, 64, NO_EVENTS);
  clFinish(loose);
}

TEST_F(LayerTest, AUserEventMayOrderTwoQueues) {
  cl_command_queue other = Queue();
  cl_mem buffer = Buffer(64);
  cl_event gate = UserEvent();
  clEnqueueFillBuffer(other, buffer, host.data(), 4, 0, 64, 1, &gate, nullptr);
  Read(Buffer(4));
  cl_event written = nullptr;
  clEnqueueFillBuffer(queue, buffer, host.data(), 4, 0, 64, 0, nullptr, &written);
  clSetUserEventStatus(gate, CL_COMPLETE);
  Keep(written);
  clFinish(other);
  EXPECT_THAT(Take(), testing::IsEmpty());
}

BOUNDARY(Ordering, StuckWait, kStuckWait, "clWaitForEvents") {
  cl_event gate = UserEvent();
  const std::jthread setter([&] {
    while (bad && Peek().empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    clSetUserEventStatus(gate, CL_COMPLETE);
  });
  clWaitForEvents(1, &gate);
}

char* Map(Session& session, cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
  return static_cast<char*>(
      clEnqueueMapBuffer(session.queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS, nullptr));
}

BOUNDARY(Mapping, MovedPointer, kUnmapPointer, "not what the map") {
  cl_mem buffer = Buffer(64);
  char* view = Map(*this, buffer, CL_MAP_READ, 0, 64);
  if (bad) clEnqueueUnmapMemObject(queue, buffer, view + 4, NO_EVENTS);
  clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS);
}

BOUNDARY(Mapping, Overlap, kMapOverlap, "still mapped for writing") {
  cl_mem buffer = Buffer(64);
  for (char* view :
       {Map(*this, buffer, CL_MAP_WRITE, 0, 32), Map(*this, buffer, CL_MAP_WRITE, bad ? 31 : 32, 32)}) {
    if (view) clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS);
  }
}

BOUNDARY(Mapping, KernelWritesMappedBytes, kUseWhileMapped, "kernel fill writes") {
  cl_mem buffer = Buffer(64);
  char* view = Map(*this, buffer, CL_MAP_READ, 0, 32);
  Launch(Set(Kernel(kFill), buffer, bad ? 7 : 8), {8});
  clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS);
}

BOUNDARY(AllMapping, WriteThroughReadMapping, kReadMappingWritten, "CL_MAP_READ alone") {
  cl_mem buffer = Buffer(64);
  auto* view = static_cast<char*>(clEnqueueMapBuffer(
      queue, buffer, CL_FALSE, CL_MAP_READ | (bad ? 0 : CL_MAP_WRITE), 0, 64, NO_EVENTS, nullptr));
  clFinish(queue);
  view[63] = 1;
  clEnqueueUnmapMemObject(queue, buffer, view, NO_EVENTS);
}

BOUNDARY(HostMemory, Unmapped, kHostRange, "ends after 4096 bytes") {
  auto* pages =
      static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  cl_mem buffer = Buffer(8192);
  munmap(pages + 4096, 4096);
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bad ? 4097 : 4096, pages, NO_EVENTS),
            bad ? CL_INVALID_VALUE : CL_SUCCESS);
  munmap(pages, 4096);
}

__attribute__((noinline, no_sanitize("address"))) void WriteFromLocal(cl_command_queue queue, cl_mem buffer,
                                                                      bool waits) {
  const cl_int value = 7;
  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, NO_EVENTS);
  if (waits) clFinish(queue);
}

BOUNDARY(HostMemory, FrameGone, kHostFrameGone, "WriteFromLocal") {
  cl_mem buffer = Buffer(4);
  WriteFromLocal(queue, buffer, !bad);
  Read(buffer);
}

BOUNDARY(AllHostMemory, SourceChanged, kHostSourceChanged, "changed before") {
  clEnqueueWriteBuffer(queue, Buffer(64), CL_FALSE, 0, 64, host.data(), NO_EVENTS);
  ++host[bad ? 63 : 64];
  clFinish(queue);
}

BOUNDARY(AllHostMemory, ReadMayFeedALaterWrite, kHostSourceChanged, "clEnqueueWriteBuffer") {
  if (!bad) clEnqueueReadBuffer(queue, BufferOf({1, 2, 3, 4}), CL_FALSE, 0, 16, host.data(), NO_EVENTS);
  clEnqueueWriteBuffer(queue, Buffer(16), CL_FALSE, 0, 16, host.data(), NO_EVENTS);
  if (bad) ++host[0];
  clFinish(queue);
}

BOUNDARY(HostMemory, SharedByTwoBuffers, kHostPointerOverlap, "overlaps that of buffer") {
  cl_uchar* start = host.data() + (bad ? 8192 : 0);
  cl_mem first = Keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, start, nullptr));
  Keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, start + (bad ? 128 : 256), nullptr));
  Launch(Set(Kernel(kFill), first, 0), {4});
}

BOUNDARY(Values, ReadBack, kNeverWritten, "clEnqueueReadBuffer reads") {
  Read(bad ? Unwritten(16) : Buffer(16));
}

BOUNDARY(Values, Accumulator, kNeverWritten, "through `sums`") {
  cl_mem sums = Unwritten(16);
  if (!bad) Run(kFill, {4}, {}, sums, 0);
  Run(kAdd, {4}, {}, sums);
}

BOUNDARY(Values, KernelMayWriteFirst, kNeverWritten, "kernel k reads") {
  Run("kernel void k(global int* a, int fresh) { int i = get_global_id(0); if (fresh) a[i] = 0; a[i] += i; }",
      {4}, {}, Unwritten(16), bad ? 0 : 1);
}

}  // namespace
}  // namespace clsan
