#pragma once

#include <set>

#include "common/analysis.h"

namespace clsan {

// What one pass of the preprocessor needs from the driver. With a question open, the pass goes on as
// best it can, only to gather more questions for the same probe.
struct Inquiry {
  // Nothing where the driver says no, and while the question is open.
  std::optional<std::string> Ask(const std::string& question) {
    if (const auto found = answers.find(question); found != answers.end()) return found->second;
    open.insert(question);
    return std::nullopt;
  }
  bool IsAnswered(const std::string& question) const { return answers.contains(question); }
  void GiveUp(const std::string& reason, const std::string& what_to_do) {
    if (!failure.empty()) return;
    failure = reason;
    remedy = what_to_do;
  }

  const MacroValues& answers;
  std::set<std::string> open;
  std::set<std::string> spare;  // Not worth a probe, but they may save one later.
  std::string failure, remedy;
  bool must_repeat = false;  // The pass learned something that it needed earlier.
};

}  // namespace clsan
