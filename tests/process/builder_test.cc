// A compiler that crashes or stalls on a twin does not take the program with it.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/text.h"
#include "tests/support/meddling.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

void StoreThroughTwin(Session& session, int value, size_t group = 1) {
  cl_mem result = session.BufferOf({1, 0});
  session.Run(fmt::format("kernel void k(global int* a) {{ if (!get_global_id(0)) a[a[0]] = {}; }}", value),
              {group}, {group}, result);
  EXPECT_THAT(session.Read(result), ElementsAre(1, value));
}
SCENARIO(OneTwin) { StoreThroughTwin(session, 7); }
SCENARIO(TwoTwins) {
  StoreThroughTwin(session, 7);
  StoreThroughTwin(session, 8);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "the program has a child to wait for";
}
SCENARIO(TwoGroupSizes) {
  cl_mem result = session.BufferOf({1, 0});
  cl_kernel kernel =
      session.Set(session.Kernel("kernel void k(global int* a) { atomic_inc(a + a[0]); }"), result);
  for (const size_t group : {1, 2, 1}) session.Launch(kernel, {2}, {group});
  EXPECT_THAT(session.Read(result), ElementsAre(1, 6));
}
SCENARIO(RacesNearAVote) {
  session.Run(
      "kernel void k(global int* a) { if (a[get_local_id(0)] == 0) barrier(CLK_GLOBAL_MEM_FENCE); ++a[2]; }",
      {2}, {2}, session.Buffer(12));
}
SCENARIO(ClosesFilesBetweenTwins) {
  StoreThroughTwin(session, 7);
  for (int descriptor = STDERR_FILENO + 1; descriptor < 64; ++descriptor) dup2(STDOUT_FILENO, descriptor);
  StoreThroughTwin(session, 8);
}

class ProcessBuilder : public ProcessTest {
 protected:
  void SetUp() override {
    ProcessTest::SetUp();
    const Session session;
    if (session.DeviceInfo<cl_device_type>(CL_DEVICE_TYPE) != CL_DEVICE_TYPE_CPU)
      GTEST_SKIP() << "the device is no CPU";
    using Text = std::array<char, 256>;
    is_pocl = std::string(session.DeviceInfo<Text>(CL_DEVICE_VERSION).data()).contains("PoCL");
  }
  Outcome Meddle(const std::string& how, const std::string& scenario = "OneTwin",
                 const std::string& options = "") {
    std::filesystem::remove(folder / "compilers");
    return Run(scenario, "cache=cache:" + options, Meddling(how));
  }
  // The processes that compiled a twin in the last run.
  std::set<std::string> Compilers(std::string_view name = "") const {
    const std::string lines = Content("compilers");
    std::set<std::string> processes;
    for (const std::string_view line : Split(lines, '\n')) {
      if (!line.empty() && line.starts_with(name)) processes.emplace(line);
    }
    return processes;
  }
  static void ExpectGaps(const Outcome& outcome, int launches, const std::string& words = "") {
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_EQ(outcome.Count("launches_unchecked"), launches) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(words));
  }

  // Shell commands. The first starts a program and waits until its twin is being compiled.
  static std::string StartStalled(const std::string& how) {
    return fmt::format(
        "export CLSAN_OPTIONS=json=log.json:cache=cache\n{} $SELF --scenario OneTwin &\n"
        "until test -s compilers; do sleep 0.05; done\n",
        Meddling(how + ",stalling-compiler"));
  }
  static constexpr const char* kAwaitCompilersEnd =
      "read name number < compilers; while grep -qs '^State:.[^Z]' /proc/$number/status; do sleep 0.05; done";

  bool is_pocl = false;
};

TEST_F(ProcessBuilder, OneServesAllTwinsAndWarmRunsNeedNone) {
  for (const char* options : {"", "checks=all"}) {
    ExpectGaps(Meddle("sound-compiler", "TwoTwins", options), 0);
    EXPECT_THAT(Compilers("clsan-builder"), SizeIs(1));
    ExpectGaps(Meddle("sound-compiler", "TwoTwins", options), 0);
    EXPECT_THAT(Compilers("clsan-builder"), SizeIs(0));
  }
}

TEST_F(ProcessBuilder, NoLimitNeedsNone) {
  ExpectGaps(Meddle("sound-compiler", "OneTwin", "build_seconds=0"), 0);
  EXPECT_THAT(Compilers(), ElementsAre(StartsWith("clsan-tests")));
}

TEST_F(ProcessBuilder, CrashIsSurvivedAndRemembered) {
  ExpectGaps(Meddle("crashing-compiler", "TwoTwins"), 2, "compiler crashed on its checked form (SIGABRT)");
  EXPECT_THAT(Compilers(), AllOf(SizeIs(2), Each(StartsWith("clsan-builder"))));
  ExpectGaps(Meddle("crashing-compiler"), 1, "compiler crashed on its checked form (SIGABRT)");
  EXPECT_THAT(Compilers(), SizeIs(0));
}

TEST_F(ProcessBuilder, CompilerMayExit) { ExpectGaps(Meddle("exiting-compiler"), 1, "(it exited)"); }

TEST_F(ProcessBuilder, KillIsNotHeldAgainstTheTwin) {
  ExpectGaps(Meddle("killed-compiler"), 1, "was killed (SIGKILL)");
  ExpectGaps(Meddle(""), 0);
}

TEST_F(ProcessBuilder, StallIsEndedAndRememberedUntilTheLimitRises) {
  ExpectGaps(Meddle("stalling-compiler", "OneTwin", "build_seconds=1"), 1, "raise build_seconds");
  EXPECT_EQ(Shell(kAwaitCompilersEnd).status, 0);
  ExpectGaps(Meddle("sound-compiler", "OneTwin", "build_seconds=1"), 1, "in 1 s");
  EXPECT_THAT(Compilers(), SizeIs(0));
  ExpectGaps(Meddle(""), 0);
}

TEST_F(ProcessBuilder, StallOnVotesCostsOnlyTheirCheck) {
  const Outcome outcome = Meddle("stalling-votes", "RacesNearAVote", "checks=all:build_seconds=20");
  ExpectGaps(outcome, 0, "barrier divergence, since with that check the driver's compiler did not finish");
  EXPECT_THAT(outcome.rules(), ElementsAre(kDataRace.name));
}

TEST_F(ProcessBuilder, EachGroupSizeIsRehearsed) {
  if (!is_pocl) GTEST_SKIP() << "the driver does not compile at a launch";
  ExpectGaps(Meddle("crash-in-pairs", "TwoGroupSizes"), 1, "2 launches checked");
}

TEST_F(ProcessBuilder, EndsWithTheProgram) {
  EXPECT_EQ(Shell(StartStalled("") + "kill -9 $!\n" + kAwaitCompilersEnd).status, 0);
  ExpectGaps(Meddle(""), 0);
}

TEST_F(ProcessBuilder, ProgramMayReuseItsDescriptor) {
  const Outcome outcome = Meddle("sound-compiler", "ClosesFilesBetweenTwins");
  ExpectGaps(outcome, 0);
  EXPECT_THAT(outcome.output, StartsWith("clsan: "));
  EXPECT_THAT(Compilers("clsan-builder"), SizeIs(2));
}

TEST_F(ProcessBuilder, OtherDevicesSkipATwinThatARunDiedOf) {
  EXPECT_EQ(Meddle("own-memory,crashing-compiler").status, 128 + SIGABRT);
  EXPECT_THAT(Compilers("clsan-builder"), SizeIs(0));
  ExpectGaps(Meddle("own-memory,crashing-compiler"), 1, "an earlier run ended while the driver compiled");
  EXPECT_EQ(Meddle("own-memory,crashing-compiler").status, 128 + SIGABRT);
  for (int run = 0; run < 2; ++run)
    ExpectGaps(Meddle("own-memory,crashing-compiler"), 1, "two earlier runs ended");
  Shell("rm cache/twin-deaths-*");
  ExpectGaps(Meddle("own-memory"), 0);
}

TEST_F(ProcessBuilder, MarkOfALivingRunStopsNoOther) {
  ExpectGaps(
      Shell(StartStalled("own-memory") + Meddling("own-memory") + " $SELF --scenario OneTwin; kill -9 $!"), 0,
      "1 launch checked");
}

TEST_F(ProcessBuilder, UnrelatedKillCostsOneRun) {
  Shell(StartStalled("own-memory") + "kill -9 $!; wait");
  ExpectGaps(Meddle("own-memory"), 1, "run again");
  ExpectGaps(Meddle("own-memory"), 0);
}

}  // namespace
}  // namespace clsan
