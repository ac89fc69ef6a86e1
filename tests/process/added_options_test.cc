// Options that drivers take from the environment, and what is left unchecked where their meaning is unsure.
#include "tests/support/scenario.h"
#include "tests/support/source_view.h"

namespace clsan {
namespace {

SCENARIO(AddedOptions) {
  PutFile("own/value.h", "#define FOUND 1");
  PutFile("added/value.h", "#define FOUND 2");
  PutFile("added/more.h", "#define MORE 3");
  const std::string source = KernelThatStores(
      "TILE_H, BOTH, TWICE(2), sizeof(REAL), FOUND, MORE, HASH(__FAST_RELAXED_MATH__), "
      "__OPENCL_C_VERSION__, sizeof(1.0), grown",
      R"(#include <value.h>
#if __has_include(<more.h>)
#include <more.h>
#else
#define MORE 0
#endif
#ifndef TILE_H
#define TILE_H 8
#define REAL char
#endif
#ifdef grown
#pragma push_macro("grown")
#undef grown
constant int grown = 5;
#pragma pop_macro("grown")
#else
#define grown 0
#endif)");
  ExpectSameValues(session, session.Build(source, "-DBOTH=1 -DTWICE(x)=x -I own"));
}

SCENARIO(HeaderOnlyTheDriverMayPlace) {
  PutFile("value.h", "#define A 1");
  PutFile("inc/value.h", "#define A 2");
  ExpectSameValues(session, session.Build(KernelThatStores("A", "#include <value.h>"), "-I inc"));
}

SCENARIO(UnknownOption) {
  cl_program program = session.Build(KernelThatStores("1"), "-gno-column-info");
  if (session.error == CL_SUCCESS) ExpectSameValues(session, program);
}

using ProcessSourceView = ProcessTest;

TEST_F(ProcessSourceView, OptionsThatTheDriverAdds) {
  const Outcome outcome =
      Run("AddedOptions", "",
          "FLAGS='-DTILE_H=16 -DBOTH=2 -DTWICE(x)=2*x -DREAL=short -Dgrown=grown+1 -I added -cl-std=CL1.2 "
          "-cl-fast-relaxed-math -cl-single-precision-constant'\n"
          "POCL_EXTRA_BUILD_FLAGS=$FLAGS OPENCL_PROGRAM_COMPILE_OPTIONS=$FLAGS "
          "AMD_OCL_BUILD_OPTIONS_APPEND=$FLAGS");
  EXPECT_THAT(outcome.output, testing::Not(testing::HasSubstr("Failure"))) << "the values differ";
  EXPECT_THAT(outcome.rules(), testing::ElementsAre(kKernelBounds.name)) << outcome.output;
}

TEST_F(ProcessSourceView, NoAnswerIsAGap) {
  const Outcome outcome = Run("HeaderOnlyTheDriverMayPlace", "cache=cache", "TMPDIR=/nowhere");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_EQ(outcome.Count("launches_unchecked"), 1);
  EXPECT_THAT(outcome.output, testing::HasSubstr("value.h may be inc/value.h or ./value.h"));
}

TEST_F(ProcessSourceView, UnknownOptionIsAGap) {
  const Outcome outcome = Run("UnknownOption");
  if (outcome.Count("launches_unchecked") == 0 &&
      outcome.rules() != std::vector{std::string(kKernelBounds.name)})
    GTEST_SKIP() << "the driver rejects the option";
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, testing::HasSubstr("what the build option -gno-column-info does"));
}

}  // namespace
}  // namespace clsan
