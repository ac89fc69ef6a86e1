// Runs trials in worker processes, since the layer reads its options once, and since a trial may crash or
// hang.
#pragma once

#include <atomic>

#include "tests/generator/trial.h"

namespace clsan::generator {

// The exit status of this program, worker or not, when it cannot do its job.
inline constexpr int kCannotRun = 2;

struct Setup {
  std::string layer_options;  // Without any, the layer is not loaded.
  std::map<std::string, std::string> environment;
};

class Runner {
 public:
  Runner(std::filesystem::path layer, unsigned seconds_for_each_trial);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  // Gives an outcome for each trial. Threads may call this at once.
  std::vector<Outcome> Run(const Setup& setup, const std::vector<Trial>& trials);

  Setup reference;  // Selects another driver, for second opinions.

 private:
  // Returns the worker's wait status.
  int RunWorker(const Setup& setup, const std::filesystem::path& folder) const;

  std::filesystem::path layer_, scratch_;
  unsigned seconds_for_each_trial_;
  std::atomic<int> workers_ = 0;
};

}  // namespace clsan::generator
