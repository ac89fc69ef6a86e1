// The clsan command, options and suppressions.
#include <fmt/format.h>

#include <csignal>

#include "common/text.h"
#include "support/os/files.h"
#include "support/report/options.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ProcessLauncher : public ProcessTest {
 protected:
  Outcome Launch(const std::string& arguments) {
    return Shell("$BUILD/bin/clsan --json=log.json " + arguments);
  }
  // A copy of the system's loader that, like CUDA's, has never heard of layers.
  void MakeOldLoader() {
    Shell(
        "mkdir old; LC_ALL=C sed s/OPENCL_LAYERS/OPENCL_LAYERZ/g $(ldd $SELF | grep -o '/[^ ]*libOpenCL[^ "
        "]*') > old/libOpenCL.so.1");
  }
};

TEST_F(ProcessLauncher, Status) {
  EXPECT_EQ(Launch("$SELF --scenario Clean").status, 0);
  EXPECT_EQ(Launch("-- $SELF --scenario Overrun").status, 1);
  EXPECT_EQ(Launch("--exitcode=9 $SELF --scenario Overrun").status, 9);
  EXPECT_EQ(Launch("$SELF --scenario ExitFromAThreadWithoutWaiting").status, 5);
  EXPECT_EQ(Launch("$SELF --scenario LeakHundred").status, 0);
  EXPECT_EQ(Launch("--fail-on-warnings $SELF --scenario LeakHundred").status, 1);
  EXPECT_EQ(Launch("no-such-program").status, 127);
  EXPECT_EQ(Launch("sh -c 'kill -SEGV $$'").status, 128 + SIGSEGV);
  const Outcome idle = Launch("true --help");
  EXPECT_EQ(idle.status, 3);
  EXPECT_THAT(idle.output, AllOf(HasSubstr("never loaded"), HasSubstr("remedy")));
}

TEST_F(ProcessLauncher, OneSummaryForAllChildren) {
  const Outcome outcome = Launch("sh -c '$SELF --scenario Overrun; cd /; $SELF --scenario Clean'");
  EXPECT_EQ(outcome.summaries.size(), 2);
  EXPECT_THAT(outcome.output,
              testing::EndsWith("\nclsan: 1 error, 0 warnings; 2 launches checked, 0 unchecked\n"));
  EXPECT_EQ(outcome.output.find("launch checked"), std::string::npos);
}

TEST_F(ProcessLauncher, PassesOnStreamsSignalsAndOtherLayers) {
  EXPECT_EQ(Shell("echo hello | $BUILD/bin/clsan cat 2>/dev/null").output, "hello\n");
  EXPECT_EQ(Launch("sh -c 'trap \"exit 42\" TERM; kill $PPID; while :; do sleep 0.1; done'").status, 42);
  EXPECT_THAT(Shell("OPENCL_LAYERS=other.so $BUILD/bin/clsan printenv OPENCL_LAYERS").output,
              HasSubstr("libclsan.so:other.so\n"));
}

TEST_F(ProcessLauncher, ASignalToTheGroupArrivesOnce) {
  Write("main.c", R"(#include <signal.h>
    #include <unistd.h>
    static volatile int count;
    static void on_signal(int number) { ++count; }
    int main(void) {
      signal(SIGTERM, on_signal);
      usleep(500000);
      kill(0, SIGTERM);
      for (int i = 0; i < 30; ++i) usleep(10000);
      return 40 + count;
    })");
  EXPECT_EQ(Shell("cc main.c -o main; setsid --wait $BUILD/bin/clsan ./main").status, 41);
}

TEST_F(ProcessLauncher, TheProgramDiesWithIt) {
  Shell("$BUILD/bin/clsan sh -c 'kill -9 $PPID; sleep 1; echo yes >survived' | cat");
  EXPECT_EQ(Content("survived"), "");
}

TEST_F(ProcessLauncher, NeedsNoParticularPlaces) {
  for (const char* launcher : {"TMPDIR=/no/such/folder $BUILD/bin/clsan", "TMPDIR=/proc $BUILD/bin/clsan",
                               "mkdir -p 'a:b c/bin'; cp $BUILD/bin/clsan a:*/bin; cp -rs $BUILD/lib a:*/; "
                               "a:*/bin/clsan --checks=all"}) {
    EXPECT_THAT(Shell(fmt::format("{} $SELF --scenario Overrun", launcher)).output,
                HasSubstr("1 error, 0 warnings; 1 launch checked"));
  }
  EXPECT_THAT(Shell("mkdir gone; cd gone; rmdir ../gone; $BUILD/bin/clsan --json=o.json true").output,
              HasSubstr("cannot write o.json: No such file"));
}

TEST_F(ProcessLauncher, ReplacesALoaderThatIgnoresLayers) {
  MakeOldLoader();
  const Outcome alone = Shell("LD_LIBRARY_PATH=old $BUILD/bin/clsan-selftest");
  EXPECT_EQ(alone.status, 3) << alone.output;
  const Outcome launched = Shell(
      "LD_LIBRARY_PATH=old OCL_ICD_VENDORS=/etc/OpenCL/vendors $BUILD/bin/clsan --json=log.json $SELF "
      "--scenario Overrun");
  EXPECT_THAT(launched.rules(), ElementsAre(kKernelBounds.name)) << launched.output;

  const Outcome named_twice = Shell(
      "mkdir none; LD_LIBRARY_PATH=old OCL_ICD_VENDORS=none OCL_ICD_FILENAMES=libpocl.so.2:$(cat "
      "/etc/OpenCL/vendors/pocl.icd) "
      "$BUILD/bin/clsan $BUILD/bin/clsan-selftest --list | grep -c Portable");
  EXPECT_THAT(named_twice.output, HasSubstr("1\n"));
}

TEST_F(ProcessLauncher, NamesALoaderThatIsLinkedIn) {
  MakeOldLoader();
  Write("main.c", R"(#include <dlfcn.h>
    int main(void) {
      unsigned count;
      return ((int (*)(int, void*, unsigned*))dlsym(dlopen("./libwheel.so", RTLD_NOW), "clGetPlatformIDs"))(0, 0, &count);
    })");
  const Outcome outcome = Shell(
      "cc main.c -o main; mv old/* libwheel.so; OCL_ICD_VENDORS=/etc/OpenCL/vendors $BUILD/bin/clsan ./main");
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("loader linked in"), HasSubstr("LD_PRELOAD=libOpenCL.so.1")));
}

TEST_F(ProcessLauncher, TakesNoDriverForALoader) {
  Write("driver.c", "int clIcdGetPlatformIDsKHR(void) { return 42; }");
  Write("main.c", "int clIcdGetPlatformIDsKHR(void); int main(void) { return clIcdGetPlatformIDsKHR(); }");
  Shell("cc -shared -fPIC driver.c -o libOpenCL_adreno.so; cc main.c $PWD/libOpenCL_adreno.so -o main");
  EXPECT_EQ(Launch("./main").status, 42);
}

TEST_F(ProcessLauncher, StartsProgramsWithMuchThreadLocalStorage) {
  Write("large.c", "__thread char bytes[1 << 20]; int last(void) { return bytes[sizeof bytes - 1] + 40; }");
  Write("main.c", "int last(void); int main(int count, char** words) { return last() + count; }");
  Shell("cc -shared -fPIC -ftls-model=initial-exec large.c -o large.so; cc main.c $PWD/large.so -o main");
  EXPECT_EQ(Launch("./main 'one word'").status, 42);
  EXPECT_EQ(Launch("sh -c './main a b'").status, 43);
}

TEST_F(ProcessLauncher, LeavesTheDynamicLinkerAloneUnderLeakSanitizer) {
  Write("main.c", R"(#include <stdlib.h>
    #include <string.h>
    int main(void) { return strstr(getenv("LD_AUDIT"), "clsan") ? 41 : 42; })");
  EXPECT_EQ(
      Shell("cc -fsanitize=leak main.c -o main; LSAN_OPTIONS=detect_leaks=0 $BUILD/bin/clsan ./main").status,
      42);
}

void ReadInto(Session& session, void* block) {
  clEnqueueReadBuffer(session.queue, session.Buffer(200'000), CL_TRUE, 0, 200'000, block, NO_EVENTS);
}

SCENARIO(HeapBlocks) {
  std::vector<char> exact(200'000 + 70'000);
  ReadInto(session, exact.data() + 70'000);
  ReadInto(session, exact.data() + 70'001);
  void* volatile freed = std::malloc(200'000);
  std::free(freed);
  ReadInto(session, freed);
}

TEST_F(ProcessLauncher, TracksHeapBlocks) {
  const Outcome outcome = Launch("--checks=all $SELF --scenario HeapBlocks");
  ASSERT_THAT(outcome.rules(), ElementsAre(kHostRange.name, kHostRange.name)) << outcome.output;
  EXPECT_THAT(outcome.output,
              AllOf(HasSubstr("70001 bytes into a heap block of 270000"), HasSubstr("freed")));
}

TEST_F(ProcessLauncher, LeavesTheHeapToAddressSanitizer) {
  Write("main.c", R"(#define CL_TARGET_OPENCL_VERSION 120
    #include <CL/cl.h>
    #include <stdlib.h>
    int main(void) {
      cl_platform_id platform; cl_device_id device;
      clGetPlatformIDs(1, &platform, 0);
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
      return !!clCreateBuffer(clCreateContext(0, 1, &device, 0, 0, 0), CL_MEM_COPY_HOST_PTR, 101, malloc(100), 0);
    })");
  Shell("cc -fsanitize=address main.c -o main -lOpenCL");
  for (const char* checks : {"kernel", "all"}) {
    const Outcome outcome = Shell(
        fmt::format("LD_PRELOAD= ASAN_OPTIONS=detect_leaks=0 $BUILD/bin/clsan --checks={} ./main", checks));
    EXPECT_THAT(outcome.output, HasSubstr("must hold 101 bytes, but it is a heap block of 100 bytes"));
  }
}

COVERS(kBadConfiguration);
TEST_F(ProcessLauncher, BadOptionsAreNamed) {
  const Outcome layer = Run("Clean", "chekcs=all:exitcode=many");
  EXPECT_THAT(layer.output,
              AllOf(HasSubstr("unknown option 'chekcs'"), HasSubstr("'exitcode' takes 0..255, not 'many'")));
  EXPECT_EQ(layer.Count("launches"), 1);
  const Outcome launcher = Launch("--checks=most true");
  EXPECT_EQ(launcher.status, 2);
  EXPECT_THAT(launcher.output, HasSubstr("'checks' takes api|kernel|all, not 'most'"));
  EXPECT_THAT(Launch("--no-such-flag true").output, HasSubstr("--no-such-flag"));
}

TEST_F(ProcessLauncher, PathsMayHoldAnyCharacter) {
  Shell(R"($BUILD/bin/clsan '--json=a:b "c"\d' $SELF --scenario Clean)");
  EXPECT_THAT(Content(R"(a:b "c"\d)"), HasSubstr("summary"));
}

TEST_F(ProcessLauncher, Suppressions) {
  const auto suppressed = [&](const std::string& text) {
    Write("known.supp", text);
    return Launch("--suppressions=known.supp $SELF --scenario Overrun").Count("suppressed") == 1;
  };
  for (const char* text :
       {"rule: kernel-*", "kernel: k", "file: process/lifetime_test.cc", "function: *OverrunScenario",
        "library: clsan-tests",
        "\xef\xbb\xbf\r\n# known\r\n  rule :  kernel-out-of-bounds ;kernel:k  # why\r\n\r\n"}) {
    EXPECT_TRUE(suppressed(text)) << text;
  }
  EXPECT_FALSE(suppressed("rule: kernel-*; kernel: other"));
  Write("bad.supp", "kernel: k\n\nkernal: k\nrule: out-of-bounds\n");
  EXPECT_THAT(Launch("--suppressions=bad.supp true").output,
              AllOf(HasSubstr("bad.supp:3: 'kernal: k'"), HasSubstr("bad.supp:4: no rule matches")));
}

TEST_F(ProcessLauncher, WrittenSuppressionsSilenceTodaysFindings) {
  const std::string both = " sh -c '$SELF --scenario Overrun; $SELF --scenario LeakHundred'";
  Write("today.supp", "kernel: mine");
  Launch("--write-suppressions=today.supp" + both);
  Launch("--write-suppressions=today.supp" + both);
  EXPECT_EQ(std::ranges::count(Content("today.supp"), '\n'), 3) << Content("today.supp");
  const Outcome outcome = Launch("--fail-on-warnings --suppressions=today.supp" + both);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.rules(), IsEmpty());
}

TEST_F(ProcessLauncher, ManualsSuppressionsAreAccepted) {
  const std::string manual = ReadFile(CLSAN_SOURCE_DIR "/docs/usage.md").value_or("");
  const size_t start = manual.find("```\n", manual.find("## Suppressions")) + 4;
  Write("example.supp", manual.substr(start, manual.find("```", start) - start));
  ASSERT_THAT(Content("example.supp"), HasSubstr("rule:"));
  const Outcome outcome = Launch("--suppressions=example.supp $SELF --scenario Clean");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST_F(ProcessLauncher, ManualsOptionsAreAccepted) {
  const std::string examples =
      Shell("grep -ohP 'CLSAN_OPTIONS=\\K\\S+' " CLSAN_SOURCE_DIR "/docs/*.md").output;
  ASSERT_THAT(examples, HasSubstr("checks=all"));
  for (const std::string_view example : Split(examples, '\n')) {
    Options options;
    EXPECT_THAT(ParseOptions(example, options), IsEmpty()) << example;
  }
}

SCENARIO(HostileName) {
  cl_mem buffer = session.Buffer(4);
  clsan_set_name(buffer, "\x1b[2J\n\xc2\x9b{0} [a](b) \xff");
  clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 5, session.host.data(), NO_EVENTS);
}

TEST_F(ProcessLauncher, NamesStayText) {
  const Outcome outcome = Launch("--sarif=out.sarif $SELF --scenario HostileName");
  EXPECT_THAT(outcome.output, AllOf(HasSubstr(R"("\x1b[2J\x0a\x9b{0})"), Not(HasSubstr("\x1b"))));
  const std::string text =
      nlohmann::json::parse(Content("out.sarif"))["runs"][0]["results"][0]["message"]["text"];
  EXPECT_THAT(text, HasSubstr(R"({{0}} \[a\](b))"));
}

TEST_F(ProcessLauncher, ColorOnlyOnATerminal) {
  const std::string on_terminal =
      "script -qec '$BUILD/bin/clsan $SELF --scenario Overrun' /dev/null </dev/null";
  EXPECT_THAT(Shell("env -u NO_COLOR " + on_terminal).output, HasSubstr("\x1b[1;31merror["));
  EXPECT_THAT(Shell("NO_COLOR=1 " + on_terminal).output, Not(HasSubstr("\x1b")));
}

TEST_F(ProcessLauncher, ManualHasTheTablesOfRulesAndOptions) {
  EXPECT_THAT(ReadFile(CLSAN_SOURCE_DIR "/docs/rules.md").value_or(""),
              HasSubstr(Shell("$BUILD/bin/clsan --list-rules").output));
  EXPECT_THAT(ReadFile(CLSAN_SOURCE_DIR "/docs/usage.md").value_or(""),
              HasSubstr(Shell("$BUILD/bin/clsan --list-options").output));
  EXPECT_THAT(Shell("$BUILD/bin/clsan --explain data-race").output, HasSubstr(kDataRace.requirement));
}

}  // namespace
}  // namespace clsan
