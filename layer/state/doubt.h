// What may excuse a finding, though clsan cannot see whether it does.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "support/report/rules.h"

namespace clsan {

// The only way to test one counts the check as skipped, so test it once all else speaks for the finding.
class [[nodiscard]] Doubt {
 public:
  Doubt() = default;
  // The texts must never be freed.
  Doubt(const char* cause, const char* remedy) : cause_(cause), remedy_(remedy) {}
  static Doubt AboutFunction(const char* name);
  static Doubt AboutUserEvent();

  Doubt operator|(const Doubt& other) const { return cause_ ? *this : other; }
  bool Excuses(const Rule& rule, const std::string& kernel = "") const;

 private:
  const char* function_ = nullptr;
  const char* cause_ = nullptr;
  const char* remedy_ = nullptr;
};

// Counts the calls whose effects clsan does not know. Such a call casts doubt only on what existed before it.
using Moment = uint64_t;
Moment Now();

// The last such call in one context, or in any.
class UnseenCalls {
 public:
  void Note(const char* function);
  bool any() const { return moment_.load(std::memory_order_acquire) != 0; }
  // Null if there was none.
  const char* Since(Moment moment) const;

 private:
  std::atomic<Moment> moment_ = 0;
  std::atomic<const char*> function_ = nullptr;
};

}  // namespace clsan
