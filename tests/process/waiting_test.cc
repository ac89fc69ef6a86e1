// No call waits for the device unless the program's own does. Each scenario would hang if one did.
#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "tests/support/meddling.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using ProcessWaiting = ProcessTest;

cl_kernel Overrunning(Session& session, const std::string& before = "") {
  return session.Set(session.Kernel(before + "\nkernel void k(global int* a) { a[*a] = 0; }"),
                     session.BufferOf({1}));
}

// Makes a new program and a new queue work while the driver's only thread runs a callback.
SCENARIO(WorksFromACallback) {
  static std::atomic<bool> done;
  cl_event gate = session.UserEvent(), written = nullptr;
  clEnqueueWriteBuffer(session.queue, session.Buffer(4), CL_FALSE, 0, 4, session.host.data(), 1, &gate,
                       &written);
  const auto work = [](cl_event, cl_int, void* data) {
    auto& own = *static_cast<Session*>(data);
    own.Launch(Overrunning(own, fmt::format("#ifdef NEVER_ASKED_{}\n#endif", getpid())), {1});
    done = true;
  };
  clSetEventCallback(session.Keep(written), CL_COMPLETE, work, &session);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFlush(session.queue);
  while (!done) std::this_thread::yield();
}

TEST_F(ProcessWaiting, ACallbackMayBuildAndLaunch) {
  const Outcome outcome = Run("WorksFromACallback", "", "POCL_MAX_PTHREAD_COUNT=1");
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name)) << outcome.output;
}

TEST_F(ProcessWaiting, AProbeRunsWhereItsBinaryTellsNothing) {
  EXPECT_THAT(Run("Overrun", "cache=cache", Meddling("no-binaries")).rules(),
              ElementsAre(kKernelBounds.name));
}

SCENARIO(ReleasesAllWithoutWaiting) {
  static std::atomic<bool> is_gone;
  cl_context context = clCreateContext(nullptr, 1, &session.device, nullptr, nullptr, nullptr);
  clSetContextDestructorCallback(context, [](cl_context, void*) { is_gone = true; }, nullptr);
  const char* source = "kernel void k(global int* a) { a[*a] = 0; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  cl_int index = 1;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof index, &index, nullptr);
  cl_kernel kernel = session.Set(clCreateKernel(program, "k", nullptr), buffer);
  cl_command_queue queue = clCreateCommandQueue(context, session.device, 0, nullptr);
  session.Launch(kernel, {1}, {}, queue);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  while (!is_gone) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST_F(ProcessWaiting, AContextDiesThoughNothingWaitsForItsLaunch) {
  const Outcome outcome = Run("ReleasesAllWithoutWaiting");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
}

TEST_F(ProcessWaiting, ALogThatCannotBeReadIsNotClean) {
  EXPECT_THAT(Run("Overrun", "", Meddling("own-memory,kernels-only")).rules(),
              ElementsAre(kKernelBounds.name));
  EXPECT_THAT(
      Run("Overrun", "", Meddling("own-memory,no-reads")).output,
      testing::AllOf(HasSubstr("could not read back the log"), HasSubstr("0 launches checked, 1 unchecked")));
}

SCENARIO(OverrunsEveryOtherTime) {
  cl_kernel kernel = Overrunning(session);
  const cl_mem buffers[] = {session.Buffer(4), session.BufferOf({1})};
  for (int i = 0; i < 20; ++i) {
    session.Launch(session.Set(kernel, buffers[i % 2]), {1});
    clFinish(session.queue);
  }
}

TEST_F(ProcessWaiting, MirroredLogsStandInUntilOneIsMapped) {
  const Outcome outcome = Run("OverrunsEveryOtherTime", "", Meddling("own-memory,pinning"));
  EXPECT_EQ(outcome.Count("errors") + outcome.Count("repeats"), 10) << outcome.output;
  // Only the stand-ins need reads.
  EXPECT_LT(
      Run("OverrunsEveryOtherTime", "", Meddling("own-memory,pinning,no-reads")).Count("launches_unchecked"),
      20);
}

SCENARIO(PilesUpLaunches) {
  std::string body;
  for (int i = 0; i < 64; ++i) body += "sum += a[sum];";
  cl_kernel kernel = session.Kernel("kernel void k(global int* a, int sum) {" + body + "a[1] = sum; }");
  cl_mem buffer = session.Buffer(8);
  cl_event gate = session.UserEvent();
  clEnqueueBarrierWithWaitList(session.queue, 1, &gate, nullptr);
  for (int i = 0; i < 2000; ++i) session.Launch(session.Set(kernel, buffer, i < 1500 ? 0 : 2), {1});
  clSetUserEventStatus(gate, CL_COMPLETE);
}

TEST_F(ProcessWaiting, EqualLaunchesThatPileUpShareALog) {
  const Outcome outcome = Run("PilesUpLaunches");
  EXPECT_THAT(outcome.output,
              testing::AllOf(HasSubstr("sums over 256 equal launches"), HasSubstr("2000 launches checked")));
}

}  // namespace
}  // namespace clsan
