// A program's build options as one driver reads them. The specification says little about quotes, so the
// driver is asked about each form that it is given, and never about another: some abort on those.
#pragma once

#include <set>

#include "layer/programs/build_options.h"
#include "layer/programs/macro_probe.h"
#include "support/report/reporter.h"

namespace clsan {

class OptionReading {
 public:
  OptionReading(const DriverProbe& probe, const std::string& options);

  // Set where their meaning is not certain.
  const std::optional<Unchecked>& obstacle() const { return obstacle_; }
  // Those that still matter for source that is already preprocessed.
  std::string for_twin() const { return for_compiler_ + added_language_; }
  // Fills in the request's options, and the driver's answers with those to `questions`. False if a probe
  // fails.
  bool Complete(AnalysisRequest& request, std::vector<std::string> questions) const;

 private:
  struct Option : BuildOption {
    bool is_added = false;  // By the driver.
    std::string meaning;    // For the analyzer.
  };

  void ReadGaps();
  void ReadQuotedMacros();
  std::optional<std::set<std::string>> NamesThatTheDriverKeeps(const MacroValues& answers) const;

  const DriverProbe& probe_;
  std::vector<Option> options_;
  std::string for_compiler_, added_language_;
  std::optional<Unchecked> obstacle_;
};

}  // namespace clsan
