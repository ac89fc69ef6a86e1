// When clsan cannot do its work, the program's result stays and the summary says so.
#include <fmt/format.h>

#include "support/os/files.h"
#include "tests/support/meddling.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void Compute(Session& session, const std::string& before) {
  cl_mem result = session.BufferOf({0, 5});
  session.Run(before + "\nkernel void k(global int* a) { a[a[0]] = a[1] * 2; }", {1}, {}, result);
  EXPECT_THAT(session.Read(result), ElementsAre(10, 5));
}
SCENARIO(Compute) { Compute(session, ""); }
SCENARIO(HugeSource) { Compute(session, "/*" + std::string(17 << 20, ' ') + "*/"); }
SCENARIO(DeepSource) {
  Compute(session, "int deep(int x, global int* p) { return " + std::string(250, '(') + "x" +
                       std::string(250, ')') + "; }");
}
SCENARIO(Flush) { clFlush(session.queue); }
SCENARIO(MakeImage) { session.Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}); }

class ProcessFallback : public ProcessTest {
 protected:
  static void ExpectUnchecked(const Outcome& outcome, const std::string& reason) {
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.rules(), IsEmpty());
    EXPECT_EQ(outcome.Count("launches_unchecked"), 1);
    EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr("not checked: 1 launch of k"), HasSubstr(reason),
                                               HasSubstr("remedy")));
  }
  static void ExpectChecked(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("0 errors, 0 warnings; 1 launch checked, 0 unchecked"));
  }
  Outcome WithAnalyzer(const std::string& script) {
    Write("analyzer", "#!/bin/sh\n" + script);
    std::filesystem::permissions(folder / "analyzer", std::filesystem::perms::owner_all);
    return Run("Compute", "analyzer=analyzer:analyzer_seconds=1:cache=cache");
  }
};

TEST_F(ProcessFallback, AnalyzerMissingKilledHungOrBabbling) {
  ExpectUnchecked(Run("Compute", "analyzer=nowhere"), "cannot start");
  ExpectUnchecked(WithAnalyzer("kill -9 $$"), "crashed or was killed");
  ExpectUnchecked(WithAnalyzer("exec sleep 60"), "no answer in 1 s");
  ExpectUnchecked(WithAnalyzer("echo nonsense"), "crashed or was killed");
}

TEST_F(ProcessFallback, TwinDoesNotBuild) {
  ExpectUnchecked(Run("Compute", "cache=cache", Meddling("no-twins")), "no twins here");
}

SCENARIO(SumsInAColumn) {
  session.Run(R"(#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
    typedef struct { uint count, id; local uint* cells; } Team;
    __attribute__((noinline)) uint reduce(Team* team, uint value) {
      team->cells[team->id] = value;
      for (uint s = 8; s > 0; s /= 2) {
        SYNC;
        if (team->id < s && team->id + s < team->count) team->cells[team->id] += team->cells[team->id + s];
      }
      SYNC; value = team->cells[0]; SYNC;
      return value;
    }
    kernel void k(global uint* sums, uint k) {
      local uint cells[16];
      uint left = k & 3, sum = 1;
      do {
        Team team = {get_local_size(1), get_local_id(1), cells};
        sum += reduce(&team, sum);
        if (k & 4) break;
      } while (left--);
      sums[get_local_id(1)] = sum;
    })",
              {1, 4}, {1, 4}, session.Buffer(16), 1);
}

TEST_F(ProcessFallback, NoTwinRunsWhereAWorkItemMayRunTwice) {
  using Text = std::array<char, 256>;
  const bool repeats = std::string(Session().DeviceInfo<Text>(CL_DRIVER_VERSION).data()).starts_with("3.1");
  for (const char* options : {"proofs=0", "checks=all"}) {
    const Outcome outcome = Run("SumsInAColumn", options, "POCL_WORK_GROUP_SPECIALIZATION=1");
    EXPECT_THAT(outcome.rules(), IsEmpty()) << outcome.output;
    EXPECT_EQ(outcome.output.contains("may run a work-item twice"), repeats) << outcome.output;
  }
}

SCENARIO(KeepsItsBinary) {
  std::string binary = ReadFile("program.bin").value_or("");
  if (binary.empty()) {
    binary = BinaryOf(session.Build("kernel void k(global int* a) { a[a[0]] = 1; }"));
    ReplaceFile("program.bin", binary);
  }
  cl_kernel kernel = session.Keep(clCreateKernel(session.Load(binary), "k", nullptr));
  session.Launch(session.Set(kernel, session.BufferOf({1})), {1});
}

TEST_F(ProcessFallback, LaterRunsNeedNotCompileATwin) {
  for (const char* scenario : {"Overrun", "KeepsItsBinary"}) {
    for (const char* meddling : {"", "no-twins"}) {
      EXPECT_THAT(Run(scenario, "cache=cache", Meddling(meddling)).rules(), ElementsAre(kKernelBounds.name));
    }
  }
}

TEST_F(ProcessFallback, LimitsOnSource) {
  ExpectUnchecked(Run("HugeSource"), "larger than 16 MB");
  ExpectChecked(Run("DeepSource"));
}

TEST_F(ProcessFallback, OptionsThatLeaveKernelsOut) {
  ExpectUnchecked(Run("Compute", "checks=api"), "checks=api");
  ExpectUnchecked(Run("Compute", "kernels=blur*"), "option kernels");
  ExpectChecked(Run("Compute", "kernels=-blur*"));
}

TEST_F(ProcessFallback, CacheDamagedOrUnusable) {
  ExpectChecked(Run("Compute", "cache=cache"));
  Shell("for entry in cache/*; do printf 'x' | dd of=$entry bs=1 seek=20 conv=notrunc; done");
  ExpectChecked(Run("Compute", "cache=cache"));
  Shell("truncate -s 9 cache/*");
  ExpectChecked(Run("Compute", "cache=cache"));
  ExpectChecked(Run("Compute", "cache=/proc/no/such/place"));
}

TEST_F(ProcessFallback, CacheIsPrivateAndBounded) {
  Shell(
      "mkdir -m 700 cache; head -c 3000000 /dev/zero > cache/old-0123456789abcdef0123456789abcdef.clsan; "
      "echo mine > cache/notes.txt");
  ExpectChecked(Run("Compute", "cache=cache:cache_mb=2"));
  EXPECT_FALSE(std::filesystem::exists(folder / "cache/old-0123456789abcdef0123456789abcdef.clsan"));
  EXPECT_EQ(Content("cache/notes.txt"), "mine\n");
  EXPECT_EQ(Shell("find cache -name '*.clsan' -perm /077").output, "");
}

TEST_F(ProcessFallback, FullDiskIsSaidOnce) {
  const Outcome outcome = Run("Overrun", "json=/dev/full");
  EXPECT_THAT(outcome.output,
              testing::AllOf(HasSubstr("cannot write /dev/full"), HasSubstr("error[kernel-out-of-bounds]")));
}

TEST_F(ProcessFallback, ProcessesShareACacheAndALog) {
  const Outcome outcome = Shell(
      "export OPENCL_LAYERS=$LAYER CLSAN_OPTIONS=json=log.json:cache=cache\nfor i in 1 2 3 4 5 6; do $SELF "
      "--scenario Overrun & done; wait");
  EXPECT_EQ(outcome.findings.size(), 6);
  EXPECT_EQ(outcome.summaries.size(), 6);
}

SCENARIO(FaultThenNone) {
  cl_kernel kernel = session.Kernel("kernel void k(global int* a, global int* at) { a[*at] = 1; }");
  for (const int index : {1, 0, 0, 2, 0}) {
    session.Launch(session.Set(kernel, session.Buffer(4), session.BufferOf({index})), {1});
    clFinish(session.queue);
  }
}

TEST_F(ProcessFallback, LogIsReadBackFromADeviceWithItsOwnMemory) {
  const Outcome outcome = Run("FaultThenNone", "", Meddling("own-memory"));
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
  EXPECT_EQ(outcome.Count("repeats"), 1);
}

SCENARIO(FinishThenAsk) {
  cl_kernel kernel =
      session.Kernel("kernel void k(global int* a) { while (a[a[0] & 1] < 9999999) atomic_inc(a + 1); }");
  cl_event done = nullptr;
  session.Launch(session.Set(kernel, session.BufferOf({1, 0})), {1}, {}, nullptr, &done);
  clFinish(session.queue);
  cl_int status = CL_QUEUED;
  clGetEventInfo(session.Keep(done), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  EXPECT_EQ(status, CL_COMPLETE);
}

TEST_F(ProcessFallback, FinishWaitsEvenWhereAFlushDisarmsIt) {
  EXPECT_EQ(Run("FinishThenAsk", "proofs=0", Meddling("own-memory,hasty-finish")).status, 0);
}

COVERS(kDriverError);
TEST_F(ProcessFallback, UnexplainedErrorNamesItsArguments) {
  EXPECT_THAT(Run("Flush").rules(), IsEmpty());
  EXPECT_THAT(
      Run("Flush", "", Meddling("failing-flush")).output,
      HasSubstr("error[driver-error] clFlush: CL_OUT_OF_RESOURCES from clFlush(command_queue = queue #1)"));
}

TEST_F(ProcessFallback, DeviceWithoutImages) {
  EXPECT_THAT(Run("MakeImage", "", Meddling("no-images")).rules(), ElementsAre(kUnsupportedFeature.name));
}

TEST_F(ProcessFallback, TwinsCanBeInspected) {
  ExpectChecked(Run("Compute", "dump_twins=twins"));
  EXPECT_THAT(Shell("cat twins/k-*.cl").output, HasSubstr("kernel void k(global int* a, __global uint*"));
}

COVERS(kSelfTestFailed);
TEST_F(ProcessFallback, SelfTestInsideAProgram) {
  EXPECT_THAT(
      Run("Compute", "selftest=1").output,
      testing::AllOf(HasSubstr("the self-test passed"), HasSubstr("0 errors, 0 warnings; 1 launch checked")));
  EXPECT_THAT(Run("Compute", "selftest=1", Meddling("wrong-reads")).rules(),
              ElementsAre(kSelfTestFailed.name));
}

TEST_F(ProcessFallback, SelfTestTellsFailuresApart) {
  EXPECT_EQ(Shell("$BUILD/bin/clsan-selftest --device 0").status, 0);
  EXPECT_EQ(Shell("$BUILD/bin/clsan-selftest --device no-such").status, 1);
  EXPECT_EQ(
      Shell("mkdir none; env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS=none $BUILD/bin/clsan-selftest").status, 2);
  EXPECT_EQ(Shell("CLSAN_OPTIONS=analyzer=nowhere $BUILD/bin/clsan-selftest").status, 4);
  EXPECT_EQ(
      Shell(
          "MEDDLE=wrong-reads OPENCL_LAYERS=$BUILD/lib/libclsan-meddler.so:$LAYER $BUILD/bin/clsan-selftest")
          .status,
      5);
}

}  // namespace
}  // namespace clsan
