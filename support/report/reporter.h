// Where findings go, and the count of what was and was not checked.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "clsan/clsan.h"
#include "support/report/finding.h"
#include "support/report/options.h"

namespace clsan {

// Reads the options and suppressions.
void StartReporting();
// Prints the summary, and returns the status that the process should exit with.
int FinishReporting(int exit_status);

const Options& Config();

// Prints a finding unless it is suppressed or a repeat. Calls the user's callback, so hold no lock.
void Emit(const Finding& finding);
void SetCallback(clsan_callback callback, void* user_data);
void ForgetRepeats();

struct Unchecked {
  std::string reason;
  std::string remedy;
};
void CountLaunch(bool proved);
// For a launch that CountLaunch has counted.
void CountUncheckedLaunch(const Unchecked& why, const std::string& kernel);
// Those whose faults are still to be read. They count as unchecked if the process ends abruptly.
void CountLaunchesInFlight(int64_t change);
// For a launch whose audit came to a verdict.
void CountAudit();
void CountGap(const Unchecked& why, std::string_view unit, const std::string& kernel = "");

// Diverts a thread's findings, for the self-test's planted mistakes.
struct Capture {
  std::mutex mutex;
  std::vector<Finding> findings;
  std::vector<std::string> gaps;
};
class CaptureScope {
 public:
  explicit CaptureScope(std::shared_ptr<Capture> capture);
  ~CaptureScope();
  static std::shared_ptr<Capture> Current();

 private:
  std::shared_ptr<Capture> capture_;
  const CaptureScope* outer_;
};

}  // namespace clsan
