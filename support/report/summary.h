#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "support/report/options.h"

namespace clsan {

// The launcher names a file in this variable, and every process under it appends its records there.
inline constexpr const char* kJournalVariable = "CLSAN_JOURNAL";

// Something that was not checked.
struct Gap {
  uint64_t count = 0;
  std::string unit;  // What is counted: "launch", "call".
  std::string remedy;
  std::set<std::string> kernels;
};

struct Counts {
  // Distinct findings; `repeats` counts the further times that errors and warnings happened.
  uint64_t errors = 0, warnings = 0, notes = 0, repeats = 0, suppressed = 0;
  uint64_t launches = 0, launches_proved = 0, launches_unchecked = 0, launches_audited = 0;
};

inline constexpr std::pair<const char*, uint64_t Counts::*> kCounters[] = {
    {"errors", &Counts::errors},
    {"warnings", &Counts::warnings},
    {"notes", &Counts::notes},
    {"repeats", &Counts::repeats},
    {"suppressed", &Counts::suppressed},
    {"launches", &Counts::launches},
    {"launches_proved", &Counts::launches_proved},
    {"launches_unchecked", &Counts::launches_unchecked},
    {"launches_audited", &Counts::launches_audited},
};

struct RunSummary : Counts {
  std::map<std::string, Gap> gaps;  // By reason.

  bool empty() const { return launches + errors + warnings == 0 && gaps.empty(); }
  bool Fails(const Options& options) const {
    return errors > 0 || (options.fail_on_warnings && warnings > 0);
  }
  void Add(const RunSummary& other);
  std::string ToText() const;
  std::string ToJson() const;
  static RunSummary FromJson(std::string_view line);
};

}  // namespace clsan
