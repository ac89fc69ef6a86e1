#include <future>
#include <thread>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

constexpr const char* kStamp = "kernel void stamp(global int* target, int value) { *target = value; }";

BOUNDARY(Threads, ArgumentReplaced, kArgOverwritten, "`value`") {
  cl_mem buffer = Buffer(4);
  cl_kernel kernel = Set(Kernel(kStamp), buffer, 1);
  std::thread([&] { Set(kernel, buffer, 2); }).join();
  if (!bad) Set(kernel, buffer, 1);
  Launch(kernel, {1});
}

TEST_F(LayerTest, TasksMayMoveBetweenThreads) {
  cl_kernel kernel = Set(Kernel(kStamp), Buffer(4), 1);
  std::thread([&] {
    Launch(kernel, {1});
    Set(kernel, Buffer(4), 2);
  }).join();
  Launch(kernel, {1});
  EXPECT_THAT(Take(), testing::IsEmpty());
}

BOUNDARY(Threads, BlockingInCallback, kBlockingInCallback, "clFinish blocks") {
  struct Work {
    cl_command_queue queue;
    bool blocks;
    std::promise<void> done;
  } work{Queue(), bad};
  cl_event marker = nullptr;
  clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker);
  clSetEventCallback(
      Keep(marker), CL_COMPLETE,
      [](cl_event, cl_int, void* data) {
        auto& own = *static_cast<Work*>(data);
        own.blocks ? clFinish(own.queue) : clFlush(own.queue);
        own.done.set_value();
      },
      &work);
  clFinish(queue);
  work.done.get_future().wait();
}

BOUNDARY(Threads, UnflushedQueue, kUnflushedWait, "has not been flushed") {
  cl_command_queue other = Queue();
  cl_event marker = nullptr;
  clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker);
  if (!bad) clFlush(queue);
  clEnqueueMarkerWithWaitList(other, 1, &marker, nullptr);
  Keep(marker);
  clFinish(queue);
  clFinish(other);
}

}  // namespace
}  // namespace clsan
