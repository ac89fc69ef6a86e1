// The program's files, descriptors and signals stay its own.
#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>

#include "support/os/files.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::HasSubstr;
using ProcessHost = ProcessTest;

TEST_F(ProcessHost, TrimsOnlyItsOwnFiles) {
  const std::string entry = "twin-" + std::string(32, '0') + ".clsan";
  const std::vector<std::string> users = {".clsan-suppressions", "results.clsan.json", "notes.clsan",
                                          entry + ".json"};
  Shell("mkdir -m 700 cache");
  for (const std::string& name : users) Write("cache/" + name, std::string(2 << 20, '#'));
  Write("cache/" + entry, std::string(2 << 20, '#'));
  Run("Clean", "cache=cache:cache_mb=1");
  for (const std::string& name : users) EXPECT_TRUE(std::filesystem::exists(folder / "cache" / name)) << name;
  EXPECT_FALSE(std::filesystem::exists(folder / "cache" / entry));
}

TEST_F(ProcessHost, TrustsNoCacheThatAGroupCanWrite) {
  Shell("mkdir -m 770 cache");
  const Outcome outcome = Run("Clean", "cache=cache");
  EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr("chmod go-w"), HasSubstr("1 launch checked")));
  EXPECT_TRUE(std::filesystem::is_empty(folder / "cache"));
}

SCENARIO(StreamTakesStderr) {
  close(STDERR_FILENO);
  std::fputs("data", std::fopen("data.txt", "w"));
  session.Unwritten(0);
}

SCENARIO(DescriptorTakesStderr) {
  close(STDERR_FILENO);
  WriteAll(open("data.txt", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "data");
  session.Unwritten(0);
}

SCENARIO(OpensAFile) {
  WriteAll(open("data.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), "data");
  session.Unwritten(0);
}

SCENARIO(RedirectsStderr) {
  dup2(open("errors.txt", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
  session.Unwritten(0);
}

TEST_F(ProcessHost, KeepsOutOfAFileThatTookTheNumberOfStderr) {
  for (const char* scenario : {"StreamTakesStderr", "DescriptorTakesStderr", "OpensAFile 2>&-"}) {
    EXPECT_EQ(Run(scenario).Count("errors"), 1);
    EXPECT_EQ(Content("data.txt"), "data") << scenario;
  }
  Run("RedirectsStderr");
  EXPECT_THAT(Content("errors.txt"), HasSubstr("1 error"));
}

SCENARIO(CountsEndedChildren) {
  static volatile std::sig_atomic_t ended = 0;
  std::signal(SIGCHLD, [](int) { ended = 1; });
  Scenarios().at("Overrun")(session);
  EXPECT_EQ(ended, 0);
}

TEST_F(ProcessHost, HelpersEndUnnoticed) {
  // PoCL has children of its own, unless its cache has all the kernels.
  Run("Overrun", "cache=first");
  Run("Overrun", "cache=second");
  const Outcome outcome = Run("CountsEndedChildren", "cache=third");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.Count("errors"), 1);
}

SCENARIO(EndsAbruptly) {
  Scenarios().at("Clean")(session);
  std::raise(SIGKILL);
}

SCENARIO(ExecsWithALaunchInFlight) {
  session.Launch(
      session.Set(session.Kernel("kernel void k(global int* a) { a[*a] = 0; }"), session.Buffer(4)), {1});
  execlp("true", "true", nullptr);
}

TEST_F(ProcessHost, CountsSurviveAnAbruptEnd) {
  const Outcome killed = Shell(
      "$BUILD/bin/clsan --json=log.json --kernels=-k sh -c '$SELF --scenario EndsAbruptly; $SELF --scenario "
      "Clean'");
  EXPECT_THAT(killed.output, HasSubstr("not checked: 2 launches of k: the option kernels leaves it out"));
  EXPECT_EQ(killed.Count("launches_unchecked"), 2);
  EXPECT_THAT(Shell("$BUILD/bin/clsan $SELF --scenario ExecsWithALaunchInFlight").output,
              testing::AllOf(HasSubstr("called exec"), HasSubstr("0 launches checked, 1 unchecked")));
}

SCENARIO(ForksWorkers) {
  for (int i = 0; i < 100; ++i) session.Keep(clCreateBuffer(session.context, 0, 4, nullptr, nullptr));
  for (const bool is_faulty : {true, false}) {
    if (const pid_t worker = fork()) {
      waitpid(worker, nullptr, 0);
    } else if (is_faulty) {
      clFlush(reinterpret_cast<cl_command_queue>(session.context));
      _exit(0);
    } else {
      std::exit(0);
    }
  }
}

TEST_F(ProcessHost, ForkedChildrenCountWithoutTheLauncherAndLeakNothingOfTheirParents) {
  const Outcome outcome = Run("ForksWorkers");
  EXPECT_EQ(outcome.Count("errors"), 1) << outcome.output;
  EXPECT_EQ(outcome.Count("warnings"), 0);
}

}  // namespace
}  // namespace clsan
