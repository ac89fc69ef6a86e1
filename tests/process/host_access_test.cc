// The host's own accesses, under the launcher with checks=all. A scenario makes its mistake if BAD is set.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/support/scenario.h"

namespace clsan {
namespace {

bool IsBad() { return getenv("BAD") != nullptr; }
int Load(const int* from) { return *static_cast<const volatile int*>(from); }
constexpr const char* kCountUp = "kernel void k(global int* a) { a[get_global_id(0)] += 1; }";

class ProcessHostAccess : public ProcessTest {
 protected:
  Outcome Launched(const std::string& scenario, const std::string& prefix = "") const {
    return Shell(prefix + " $BUILD/bin/clsan --checks=all --json=log.json $SELF --scenario " + scenario);
  }
  void Expect(const std::string& scenario, const Rule& rule, const std::string& words,
              bool needs_guard = true) const {
    const Outcome good = Launched(scenario);
    EXPECT_EQ(good.status, 0) << good.output;
    if (good.output.contains("skipped")) GTEST_SKIP() << good.output;
    const Outcome bad = Launched(scenario, "BAD=1");
    if (needs_guard && (bad.output.contains("protection keys") || bad.output.contains("this kernel cannot") ||
                        bad.output.contains("needs Linux")))
      GTEST_SKIP() << bad.output;
    EXPECT_EQ(bad.status, rule.severity == Severity::kError) << bad.output;
    EXPECT_THAT(bad.rules(), testing::ElementsAre(rule.name)) << bad.output;
    EXPECT_THAT(bad.output, testing::HasSubstr(words));
  }
};

void ReadInto(Session& session, int* values) {
  clEnqueueReadBuffer(session.queue, session.BufferOf({1, 2, 3, 4}), CL_FALSE, 0, 16, values + 4, NO_EVENTS);
  values[3] = values[8] = 5;
  // System calls on its page, both those that are made for the thread and those that end the watch.
  struct stat* const status = reinterpret_cast<struct stat*>(values + 16);
  ASSERT_EQ(fstat(0, status), 0);
  if (IsBad()) Load(values + 5);
  ASSERT_EQ(pipe(values), 0);
  clFinish(session.queue);
  EXPECT_EQ(values[3] + values[5], 7);
}
SCENARIO(ReadIntoStaticData) {
  alignas(512) static std::array<int, 128> values;
  ReadInto(session, values.data());
}
SCENARIO(ReadIntoTheStack) {
  alignas(512) std::array<int, 128> values{};
  ReadInto(session, values.data());
}
COVERS(kHostUsedEarly);
TEST_F(ProcessHostAccess, DestinationOfAPendingRead) {
  Expect("ReadIntoStaticData", kHostUsedEarly, "reads byte 4 of the destination");
}
TEST_F(ProcessHostAccess, DestinationOnTheStack) {
  Expect("ReadIntoTheStack", kHostUsedEarly, "in clsan::(anonymous namespace)::Load");
}

SCENARIO(WriteOutAPendingMap) {
  cl_mem buffer = session.Buffer(1 << 16);
  void* mapped =
      clEnqueueMapBuffer(session.queue, buffer, !IsBad(), CL_MAP_READ, 0, 1 << 16, NO_EVENTS, nullptr);
  EXPECT_EQ(write(open("copy", O_WRONLY | O_CREAT, 0600), mapped, 1 << 16), 1 << 16);
  clEnqueueUnmapMemObject(session.queue, buffer, mapped, NO_EVENTS);
  clFinish(session.queue);
}
TEST_F(ProcessHostAccess, SystemCallOnAPendingMap) {
  Expect("WriteOutAPendingMap", kHostUsedEarly, "clEnqueueMapBuffer maps");
}

SCENARIO(FreeUnderARead) {
  constexpr size_t kSize = 8 << 20;
  auto values = std::make_unique<char[]>(kSize);
  cl_event gate = session.UserEvent();
  clEnqueueReadBuffer(session.queue, session.Buffer(kSize), CL_FALSE, 0, kSize, values.get(), 1, &gate,
                      nullptr);
  if (IsBad()) values.reset();
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(session.queue);
}
SCENARIO(FreeBehindABuffer) {
  auto values = std::make_unique<int[]>(64);
  cl_mem buffer =
      session.Keep(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 256, values.get(), nullptr));
  if (IsBad()) values.reset();
  session.Run(kCountUp, {64}, {}, buffer);
}
COVERS(kHostFreedInUse);
TEST_F(ProcessHostAccess, Frees) {
  Expect("FreeUnderARead", kHostFreedInUse, "the block is kept", false);
  Expect("FreeBehindABuffer", kHostFreedInUse, "freed heap block", false);
}

SCENARIO(ReadAfterUnmap) {
  cl_mem buffer = session.Buffer(256);
  for (int round = 0; round < 2; ++round) {
    auto* mapped = static_cast<int*>(
        clEnqueueMapBuffer(session.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 256, NO_EVENTS, nullptr));
    EXPECT_EQ(mapped[7], round);
    clEnqueueUnmapMemObject(session.queue, buffer, mapped, NO_EVENTS);
    session.Run(kCountUp, {64}, {}, buffer);
    if (IsBad() && round) Load(mapped + 7);
  }
}
TEST_F(ProcessHostAccess, MappingAfterItsUnmap) {
  Expect("ReadAfterUnmap", kHostAfterUnmap, "reads byte 28 of a mapping");
}

SCENARIO(CoarseSvm) {
  auto* shared = static_cast<int*>(clSVMAlloc(session.context, 0, 256, 0));
  if (!shared || !(session.DeviceInfo<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU))
    return static_cast<void>(std::puts("skipped"));
  if (!IsBad()) clEnqueueSVMMap(session.queue, CL_TRUE, CL_MAP_WRITE, shared, 256, NO_EVENTS);
  shared[2] = 1;
  if (!IsBad()) clEnqueueSVMUnmap(session.queue, shared, NO_EVENTS);
  clFinish(session.queue);
  clSVMFree(session.context, shared);
}
COVERS(kHostSvmUnmapped);
TEST_F(ProcessHostAccess, UnmappedSvm) {
  Expect("CoarseSvm", kHostSvmUnmapped, "writes byte 8 of SVM allocation");
}

SCENARIO(ResultInTheArray) {
  std::vector<int> values(64);
  cl_mem buffer = clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 256, values.data(), nullptr);
  EXPECT_EQ(values[3], 0);
  session.Run(kCountUp, {64}, {}, buffer);
  if (!IsBad()) clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 256, values.data(), NO_EVENTS);
  Load(&values[3]);
  clReleaseMemObject(buffer);
}
TEST_F(ProcessHostAccess, ArrayBehindABuffer) {
  Expect("ResultInTheArray", kHostArrayUnmapped, "what kernel k writes");
}

// With a read pending on the page of all their data.
SCENARIO(SignalsThreadsAndChildren) {
  struct alignas(256) Page {
    std::array<int, 4> result;
    volatile sig_atomic_t signals, faults;
    void* forbidden;
  };
  static Page page;
  page.forbidden = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGUSR1, [](int) { page.signals = page.signals + 1; });
  const auto with_pending_read = [&](const std::function<void()>& work) {
    clEnqueueReadBuffer(session.queue, session.BufferOf({1, 2, 3, 4}), CL_FALSE, 0, 16, page.result.data(),
                        NO_EVENTS);
    work();
    clFinish(session.queue);
    EXPECT_EQ(page.result[3], 4);
  };
  with_pending_read([] { raise(SIGUSR1); });
  with_pending_read([] { std::thread([] { raise(SIGUSR1); }).join(); });
  with_pending_read([] { EXPECT_EQ(std::system("true"), 0); });
  with_pending_read([] {
    for (int i = 0; i < 100'000; ++i) page.faults = 0;
  });
  signal(SIGSEGV, [](int) { page.faults = mprotect(page.forbidden, 1, PROT_READ) == 0; });
  with_pending_read([] { Load(static_cast<int*>(page.forbidden)); });
  struct sigaction masking{};
  masking.sa_handler = [](int) { page.signals = page.signals + 1; };
  sigfillset(&masking.sa_mask);
  sigaction(SIGUSR1, &masking, nullptr);
  with_pending_read([] { raise(SIGUSR1); });
  EXPECT_EQ(page.signals + page.faults, 4);
}
TEST_F(ProcessHostAccess, LeavesTheProgramItsSignalsThreadsAndChildren) {
  const Outcome outcome = Launched("SignalsThreadsAndChildren");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, testing::HasSubstr("the host's own accesses"));
}

SCENARIO(CrashUnderAGuard) {
  clEnqueueReadBuffer(session.queue, session.Buffer(16), CL_FALSE, 0, 16, session.host.data(), NO_EVENTS);
  Load(static_cast<int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
}
TEST_F(ProcessHostAccess, ACrashStaysACrash) {
  EXPECT_EQ(Launched("CrashUnderAGuard").status, 128 + SIGSEGV);
}

// These go by hashes, and so need no launcher.
BOUNDARY(AllHostViews, ArrayChanged, kHostArrayUnmapped, "without a map") {
  alignas(128) static std::array<std::array<int, 64>, 2> arrays;
  std::array<int, 64>& values = arrays[bad];
  cl_mem buffer = Keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, values.data(), &error));
  Run(kCountUp, {64}, {}, buffer);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 256, values.data(), NO_EVENTS);
  values[9] = 70;
  if (!bad) clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 256, values.data(), NO_EVENTS);
  Run(kCountUp, {64}, {}, buffer);
}

BOUNDARY(AllHostViews, WrittenAfterUnmap, kHostAfterUnmap, "after its unmap") {
  if (!(DeviceInfo<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU)) GTEST_SKIP();
  cl_mem buffer = Buffer(256, CL_MEM_ALLOC_HOST_PTR);
  auto* mapped =
      static_cast<int*>(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 256, NO_EVENTS, &error));
  mapped[0] = 1;
  clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS);
  Run(kCountUp, {64}, {}, buffer);
  if (bad) mapped[0] = 7;
  Run(kCountUp, {64}, {}, buffer);
}

}  // namespace
}  // namespace clsan
