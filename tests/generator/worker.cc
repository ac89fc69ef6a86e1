#include "tests/generator/worker.h"

#include <clsan/clsan.h>
#include <sys/time.h>
#include <unistd.h>

#include <mutex>

#include "tests/generator/arguments.h"

namespace clsan::generator {
namespace {

class Worker {
 public:
  Worker() {
    cl_platform_id platform = nullptr;
    Check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr), "clGetDeviceIDs");
    context_ =
        Make("clCreateContext", clCreateContext, clReleaseContext, nullptr, 1, &device_, nullptr, nullptr);
    queue_ =
        Make("clCreateCommandQueue", clCreateCommandQueue, clReleaseCommandQueue, context_.get(), device_, 0);
    clsan_set_callback(
        [](const clsan_finding* finding, void* self) { static_cast<Worker*>(self)->Note(*finding); }, this);
  }
  ~Worker() { clsan_set_callback(nullptr, nullptr); }

  Outcome Run(const Trial& trial) {
    Outcome outcome;
    try {
      const auto program = Build(trial);
      const auto kernel =
          Make("clCreateKernel", clCreateKernel, clReleaseKernel, program.get(), trial.name.c_str());
      outcome.correct = LaunchOnce(kernel.get(), trial, Arming::kNone);
      if (!clsan_is_active() || !trial.source.contains(kPlantedMark)) return outcome;
      // The canary reads only padding. Its report shows that a twin runs, which the planted fault may need.
      outcome.canary = LaunchOnce(kernel.get(), trial, Arming::kCanary);
      if (outcome.correct.reports.empty() && !outcome.canary.reports.empty())
        outcome.armed = LaunchOnce(kernel.get(), trial, Arming::kPlanted);
    } catch (const CallFailed& failed) {
      outcome.failure = failed.call;
      outcome.detail = failed.detail;
      TakeReports();
    }
    return outcome;
  }

 private:
  std::shared_ptr<_cl_program> Build(const Trial& trial) {
    const char* source = trial.source.c_str();
    auto program = Make("clCreateProgramWithSource", clCreateProgramWithSource, clReleaseProgram,
                        context_.get(), 1, &source, nullptr);
    if (clBuildProgram(program.get(), 1, &device_, trial.options.c_str(), nullptr, nullptr) == CL_SUCCESS)
      return program;
    size_t size = 0;
    clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::vector<char> log(size + 1);
    clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
    throw CallFailed{"clBuildProgram", log.data()};
  }

  Launch LaunchOnce(cl_kernel kernel, const Trial& trial, Arming arming) {
    const Arguments arguments(context_.get(), kernel, trial, arming);
    const auto sizes = [](const std::vector<size_t>& list) { return list.empty() ? nullptr : list.data(); };
    const Range& range = trial.range;
    Check(clEnqueueNDRangeKernel(queue_.get(), kernel, range.global.size(), sizes(range.offset),
                                 sizes(range.global), sizes(range.local), 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    Check(clFinish(queue_.get()), "clFinish");
    return {true, arguments.Read(queue_.get()), TakeReports()};
  }

  void Note(const clsan_finding& finding) {
    if (std::string_view(finding.severity) == "note") return;
    using Pointer = nlohmann::json::json_pointer;
    const auto record = nlohmann::json::parse(finding.json);
    const std::lock_guard lock(mutex_);
    reports_.push_back({finding.rule, finding.message, record.value(Pointer("/source/line"), 0),
                        record.contains(Pointer("/values/proved_safe"))});
  }

  std::vector<Report> TakeReports() {
    clsan_checkpoint();
    const std::lock_guard lock(mutex_);
    return std::exchange(reports_, {});
  }

  cl_device_id device_ = nullptr;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
  std::mutex mutex_;
  std::vector<Report> reports_;
};

// CPU time does not depend on the machine's load. The longer limit is for a hang that uses none.
void LimitTime(unsigned seconds) {
  const itimerval limit{.it_value = {seconds, 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  alarm(8 * seconds);
}

}  // namespace

void Work(const std::filesystem::path& folder, unsigned seconds_for_each_trial) {
  const auto trials = Load<std::vector<Trial>>(TrialsPath(folder));
  LimitTime(seconds_for_each_trial);
  try {
    Worker worker;
    // PoCL leaves graphs in the working folder when it aborts.
    std::filesystem::current_path(folder);
    for (size_t i = 0; i < trials.size(); ++i) {
      Save(OutcomePath(folder, i), worker.Run(trials[i]));
      LimitTime(seconds_for_each_trial);
    }
  } catch (const CallFailed& failed) {
    throw std::runtime_error(fmt::format("no device to run on: {} {}", failed.call, failed.detail));
  }
}

}  // namespace clsan::generator
