#include "layer/selftest/selftest.h"

#include "layer/hook/hook.h"
#include "layer/selftest/bench.h"
#include "support/os/files.h"

namespace clsan {
namespace {

void TestFirstDevice(Call& call) {
  static std::atomic<bool> has_run = false;
  if (CaptureScope::Current() || has_run.exchange(true)) return;
  const auto note = [](const char* step, const char* problem, void* data) {
    if (problem) static_cast<Call*>(data)->Report(kSelfTestFailed, "{}: {}", step, problem).subject = step;
  };
  const Device& device = *call.context->devices[0];
  if (RunSelfTest(device.cl(), note, &call) == SelfTestResult::kPassed)
    WriteToStderr(fmt::format("clsan: the self-test passed on {}\n", device.info().name));
}

}  // namespace

SelfTestResult RunSelfTest(cl_device_id device, SelfTestProgress progress, void* user_data) {
  constexpr std::pair<const char*, void (*)(Bench&)> kSteps[] = {
      {"prefix sum", TestPrefixSum},
      {"buffer copies", TestBufferCopies},
      {"image copies", TestImageCopies},
      {"planted mistakes in calls", TestHostMistakes},
      {"planted overrun in the prefix sum", TestKernelFault}};
  SelfTestResult result = SelfTestResult::kPassed;
  for (const auto& [name, step] : kSteps) {
    // The options may have turned off what this step needs.
    if (step == TestKernelFault && (!Config().looks_into_kernels() || Config().kernels != "*")) continue;
    std::string problem;
    try {
      Bench bench(device);
      bench.Open();
      step(bench);
    } catch (const MissedReport& error) {
      problem = error.what();
      result = std::max(result, SelfTestResult::kMissedReport);
    } catch (const std::exception& error) {
      problem = error.what();
      result = SelfTestResult::kWrongResult;
    }
    progress(name, problem.empty() ? nullptr : problem.c_str(), user_data);
  }
  return result;
}

void AddSelfTest() {
  if (!Config().selftest) return;
  On<Phase::kReview, &Api::clCreateContext, &Api::clCreateContextFromType>(TestFirstDevice);
}

}  // namespace clsan
