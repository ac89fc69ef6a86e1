// clsan-generate: makes correct kernels at random, and compares each with its twins.
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <chrono>
#include <future>
#include <mutex>

#include "support/os/files.h"
#include "tests/generator/judge.h"
#include "tests/generator/shrink.h"
#include "tests/generator/worker.h"

namespace clsan::generator {
namespace {

struct Settings {
  std::filesystem::path layer =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/libclsan.so";
  unsigned first = 0, count = 100, jobs = 1, seconds = 15;
  int attempts = 40;
  std::vector<std::string> levels = {"kernel", "all"};
  std::vector<std::string> reference, without;
  bool prints = false, shrinks = true, plants = true;
  std::string source, worker_folder;
};

std::string Listing(const Trial& trial) {
  const auto sizes = [](const std::vector<size_t>& list) {
    return list.empty() ? "NULL" : fmt::format("{}", fmt::join(list, "x"));
  };
  return fmt::format("// seed {}: global {}, local {}, offset {}, {}, built with {}\n{}", trial.seed,
                     sizes(trial.range.global), sizes(trial.range.local), sizes(trial.range.offset),
                     OptionsFor(trial.seed), trial.options, trial.source);
}

class Campaign {
 public:
  explicit Campaign(const Settings& settings)
      : settings_(settings), runner_(std::filesystem::absolute(settings.layer), settings.seconds) {
    for (const std::string& setting : settings.reference)
      runner_.reference.environment[setting.substr(0, setting.find('='))] =
          setting.substr(setting.find('=') + 1);
    lacking_.insert(settings.without.begin(), settings.without.end());
    const std::vector<Trial> probes = ThemeProbes();
    const std::vector<Outcome> outcomes = runner_.Run({}, probes);
    for (size_t i = 0; i < probes.size(); ++i) {
      if (!outcomes[i].failure.empty()) lacking_.insert(probes[i].name.substr(kProbePrefix.size()));
    }
  }

  void Print() const {
    for (unsigned i = 0; i < settings_.count; ++i) fmt::print("{}\n", Listing(TrialOf(settings_.first + i)));
  }

  // Returns whether the layer and the generator are without fault.
  bool Run() {
    const auto batches = Batches();
    std::atomic<size_t> next = 0;
    std::vector<std::future<void>> jobs(settings_.jobs);
    for (auto& job : jobs) {
      job = std::async(std::launch::async, [&] {
        for (size_t i = next++; i < batches.size(); i = next++) RunBatch(batches[i]);
      });
    }
    for (auto& job : jobs) job.get();
    PrintTotals();
    return !seeds_.contains(Fault::Blame::kLayer) && !seeds_.contains(Fault::Blame::kGenerator);
  }

 private:
  Kernel KernelOf(unsigned seed) const { return MakeKernel(seed, lacking_, settings_.plants); }

  Trial TrialOf(unsigned seed) const {
    Trial trial = KernelOf(seed).ToTrial();
    if (!settings_.source.empty()) trial.source = ReadFile(settings_.source).value();
    return trial;
  }

  // A batch shares its workers, and so its options. A worker costs as much to start as several kernels.
  std::vector<std::vector<Trial>> Batches() const {
    const size_t size = std::clamp(settings_.count / settings_.jobs, 1U, 50U);
    std::vector<std::vector<Trial>> batches;
    std::map<std::string, size_t> open;
    for (unsigned i = 0; i < settings_.count; ++i) {
      const unsigned seed = settings_.first + i;
      size_t& index = open.try_emplace(ProofsFor(seed), batches.size()).first->second;
      if (index == batches.size() || batches[index].size() == size) {
        index = batches.size();
        batches.emplace_back();
      }
      batches[index].push_back(TrialOf(seed));
    }
    return batches;
  }

  void RunBatch(const std::vector<Trial>& trials) {
    const auto faults = Judge(runner_, trials, settings_.levels);
    for (size_t i = 0; i < trials.size(); ++i) {
      if (faults[i]) Show(trials[i], *faults[i]);
    }
  }

  void Show(Trial trial, Fault fault) {
    if (fault.blame == Fault::Blame::kLayer && settings_.shrinks && settings_.source.empty()) {
      const auto still_fails = [&](const Kernel& smaller) {
        const auto found = Judge(runner_, {smaller.ToTrial()}, {fault.checks})[0];
        if (!found || !found->IsLike(fault)) return false;
        fault = *found;
        return true;
      };
      trial = Shrink(KernelOf(trial.seed), still_fails, settings_.attempts).ToTrial();
    }
    const std::string kind =
        fault.checks.empty() ? fault.kind : fmt::format("checks={}: {}", fault.checks, fault.kind);
    const std::lock_guard lock(mutex_);
    seeds_[fault.blame][kind].insert(trial.seed);
    fmt::print("/* fault of {}, seed {}: {}\n{} */ {}\n", NameOf(fault.blame), trial.seed, kind, fault.detail,
               Listing(trial));
    std::fflush(stdout);
  }

  static const char* NameOf(Fault::Blame blame) {
    return std::array{"clsan", "the driver", "the generator"}[static_cast<int>(blame)];
  }

  void PrintTotals() const {
    std::string totals;
    for (const auto blame : {Fault::Blame::kLayer, Fault::Blame::kDriver, Fault::Blame::kGenerator}) {
      size_t count = 0;
      if (const auto kinds = seeds_.find(blame); kinds != seeds_.end()) {
        for (const auto& [kind, seeds] : kinds->second) {
          fmt::print("{}: {}: seeds {}\n", NameOf(blame), kind, fmt::join(seeds, " "));
          count += seeds.size();
        }
      }
      totals += fmt::format("; faults of {}: {}", NameOf(blame), count);
    }
    if (!lacking_.empty()) fmt::print("left out: {}\n", fmt::join(lacking_, ", "));
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    fmt::print("{} kernels in {:.0f} s{}\n", settings_.count, spent.count(), totals);
  }

  const Settings& settings_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Runner runner_;
  std::set<std::string> lacking_;
  std::mutex mutex_;
  std::map<Fault::Blame, std::map<std::string, std::set<unsigned>>> seeds_;  // By kind.
};

int Main(int count, char** words) {
  Settings settings;
  CLI::App app(
      "Makes correct kernels at random, and compares each with its twins on the first OpenCL device.");
  app.option_defaults()->always_capture_default();
  app.add_option("--layer", settings.layer, "The libclsan.so to test")->check(CLI::ExistingFile);
  app.add_option("--first", settings.first, "The first seed");
  app.add_option("--count", settings.count, "How many seeds to try")->check(CLI::PositiveNumber);
  app.add_option("--jobs", settings.jobs, "How many workers run at once")->check(CLI::PositiveNumber);
  app.add_option("--checks", settings.levels, "The levels to compare")
      ->check(CLI::IsMember({"kernel", "all"}));
  app.add_option("--seconds", settings.seconds, "A kernel that takes more CPU time at one level has hung");
  app.add_option("--attempts", settings.attempts, "How many smaller kernels to try for each fault");
  app.add_option("--source", settings.source, "Run this edited listing of the first seed, and nothing else")
      ->check(CLI::ExistingFile);
  app.add_option("--reference", settings.reference,
                 "NAME=VALUE settings that select another driver, to ask when the two differ");
  app.add_option("--without", settings.without, "Themes of the grammar to leave out");
  app.add_flag("--print", settings.prints, "Only print the kernels");
  app.add_flag("!--no-shrink", settings.shrinks, "Print failing kernels as they are");
  app.add_flag("!--no-plant", settings.plants, "Plant no fault");
  app.add_option("--worker", settings.worker_folder)->group("");
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) ? kCannotRun : 0;
  }
  if (!settings.worker_folder.empty()) {
    Work(settings.worker_folder, settings.seconds);
    return 0;
  }
  if (!settings.source.empty()) settings.count = 1;
  Campaign campaign(settings);
  if (!settings.prints) return campaign.Run() ? 0 : 1;
  campaign.Print();
  return 0;
}

}  // namespace
}  // namespace clsan::generator

int main(int count, char** words) {
  try {
    return clsan::generator::Main(count, words);
  } catch (const std::exception& error) {
    fmt::print(stderr, "clsan-generate: {}\n", error.what());
    return clsan::generator::kCannotRun;
  }
}
