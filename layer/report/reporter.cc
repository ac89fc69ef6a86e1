#include "layer/report/reporter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <tuple>

#include "layer/os/files.h"
#include "layer/os/process.h"
#include "layer/report/summary.h"
#include "layer/report/suppressions.h"

namespace clsan {
namespace {

using PlaceKey = std::tuple<const Rule*, const Stack*, std::string>;

struct Reporter {
  Options options;
  Suppressions suppressions;
  std::string journal;
  bool color = false;
  bool forked = false;
  std::atomic<bool> has_stopped = false;
  std::atomic<bool> has_failed_to_write = false;
  std::atomic<uint64_t> launches = 0, proved = 0;

  ForkSafeMutex mutex;
  Summary summary;
  std::map<PlaceKey, bool> seen;  // Whether it is suppressed.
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
    if (!seen->second && severity != Severity::kNote) ++reporter.summary.repeats;
    return false;
  }
  const bool hidden = severity == Severity::kNote && !reporter.options.notes;
  lock.unlock();
  const bool suppressed =
      !hidden && !reporter.suppressions.empty() && reporter.suppressions.Match(NamesOf(finding));
  lock.lock();
  if (!reporter.seen.emplace(key, suppressed).second) return false;
  Summary& summary = reporter.summary;
  uint64_t* const counters[] = {&summary.errors, &summary.warnings, &summary.notes};
  ++*(suppressed ? &summary.suppressed : counters[static_cast<int>(severity)]);
  return !suppressed && !hidden;
}

void RestartInChild() {
  Reporter& reporter = TheReporter();
  reporter.forked = true;
  reporter.summary = {};
  reporter.launches = reporter.proved = 0;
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
  AppendRecord(reporter.journal, fmt::format(R"({{"started":{}}})", getpid()));
  pthread_atfork(nullptr, nullptr, RestartInChild);
  for (const std::string& complaint : complaints) {
    Emit(
        {.rule = &kBadConfiguration, .message = complaint, .subject = complaint, .result = "it was ignored"});
  }
}

int FinishReporting(int exit_status) {
  Reporter& reporter = TheReporter();
  std::unique_lock lock(reporter.mutex);
  Summary summary = reporter.summary;
  lock.unlock();
  summary.launches = reporter.launches;
  summary.launches_proved = reporter.proved;
  if (reporter.forked && summary.launches + summary.errors + summary.warnings == 0) return exit_status;
  const std::string record = summary.ToJson();
  AppendRecord(reporter.options.json, record);
  const bool launcher_sums_up =
      !reporter.journal.empty() &&
      AppendToFile(reporter.journal, fmt::format("{}\n{{\"ended\":{}}}\n", record, getpid()));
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
  if (serious && reporter.options.debug_break && !reporter.has_stopped.exchange(true)) std::raise(SIGTRAP);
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
  TheReporter().launches.fetch_add(1, std::memory_order_relaxed);
  if (proved) TheReporter().proved.fetch_add(1, std::memory_order_relaxed);
}

void CountUncheckedLaunch(const Unchecked& why, const std::string& kernel) {
  CountGap(why, "launch", kernel);
  const std::lock_guard lock(TheReporter().mutex);
  if (!current_capture) ++TheReporter().summary.launches_unchecked;
}

void CountAudit() {
  const std::lock_guard lock(TheReporter().mutex);
  if (!current_capture) ++TheReporter().summary.launches_audited;
}

void CountGap(const Unchecked& why, std::string_view unit, const std::string& kernel) {
  if (const auto capture = CaptureScope::Current()) {
    const std::lock_guard lock(capture->mutex);
    capture->gaps.push_back(why.reason);
    return;
  }
  const std::lock_guard lock(TheReporter().mutex);
  Gap& gap = TheReporter().summary.gaps[why.reason];
  if (gap.count++ == 0) {
    gap.unit = unit;
    gap.remedy = why.remedy;
  }
  if (!kernel.empty()) gap.kernels.insert(kernel);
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
