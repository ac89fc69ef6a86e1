#include "support/report/reporter.h"

#include <atomic>
#include <cstring>
#include <tuple>
#include <utility>

#include "support/os/files.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/os/shared_memory.h"
#include "support/report/ledger.h"
#include "support/report/suppressions.h"

namespace clsan {
namespace {

using PlaceKey = std::tuple<const Rule*, const Stack*, std::string>;

struct OwnGap {
  Gap gap;
  std::map<std::string, std::atomic<uint64_t>*> in_ledger;  // By kernel.
};

struct Reporter {
  Options options;
  Suppressions suppressions;
  std::string journal;
  bool color = false;
  bool forked = false;
  std::atomic<bool> has_stopped = false;
  std::atomic<bool> has_failed_to_write = false;
  Ledger* ledger = nullptr;
  bool owns_ledger = false;
  Ledger::Account* account = new Ledger::Account{};

  ForkSafeMutex mutex;
  std::map<std::string, OwnGap> gaps;  // By reason.
  std::map<PlaceKey, bool> seen;       // Whether it is suppressed.
  clsan_callback callback = nullptr;
  void* user_data = nullptr;
};

// Never destroyed: calls keep arriving while the process exits.
Reporter& TheReporter() {
  static auto& reporter = *new Reporter;
  return reporter;
}

thread_local const CaptureScope* current_capture = nullptr;

PlaceKey KeyOf(const Finding& finding) {
  if (const auto& place = finding.source) {
    return {finding.rule, nullptr,
            fmt::format("{} {} {}:{}:{} {}", finding.subject, finding.kernel, place->file, place->line,
                        place->column, place->text)};
  }
  return {finding.rule, finding.stack, finding.api + finding.kernel + finding.subject};
}

FindingNames NamesOf(const Finding& finding) {
  FindingNames names;
  const auto add = [&](SuppressionKey key, const std::string& name) {
    if (!name.empty()) names[key].push_back(name);
  };
  add(kByRule, std::string(finding.rule->name));
  add(kByKernel, finding.kernel);
  if (finding.source) add(kByFile, finding.source->file);
  for (const Frame& frame : FramesOf(finding.stack)) {
    add(kByFile, frame.file);
    add(kByFunction, frame.function);
    add(kByLibrary, frame.library);
  }
  return names;
}

void AppendRecord(const std::string& path, const std::string& record) {
  if (path.empty() || AppendToFile(path, record + "\n")) return;
  const int error = errno;
  if (TheReporter().has_failed_to_write.exchange(true)) return;
  WriteToStderr(
      fmt::format("clsan: cannot write {}: {}; findings only go to stderr\n", path, std::strerror(error)));
}

// Returns whether the finding is to be shown.
bool CountFinding(const Finding& finding) {
  Reporter& reporter = TheReporter();
  const Severity severity = finding.rule->severity;
  const PlaceKey key = KeyOf(finding);
  std::unique_lock lock(reporter.mutex);
  if (const auto seen = reporter.seen.find(key); seen != reporter.seen.end()) {
    if (!seen->second && severity != Severity::kNote) Increment(reporter.account->counts.repeats);
    return false;
  }
  const bool hidden = severity == Severity::kNote && !reporter.options.notes;
  lock.unlock();
  const bool suppressed =
      !hidden && !reporter.suppressions.empty() && reporter.suppressions.Match(NamesOf(finding));
  lock.lock();
  if (!reporter.seen.emplace(key, suppressed).second) return false;
  Counts& counts = reporter.account->counts;
  uint64_t* const counters[] = {&counts.errors, &counts.warnings, &counts.notes};
  Increment(suppressed ? counts.suppressed : *counters[std::to_underlying(severity)]);
  return !suppressed && !hidden;
}

void RestartInChild() {
  Reporter& reporter = TheReporter();
  reporter.forked = true;
  reporter.owns_ledger = false;
  reporter.account = &reporter.ledger->Open();
  reporter.gaps.clear();
}

// The launcher's, or else one for this process and those that it forks.
void JoinLedger(Reporter& reporter) {
  void* memory = MapSharedMemory(Environment(kLedgerVariable), sizeof(Ledger));
  reporter.owns_ledger = !memory;
  if (!memory) memory = MapInheritedMemory(sizeof(Ledger));
  reporter.ledger = static_cast<Ledger*>(memory ? memory : std::calloc(1, sizeof(Ledger)));
  reporter.account = &reporter.ledger->Open();
}

RunSummary CloseAccount(Reporter& reporter) {
  const std::lock_guard lock(reporter.mutex);
  RunSummary summary{reporter.account->Read()};
  for (const auto& [reason, own] : reporter.gaps) summary.gaps[reason] = own.gap;
  reporter.account->is_closed = true;
  if (reporter.owns_ledger) summary.Add(reporter.ledger->SumOfOpenAccounts());
  return summary;
}

}  // namespace

void StartReporting() {
  Reporter& reporter = TheReporter();
  std::vector<std::string> complaints = ParseOptions(Environment("CLSAN_OPTIONS"), reporter.options);
  for (std::string& complaint : complaints) complaint.insert(0, "CLSAN_OPTIONS: ");
  if (!reporter.options.suppressions.empty()) {
    for (auto& complaint : reporter.suppressions.Load(reporter.options.suppressions))
      complaints.push_back(complaint);
  }
  reporter.color = UsesColor(reporter.options);
  reporter.journal = Environment(kJournalVariable);
  JoinLedger(reporter);
  AppendRecord(reporter.journal, R"({"started":true})");
  InEachForkedChild(RestartInChild);
  for (const std::string& complaint : complaints) {
    Emit(
        {.rule = &kBadConfiguration, .message = complaint, .subject = complaint, .result = "it was ignored"});
  }
}

int FinishReporting(int exit_status) {
  Reporter& reporter = TheReporter();
  const RunSummary summary = CloseAccount(reporter);
  if (reporter.forked && summary.empty()) return exit_status;
  const std::string record = summary.ToJson();
  AppendRecord(reporter.options.json, record);
  const bool launcher_sums_up = !reporter.journal.empty() && AppendToFile(reporter.journal, record + "\n");
  if (!launcher_sums_up) WriteToStderr(summary.ToText());
  const bool fails = exit_status == 0 && summary.Fails(reporter.options);
  return fails ? reporter.options.exitcode : exit_status;
}

const Options& Config() { return TheReporter().options; }

void Emit(const Finding& finding) {
  if (const auto capture = CaptureScope::Current()) {
    const std::lock_guard lock(capture->mutex);
    capture->findings.push_back(finding);
    return;
  }
  if (!CountFinding(finding)) return;
  Reporter& reporter = TheReporter();
  WriteToStderr(ToText(finding, reporter.color));
  const std::string record = ToJson(finding);
  AppendRecord(reporter.options.json, record);
  AppendRecord(reporter.journal, record);

  std::unique_lock lock(reporter.mutex);
  const auto [callback, user_data] = std::pair(reporter.callback, reporter.user_data);
  lock.unlock();
  if (callback) {
    const clsan_finding shown = {finding.rule->name.data(), Name(finding.rule->severity),
                                 finding.message.c_str(),   finding.api.c_str(),
                                 finding.kernel.c_str(),    record.c_str()};
    callback(&shown, user_data);
  }
  const bool serious = finding.rule->severity != Severity::kNote;
  if (serious && reporter.options.debug_break && !reporter.has_stopped.exchange(true)) BreakIntoDebugger();
}

void SetCallback(clsan_callback callback, void* user_data) {
  Reporter& reporter = TheReporter();
  const std::lock_guard lock(reporter.mutex);
  reporter.callback = callback;
  reporter.user_data = user_data;
}

void ForgetRepeats() {
  const std::lock_guard lock(TheReporter().mutex);
  TheReporter().seen.clear();
}

void CountLaunch(bool proved) {
  if (current_capture) return;
  Counts& counts = TheReporter().account->counts;
  Increment(counts.launches);
  if (proved) Increment(counts.launches_proved);
}

void CountUncheckedLaunch(const Unchecked& why, const std::string& kernel) {
  CountGap(why, "launch", kernel);
  if (!current_capture) Increment(TheReporter().account->counts.launches_unchecked);
}

void CountLaunchesInFlight(int64_t change) {
  TheReporter().account->launches_in_flight.fetch_add(change, std::memory_order_relaxed);
}

void CountAudit() {
  if (!current_capture) Increment(TheReporter().account->counts.launches_audited);
}

void CountGap(const Unchecked& why, std::string_view unit, const std::string& kernel) {
  if (const auto capture = CaptureScope::Current()) {
    const std::lock_guard lock(capture->mutex);
    capture->gaps.push_back(why.reason);
    return;
  }
  Reporter& reporter = TheReporter();
  const std::lock_guard lock(reporter.mutex);
  auto& [gap, in_ledger] = reporter.gaps[why.reason];
  if (gap.count++ == 0) {
    gap.unit = unit;
    gap.remedy = why.remedy;
  }
  std::atomic<uint64_t>*& count = in_ledger[kernel];
  if (!count && !kernel.empty()) gap.kernels.insert(kernel);
  if (!count && reporter.ledger) count = &reporter.ledger->AddGap(*reporter.account, why.reason, gap, kernel);
  if (count) ++*count;
}

CaptureScope::CaptureScope(std::shared_ptr<Capture> capture)
    : capture_(std::move(capture)), outer_(current_capture) {
  current_capture = capture_ ? this : nullptr;
}

CaptureScope::~CaptureScope() { current_capture = outer_; }

std::shared_ptr<Capture> CaptureScope::Current() {
  return current_capture ? current_capture->capture_ : nullptr;
}

}  // namespace clsan
