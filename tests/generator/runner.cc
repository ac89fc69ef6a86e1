#include "tests/generator/runner.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "common/text.h"
#include "support/os/files.h"
#include "support/report/summary.h"

namespace clsan::generator {
namespace {

namespace fs = std::filesystem;

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string EndOfLog(const fs::path& folder) {
  constexpr size_t kShownBytes = 400;
  const std::string log = ReadFile(folder / "log").value_or("");
  return std::string(Trim(std::string_view(log).substr(log.size() - std::min(log.size(), kShownBytes))));
}

Outcome DeathOf(int status, const fs::path& folder) {
  if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM))
    return {.failure = "hang"};
  const std::string cause =
      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : fmt::format("status {}", WEXITSTATUS(status));
  return {.failure = "crash", .detail = fmt::format("{}\n{}", cause, EndOfLog(folder))};
}

void AddGaps(const fs::path& folder, const std::vector<Trial>& trials, std::vector<Outcome>& outcomes) {
  const std::string records = ReadFile(folder / "json").value_or("");
  bool has_summary = false;
  for (const std::string_view line : Split(records, '\n')) {
    if (!line.starts_with(R"({"summary")")) continue;
    has_summary = true;
    for (const auto& [reason, gap] : RunSummary::FromJson(line).gaps) {
      for (size_t i = 0; i < trials.size(); ++i) {
        if (gap.kernels.empty() || gap.kernels.contains(trials[i].name)) outcomes[i].gaps.push_back(reason);
      }
    }
  }
  if (!has_summary) throw std::runtime_error("the OpenCL loader did not load the layer\n" + EndOfLog(folder));
}

}  // namespace

Runner::Runner(fs::path layer, unsigned seconds_for_each_trial)
    : layer_(std::move(layer)), seconds_for_each_trial_(seconds_for_each_trial) {
  std::string pattern = fs::absolute(fs::temp_directory_path()) / "clsan-generate-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::system_error(errno, std::generic_category(), pattern);
  scratch_ = pattern;
}

Runner::~Runner() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

int Runner::RunWorker(const Setup& setup, const fs::path& folder) const {
  std::map<std::string, std::string> variables = setup.environment;
  // The workers share the driver's cache, so that an original is compiled once.
  variables["POCL_CACHE_DIR"] = variables["CUDA_CACHE_PATH"] = scratch_ / "driver";
  if (!setup.layer_options.empty()) {
    variables["OPENCL_LAYERS"] = layer_;
    // The layer's cache is new, since it would remember an earlier crash and avoid it.
    variables["CLSAN_OPTIONS"] =
        fmt::format("{0}:json={1}/json:cache={1}/cache", setup.layer_options, folder.string());
  }
  std::vector<std::string> environment;
  for (char** entry = environ; *entry; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!variables.contains(name) && name != "OPENCL_LAYERS") environment.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) environment.push_back(name + "=" + value);
  std::vector<std::string> command = {"clsan-generate", "--worker", folder, "--seconds",
                                      std::to_string(seconds_for_each_trial_)};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::string log = folder / "log";
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t worker = 0;
  const int error = posix_spawn(&worker, "/proc/self/exe", &actions, nullptr, NullTerminated(command).data(),
                                NullTerminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw std::system_error(error, std::generic_category(), "cannot start a worker");
  int status = 0;
  waitpid(worker, &status, 0);
  return status;
}

std::vector<Outcome> Runner::Run(const Setup& setup, const std::vector<Trial>& trials) {
  if (trials.empty()) return {};
  const fs::path folder = scratch_ / std::to_string(++workers_);
  fs::create_directory(folder);
  Save(TrialsPath(folder), trials);
  const int status = RunWorker(setup, folder);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotRun) throw std::runtime_error(EndOfLog(folder));
  std::vector<Outcome> outcomes;
  while (fs::exists(OutcomePath(folder, outcomes.size())))
    outcomes.push_back(Load<Outcome>(OutcomePath(folder, outcomes.size())));
  if (status == 0 && outcomes.size() == trials.size()) {
    if (!setup.layer_options.empty()) AddGaps(folder, trials, outcomes);
  } else {
    // A death at exit is put down to the last trial.
    outcomes.resize(std::min(outcomes.size(), trials.size() - 1));
    const auto fatal = trials.begin() + std::ssize(outcomes);
    // The summary, which alone tells of gaps, is lost with the worker.
    if (!setup.layer_options.empty()) outcomes = Run(setup, {trials.begin(), fatal});
    outcomes.push_back(DeathOf(status, folder));
    std::ranges::move(Run(setup, {fatal + 1, trials.end()}), std::back_inserter(outcomes));
  }
  fs::remove_all(folder);
  return outcomes;
}

}  // namespace clsan::generator
