#pragma once

#include <algorithm>
#include <chrono>

namespace clsan {

// The time that one kernel's slow proofs may take: about what a twin costs to build, and then a tenth of the
// time that passes. A launch without a proof runs as a twin.
class ProofBudget {
 public:
  using Clock = std::chrono::steady_clock;

  bool Allows(Clock::time_point now) {
    credit_ = std::min(kMostCredit, credit_ + std::max(now - updated_, Clock::duration()) / 10);
    updated_ = now;
    return credit_ > Clock::duration();
  }
  void Spend(Clock::duration time) {
    if (time > kSlow) credit_ -= time;
  }

 private:
  static constexpr Clock::duration kSlow = std::chrono::microseconds(50),
                                   kMostCredit = std::chrono::milliseconds(300);
  Clock::duration credit_ = kMostCredit;
  Clock::time_point updated_;
};

}  // namespace clsan
