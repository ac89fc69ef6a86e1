// Exit, fork, threads, and the loader itself.
#include <dlfcn.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using ProcessLifetime = ProcessTest;

constexpr const char* kScatter = "kernel void k(global int* a, global const int* at) { a[*at] += 1; }";

void LeakEvents(Session& session, int count) {
  for (int i = 0; i < count; ++i)
    clSetUserEventStatus(clCreateUserEvent(session.context, nullptr), CL_COMPLETE);
}
SCENARIO(LeakHundred) { LeakEvents(session, 100); }
SCENARIO(LeakFew) { LeakEvents(session, 99); }
SCENARIO(Clean) { session.Run(kScatter, {1}, {}, session.Buffer(4), session.Buffer(4)); }
SCENARIO(Overrun) { session.Run(kScatter, {1}, {}, session.Buffer(4), session.BufferOf({1})); }
COVERS(kLeakInLoop);
COVERS(kAliveAtExit);

TEST_F(ProcessLifetime, LeaksAreWarningsOnlyInBulk) {
  EXPECT_THAT(Run("LeakHundred").rules(), ElementsAre(kLeakInLoop.name));
  EXPECT_THAT(Run("LeakFew").rules(), IsEmpty());
  EXPECT_THAT(Run("LeakFew", "notes=1").rules(), ElementsAre(kAliveAtExit.name));
  EXPECT_THAT(Run("Clean", "notes=1").rules(), IsEmpty());
}

SCENARIO(Trapping) {
  std::signal(SIGTRAP, _exit);
  session.Unwritten(0);
}

TEST_F(ProcessLifetime, StatusChangesOnlyOnRequest) {
  const Outcome plain = Run("Overrun");
  EXPECT_EQ(plain.status, 0);
  EXPECT_THAT(plain.output, HasSubstr("clsan: 1 error, 0 warnings; 1 launch checked, 0 unchecked\n"));
  EXPECT_EQ(Run("Overrun", "exitcode=7").status, 7);
  EXPECT_EQ(Run("LeakHundred", "exitcode=7").status, 0);
  EXPECT_EQ(Run("LeakHundred", "exitcode=7:fail_on_warnings=1").status, 7);
  EXPECT_EQ(Run("Trapping", "debug_break=1").status, SIGTRAP);
}

SCENARIO(ExitFromAThreadWithoutWaiting) {
  cl_kernel kernel = session.Set(session.Kernel(kScatter), session.Buffer(4), session.Buffer(4));
  session.Launch(kernel, {1});
  clFinish(session.queue);
  session.Launch(session.Set(kernel, session.Buffer(4), session.BufferOf({1})), {1});
  std::thread([] { std::exit(5); }).join();
}

TEST_F(ProcessLifetime, FaultsAreReportedBeforeExit) {
  const Outcome outcome = Run("ExitFromAThreadWithoutWaiting");
  EXPECT_EQ(outcome.status, 5);
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
}

SCENARIO(ForkWhileBusy) {
  std::atomic<bool> done = false;
  const std::jthread busy([&] {
    while (!done) clReleaseMemObject(clCreateBuffer(session.context, 0, 4, nullptr, nullptr));
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) std::exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
}

TEST_F(ProcessLifetime, ForkedChildrenNeitherHangNorReportAgain) {
  const Outcome outcome = Run("ForkWhileBusy");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.summaries.size(), 1);
}

SCENARIO(UntidyHost) {
  std::signal(SIGCHLD, SIG_IGN);
  closefrom(STDERR_FILENO + 1);
  std::filesystem::current_path("/");
  OverrunScenario(session);
}

TEST_F(ProcessLifetime, HostMayIgnoreChildrenCloseFilesAndMove) {
  // PoCL itself needs its children, unless its cache has all the kernels.
  Run("Overrun", "cache=first");
  const Outcome outcome = Run("UntidyHost", "cache=second");
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name)) << outcome.output;
}

TEST_F(ProcessLifetime, LoaderMayBeClosedAndReopened) {
  Write("main.c", R"(#include <dlfcn.h>
    int main(void) {
      for (int i = 0; i < 3; ++i) {
        void* loader = dlopen("libOpenCL.so.1", RTLD_NOW);
        unsigned count;
        ((int (*)(unsigned, void*, unsigned*))dlsym(loader, "clGetPlatformIDs"))(0, 0, &count);
        if (((int (*)(void*))dlsym(loader, "clFinish"))(0) != -36) return 1;
        dlclose(loader);
      }
    })");
  const Outcome outcome =
      Shell("cc main.c -o main && OPENCL_LAYERS=$LAYER CLSAN_OPTIONS=json=log.json ./main");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.Count("errors") + outcome.Count("repeats"), 3);
}

SCENARIO(OpensASecondLoader) {
  void* loader = dlopen("./libsecond.so", RTLD_NOW | RTLD_DEEPBIND);
  cl_uint count = 0;
  ASSERT_CL(
      reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(loader, "clGetPlatformIDs"))(0, nullptr, &count));
  dlclose(loader);
  OverrunScenario(session);
}

TEST_F(ProcessLifetime, ASecondLoaderMayBeClosed) {
  Shell("cp $(ldd $SELF | grep -o '/[^ ]*libOpenCL[^ ]*') libsecond.so");
  const Outcome outcome = Run("OpensASecondLoader");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
}

TEST_F(ProcessLifetime, OnlyTheEntryPointsAreExported) {
  EXPECT_EQ(Shell("nm -D --defined-only -j $LAYER | sort").output,
            "clDeinitLayer\nclGetLayerInfo\nclInitLayer\nclInitLayerWithProperties\n");
}

TEST_F(ProcessLifetime, StacksWithAnotherLayerInBothOrders) {
  for (const char* layers :
       {"$LAYER:$BUILD/lib/libclsan-meddler.so", "$BUILD/lib/libclsan-meddler.so:$LAYER"}) {
    const Outcome outcome = Run("Overrun", "", std::string("OPENCL_LAYERS=") + layers);
    ASSERT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
    EXPECT_THAT(outcome.findings[0]["stack"][0]["function"].get<std::string>(), HasSubstr("Launch"));
  }
}

SCENARIO(MillionRepeats) {
  cl_mem buffer = session.Buffer(4);
  for (int i = 0; i < 1'000'000; ++i)
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, 1, session.host.data(), nullptr);
}

SCENARIO(TwoPlatforms) {
  Session other(1);
  session.Run(kScatter, {1}, {1}, session.Buffer(4), session.BufferOf({1}));
  other.Run(std::string("\n") + kScatter, {1}, {1}, other.Buffer(8), other.BufferOf({2}));
  clEnqueueReadBuffer(session.queue, other.Buffer(4), CL_TRUE, 0, 4, session.host.data(), NO_EVENTS);
}

TEST_F(ProcessLifetime, TwoPlatformsAreKeptApart) {
  Shell(
      "mkdir vendors; cp /etc/OpenCL/vendors/pocl.icd vendors; find /usr/lib -name 'liboclgrind-rt-icd.so' "
      ">vendors/other.icd");
  const Outcome outcome = Run("TwoPlatforms", "", "OCL_ICD_VENDORS=$PWD/vendors");
  EXPECT_THAT(outcome.rules(), testing::IsSupersetOf({kKernelBounds.name, kContextMismatch.name}))
      << outcome.output;
  EXPECT_EQ(outcome.Count("launches"), 2);
}

TEST_F(ProcessLifetime, AFaultIsPrintedOnce) {
  const Outcome outcome = Run("MillionRepeats");
  EXPECT_EQ(outcome.findings.size(), 1);
  EXPECT_EQ(outcome.Count("repeats"), 999'999);
}

// Threads share a context, two queues, a program and a table, and callbacks call back in.
SCENARIO(SixteenThreads) {
  constexpr int kThreads = 16;
  constexpr int kRounds = 60;
  cl_program program = session.Build(kScatter);
  const cl_command_queue queues[] = {session.queue, session.Queue()};
  cl_mem zero = session.Buffer(4);
  static std::atomic<int> callbacks;
  const auto notify = [](cl_event event, cl_int, void*) {
    cl_context context = nullptr;
    clGetEventInfo(event, CL_EVENT_CONTEXT, sizeof(cl_context), static_cast<void*>(&context), nullptr);
    clReleaseMemObject(clCreateBuffer(context, 0, 4, nullptr, nullptr));
    clReleaseEvent(event);
    ++callbacks;
  };
  const auto work = [&](cl_command_queue queue) {
    cl_int count = 0;
    cl_mem own = clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, nullptr);
    for (int round = 0; round < kRounds; ++round) {
      cl_kernel kernel = session.Set(clCreateKernel(program, "k", nullptr), own, zero);
      cl_event done = nullptr;
      session.Launch(kernel, {1}, {}, queue, &done);
      clRetainEvent(done);
      clSetEventCallback(done, CL_COMPLETE, notify, nullptr);
      if (round % 8 == 0) clWaitForEvents(1, &done);
      clReleaseEvent(done);
      clReleaseKernel(kernel);
    }
    clEnqueueReadBuffer(queue, own, CL_TRUE, 0, sizeof count, &count, NO_EVENTS);
    EXPECT_EQ(count, kRounds);
    clReleaseMemObject(own);
  };
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, queues[i % 2]);
  threads.clear();
  while (callbacks < kThreads * kRounds) std::this_thread::yield();
}

TEST_F(ProcessLifetime, SixteenThreadsShareObjects) {
  for (const char* checks : {"checks=kernel", "checks=all"}) {
    const Outcome outcome = Run("SixteenThreads", checks);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.rules(), IsEmpty()) << outcome.output;
    EXPECT_EQ(outcome.Count("launches"), 16 * 60);
    EXPECT_EQ(outcome.Count("launches_unchecked"), 0);
  }
}

}  // namespace
}  // namespace clsan
