// The running counts of all processes, in memory that they share. A process that exits closes its account and
// reports for itself. The others, which were killed or called _exit or exec, are summed up from here.
#pragma once

#include <atomic>

#include "support/report/summary.h"

namespace clsan {

inline constexpr const char* kLedgerVariable = "CLSAN_LEDGER";

// All zero is an empty one.
class Ledger {
 public:
  struct alignas(64) Account {
    Counts Read();

    Counts counts;  // Only through Increment.
    std::atomic<uint64_t> launches_in_flight;
    std::atomic<bool> is_closed;
  };

  // Where the ledger is full, these are the process's own.
  Account& Open();
  std::atomic<uint64_t>& AddGap(const Account& account, std::string_view reason, const Gap& gap,
                                std::string_view kernel);

  RunSummary SumOfOpenAccounts();

 private:
  struct Line {
    std::atomic<uint64_t> count;
    std::atomic<uint32_t> account;  // Counted from 1, and written last.
    char text[1012];                // Unit, kernel, reason and remedy, each with a terminator.
  };
  static constexpr uint32_t kRoom = 1 << 14;

  std::atomic<uint32_t> account_count_, line_count_;
  Account accounts_[kRoom];
  Line lines_[kRoom];
};

inline void Increment(uint64_t& counter) { std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed); }

}  // namespace clsan
