#include "tests/support/drivers.h"

#include "common/text.h"
#include "support/os/files.h"
#include "tests/support/fixture.h"

namespace clsan {
namespace {

struct Need {
  const char* extension;
  const char* tests;
};
constexpr Need kNeeds[] = {
    {"cl_khr_int64_base_atomics", "AllRaces.* AllBarriers* AllUninitialized.* Oclgrind.*"},
};

struct Fault {
  const char* driver;  // A glob of the platform's name and the driver's version.
  const char* tests;
  const char* what;
};
constexpr Fault kFaults[] = {
    {"Intel* 2026.*", "*.ForkedChildren*", "may hang in a forked child's exit"},
    {"Intel* 2026.*", "Platform.Partition", "makes no sub-device of all its compute units"},
    {"NVIDIA*", "Events.Status", "hangs after the faulty call"},
    {"NVIDIA*", "Rectangles.Range", "rejects a rectangle whose last row is shorter than the pitch"},
    {"NVIDIA*", "*.HostMayIgnoreChildrenCloseFilesAndMove", "needs its descriptors"},
    {"NVIDIA*", "*/UnevaluatedCalls", "takes the default branch of a _Generic that has a fitting one"},
    {"NVIDIA*", "*/NamesInAttributes", "rejects the original"},
    {"NVIDIA*", "SourceView.Quoted* SourceView.WhiteSpaceInOptions",
     "rejects such options, or does not reveal how it reads them"},
    {"rusticl 22.*", "SourceView.Quoted*", "aborts on quotes in options"},
    {"Portable* 7.1*", "VerifiedTwins.*", "miscompiles the originals' private arrays"},
    {"rusticl 22.*", "VerifiedProofs.* KernelImages.Format KernelImages.SamplerDecides */Generic",
     "crashes while it compiles the originals"},
    {"rusticl 22.*", "ImageRegions.SwappedAxes Queries.Profiling", "does not reject the faulty call"},
    {"rusticl 22.*", "Accesses.SearchWithBarriersEnds Accesses.ZeroStepEnds", "ends long loops by itself"},
    {"rusticl 22.*", "VerifiedTwins.*", "takes many minutes to compile large twins"},
    {"rusticl 22.*", "Programs.Options", "does not name an unknown option"},
    {"rusticl 22.*", "*.CallbackMayUseItsReleasedEvent *.SixteenThreads*",
     "deadlocks if a callback queries its event"},
    {"rusticl 22.*", "*.SelfTest*", "copies 1D buffer images wrongly"},
};

struct Driver {
  Driver() {
    const Session session;
    std::array<char, 8192> text{};
    clGetPlatformInfo(session.platform, CL_PLATFORM_NAME, text.size(), text.data(), nullptr);
    using Text = decltype(text);
    name = std::string(text.data()) + " " + session.DeviceInfo<Text>(CL_DRIVER_VERSION).data();
    extensions = session.DeviceInfo<Text>(CL_DEVICE_EXTENSIONS).data();
  }
  std::string name, extensions;
};

bool IncludesCurrentTest(const char* globs) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return std::ranges::any_of(Split(globs, ' '), [&](std::string_view glob) {
    return MatchesGlob(std::string(glob), std::string(test.test_suite_name()) + "." + test.name());
  });
}

}  // namespace

void SkipWhereTheDriverFails() {
  static const Driver driver;
  for (const auto& [extension, tests] : kNeeds) {
    if (IncludesCurrentTest(tests) && !driver.extensions.contains(extension))
      GTEST_SKIP() << driver.name << " lacks " << extension;
  }
  for (const auto& [name, tests, what] : kFaults) {
    if (IncludesCurrentTest(tests) && MatchesGlob(name, driver.name))
      GTEST_SKIP() << driver.name << " " << what;
  }
}

}  // namespace clsan
