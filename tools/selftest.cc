// clsan-selftest: runs the layer's self-test on each device.
#include <CL/cl.h>
#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <filesystem>

#include "common/text.h"
#include "support/driver/driver.h"
#include "support/driver/selftest_protocol.h"
#include "tools/installation.h"

namespace clsan {
namespace {

enum Status : uint8_t { kUsage = 1, kNoDriver = 2, kNoLayer = 3 };

struct Candidate {
  cl_platform_id platform;
  cl_device_id device;
  std::string name;
};

std::vector<Candidate> AllDevices() {
  constexpr cl_uint kMost = 64;
  std::vector<Candidate> all;
  cl_platform_id platforms[kMost];
  cl_uint platform_count = 0;
  clGetPlatformIDs(kMost, platforms, &platform_count);
  for (cl_uint p = 0; p < std::min(platform_count, kMost); ++p) {
    cl_device_id devices[kMost];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, kMost, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < std::min(count, kMost); ++d) {
      all.push_back({platforms[p], devices[d],
                     Printable(fmt::format("{} ({})", QueryText(clGetDeviceInfo, devices[d], CL_DEVICE_NAME),
                                           QueryText(clGetPlatformInfo, platforms[p], CL_PLATFORM_NAME)))});
    }
  }
  return all;
}

int Fail(int status, std::string_view problem, std::string_view remedy) {
  std::fflush(stdout);
  fmt::print(stderr, "clsan-selftest: {}\n  remedy     {}\n", problem, remedy);
  return status;
}

int Test(const Candidate& candidate) {
  const auto run = reinterpret_cast<SelfTest>(
      clGetExtensionFunctionAddressForPlatform(candidate.platform, kSelfTestFunction));
  if (!run && !std::filesystem::exists(LayerPath()))
    return Fail(kNoLayer, LayerPath() + " is missing", "install clsan again");
  if (!run) {
    return Fail(kNoLayer,
                "the OpenCL loader did not load the layer; the CUDA toolkit's loader ignores OPENCL_LAYERS",
                "run `clsan clsan-selftest`, which supplies a loader that supports layers");
  }
  const auto print = [](const char* step, const char* problem, void*) {
    fmt::print("  {:<35}{}\n", step, problem ? "FAILED: " + Printable(problem) : "ok");
  };
  const SelfTestResult result = run(candidate.device, print, nullptr);
  const int status = static_cast<int>(result);
  if (result == SelfTestResult::kWrongResult)
    return Fail(status, "the driver gave a wrong result",
                "try another version of the driver, and tell its vendor");
  if (result == SelfTestResult::kMissedReport) {
    return Fail(
        status, "clsan's reports were wrong",
        "check that lib/clsan/clsan-analyzer is installed; otherwise please report this as a bug in clsan");
  }
  return 0;
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Checks that the OpenCL driver computes and copies correctly, and that clsan reports planted mistakes.",
      "clsan-selftest");
  app.footer(
      "Exit status: 0 passed, 1 bad usage, 2 no driver, 3 the layer was not loaded, 4 a missed report, 5 a "
      "wrong driver result.");
  std::string wanted;
  bool list = false;
  app.add_option("--device", wanted, "Test only this device: its number in --list, or a part of its name");
  app.add_flag("--list", list, "List the devices");
  app.set_version_flag("--version", "clsan " CLSAN_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) ? kUsage : 0;
  }
  setenv("OPENCL_LAYERS", LayersWithOurs().c_str(), 1);
  const std::vector<Candidate> all = AllDevices();
  if (all.empty())
    return Fail(kNoDriver, "no OpenCL driver offers a device",
                "install one, such as pocl-opencl-icd, and check OCL_ICD_VENDORS");
  const bool by_number = !wanted.empty() && wanted.find_first_not_of("0123456789") == std::string::npos;
  int worst = -1;
  for (size_t i = 0; i < all.size(); ++i) {
    if (by_number ? wanted != std::to_string(i) : !all[i].name.contains(wanted)) continue;
    fmt::print("{}: {}\n", i, all[i].name);
    worst = std::max(worst, list ? 0 : Test(all[i]));
  }
  return worst >= 0
             ? worst
             : Fail(kUsage, fmt::format("no device matches '{}'", Printable(wanted)), "--list names them");
}

}  // namespace
}  // namespace clsan

int main(int argc, char** argv) try { return clsan::Main(argc, argv); } catch (const std::exception& error) {
  std::fprintf(stderr, "clsan-selftest: %s\n", error.what());
  return 1;
}
