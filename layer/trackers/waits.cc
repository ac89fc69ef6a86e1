// Waits that are stuck behind a user event, reported while they hang.

#include <list>
#include <thread>

#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/trackers/trackers.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

using Clock = std::chrono::steady_clock;

struct Wait {
  const Call* call;  // Only to tell it apart.
  Caller caller;
  std::vector<std::shared_ptr<const Event>> user_events;
  Clock::time_point deadline;
};

struct Watchdog {
  ForkSafeMutex mutex;
  std::list<Wait> waits;
  std::atomic<bool> has_waits = false;
  int running_in = 0;
};

Watchdog& TheWatchdog() {
  static auto& watchdog = *new Watchdog;
  return watchdog;
}

void ReportStuck(const Wait& wait) {
  const auto unset =
      std::ranges::find_if(wait.user_events, [](const auto& event) { return !event->status_set; });
  if (unset == wait.user_events.end()) return;
  Emit({.rule = &kStuckWait,
        .message = fmt::format("this call has waited {} s behind {}, whose status nothing has set",
                               Config().hang_seconds, **unset),
        .api = wait.caller.api,
        .stack = wait.caller.stack,
        .details = History(**unset),
        .hint = "call clSetUserEventStatus before waiting, or from another thread"});
}

// Ends when there is nothing left to watch.
void Watch() {
  Watchdog& watchdog = TheWatchdog();
  for (bool watching = true; watching;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    std::vector<Wait> overdue;
    std::unique_lock lock(watchdog.mutex);
    watchdog.waits.remove_if([&](const Wait& wait) {
      if (wait.deadline > Clock::now()) return false;
      overdue.push_back(wait);
      return true;
    });
    watchdog.has_waits = watching = !watchdog.waits.empty();
    if (!watching) watchdog.running_in = 0;
    lock.unlock();
    for (const Wait& wait : overdue) ReportStuck(wait);
  }
}

void BeginWait(Call& call) {
  if (!call.context || call.context->unset_user_events == 0 || !call.waits()) return;
  Wait wait{&call, call.caller(), GatesAhead(call),
            Clock::now() + std::chrono::seconds(Config().hang_seconds)};
  if (wait.user_events.empty()) return;
  Watchdog& watchdog = TheWatchdog();
  const std::lock_guard lock(watchdog.mutex);
  watchdog.waits.push_back(std::move(wait));
  watchdog.has_waits = true;
  if (std::exchange(watchdog.running_in, ProcessId()) != ProcessId()) StartBackgroundThread(Watch);
}

void EndWait(Call& call) {
  Watchdog& watchdog = TheWatchdog();
  if (!watchdog.has_waits.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(watchdog.mutex);
  watchdog.waits.remove_if([&](const Wait& wait) { return wait.call == &call; });
}

void ExplainCancellation(Call& call) {
  if (call.status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return;
  if (const char* function =
          call.context ? this_process.unseen_cancellations.Since(call.context->born_at) : nullptr) {
    call.Report(kFollowOn, "it waits for a command that {} may have cancelled", function);
    return;
  }
  for (const auto& gate : GatesAhead(call)) {
    if (!gate->is_cancelled) continue;
    call.Report(kFollowOn, "it waits for {}, which the program cancelled with a negative status", *gate);
    return;
  }
}

}  // namespace

void AddWaitTracking() {
  OnEvery<Phase::kFailure>(AnyFunction, ExplainCancellation);
  const auto may_wait = [](const Signature& signature) {
    return signature.blocking || signature.always_waits;
  };
  OnEvery<Phase::kTrack>(may_wait, BeginWait);
  OnEvery<Phase::kRecord>(may_wait, EndWait);
  OnEvery<Phase::kMishap>(may_wait, EndWait);
}

}  // namespace clsan
