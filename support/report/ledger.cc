#include "support/report/ledger.h"

#include <fmt/format.h>

#include <span>

#include "common/text.h"

namespace clsan {

Counts Ledger::Account::Read() {
  Counts copy;
  for (const auto& [name, counter] : kCounters) copy.*counter = std::atomic_ref(counts.*counter).load();
  return copy;
}

Ledger::Account& Ledger::Open() {
  const uint32_t index = account_count_++;
  return index < kRoom ? accounts_[index] : *new Account{};
}

std::atomic<uint64_t>& Ledger::AddGap(const Account& account, std::string_view reason, const Gap& gap,
                                      std::string_view kernel) {
  const uintptr_t owner =
      (reinterpret_cast<uintptr_t>(&account) - reinterpret_cast<uintptr_t>(accounts_)) / sizeof account;
  const uint32_t index = owner < kRoom ? line_count_++ : kRoom;
  if (index >= kRoom) return *new std::atomic<uint64_t>;
  Line& line = lines_[index];
  fmt::format_to_n(line.text, sizeof line.text - 1, "{1}{0}{2:.200}{0}{3:.500}{0}{4}", '\0', gap.unit, kernel,
                   reason, gap.remedy);
  line.account = owner + 1;
  return line.count;
}

RunSummary Ledger::SumOfOpenAccounts() {
  RunSummary sum;
  uint64_t in_flight = 0;
  for (Account& account : std::span(accounts_, std::min<uint32_t>(account_count_, kRoom))) {
    if (account.is_closed) continue;
    sum.Add({account.Read()});
    in_flight += account.launches_in_flight;
  }
  for (const Line& line : std::span(lines_, std::min<uint32_t>(line_count_, kRoom))) {
    const uint32_t owner = line.account - 1;
    if (owner >= kRoom || accounts_[owner].is_closed) continue;
    const auto fields = Split({line.text, sizeof line.text}, '\0');
    if (fields.size() < 4) continue;
    Gap gap{line.count, std::string(fields[0]), std::string(fields[3])};
    if (!fields[1].empty()) gap.kernels.emplace(fields[1]);
    sum.Add({{}, {{std::string(fields[2]), gap}}});
  }
  sum.launches_unchecked += in_flight;
  if (in_flight) {
    sum.gaps
        ["its process had not waited for it when it crashed, was killed, or called exec or _exit; or it is "
         "still "
         "running"] = {in_flight, "launch", "call clFinish before that"};
  }
  if (account_count_ > kRoom || line_count_ > kRoom) {
    sum.gaps
        ["it had over 16384 processes or gaps, so those of processes that did not call exit may be missing"] =
        {1, "run", "split it into several runs"};
  }
  return sum;
}

}  // namespace clsan
