#include "layer/kernel/pending_launches.h"

#include <pthread.h>
#include <unistd.h>

#include <bit>
#include <deque>
#include <list>
#include <thread>

#include "layer/kernel/fault_log.h"
#include "layer/os/process.h"

namespace clsan {
namespace {

struct Pending {
  ForkSafeMutex mutex;
  // Launches of one lane complete in order, so only the first of each needs a look.
  std::map<const Lane*, std::deque<std::unique_ptr<PendingLaunch>>> by_lane;
  std::atomic<size_t> count = 0;
  // Launches that some thread has taken, but not reported on yet.
  std::list<Position> in_hand;
};

Pending& ThePending() {
  static auto& pending = *new Pending;
  return pending;
}

thread_local bool harvesting = false;

// Returns whether anything was written to the log.
bool ReportOn(const PendingLaunch& pending, const LogHeader& header) {
  if (!header.records && !header.flags) return false;
  const CaptureScope scope(pending.capture);
  for (Finding& finding : ReadFaultLog(pending.slot.host, *pending.launch, *pending.checks)) {
    finding.api = pending.command->origin.api;
    finding.stack = pending.command->origin.stack;
    Emit(finding);
  }
  if ((header.flags & kLogLetThrough) && pending.launch->info->blind_spot.empty()) {
    CountUncheckedLaunch({"it followed a pointer from memory to SVM or to an unnamed object, and those "
                          "accesses went unchecked",
                          "pass the memory as an argument too"},
                         pending.launch->kernel_name);
  }
  if (header.flags & kLogShadowOverflow) {
    CountGap(
        {"races and uninitialized local memory beyond what the shadow memory holds, or after 16383 barriers",
         "raise shadow_mb, or launch a smaller range"},
        "launch", pending.launch->kernel_name);
  }
  return true;
}

// Exit handlers run newest first, and a driver that compiles in its own thread adds some as it goes. So ours
// is added again, ever more rarely, as launches end.
void AwaitAheadOfNewerHandlers() {
  static std::atomic<uint64_t> finished = 0;
  if (std::has_single_bit(++finished)) std::atexit(AwaitPendingLaunches);
}

// exit() destroys its own thread's objects before it runs any handler. Other threads must not wait as they
// end.
void AwaitFirstIfMainThreadExits() {
  struct Waiter {
    ~Waiter() {
      if (gettid() == getpid()) AwaitPendingLaunches();
    }
  };
  thread_local const Waiter waiter;
}

void Finish(PendingLaunch& pending) {
  if (cl_event read = pending.log_read.get()) Next().clWaitForEvents(1, &read);
  AwaitAheadOfNewerHandlers();
  LogHeader header{};
  std::memcpy(&header, pending.slot.host.data(), sizeof header);
  pending.pool->Give(pending.slot, ReportOn(pending, header));
  if (pending.audit) ScheduleAudit(std::move(pending.audit), header);
  if (pending.program_event) --pending.program_event->layer_references;
}

// The predicate may call the driver, so the launch is out of the list while it is asked.
template <class Predicate>
void HarvestWhere(const Predicate& is_ready, bool known_complete_only) {
  Pending& all = ThePending();
  if (harvesting) return;
  harvesting = true;
  const std::shared_ptr<void> reset(nullptr, [](void*) { harvesting = false; });
  std::unique_lock lock(all.mutex);
  for (auto lane = all.by_lane.begin(); lane != all.by_lane.end();) {
    if (lane->second.empty()) {
      lane = all.by_lane.erase(lane);
      continue;
    }
    if (known_complete_only && !lane->second.front()->command->position.complete()) {
      ++lane;
      continue;
    }
    const Lane* key = lane->first;
    std::unique_ptr<PendingLaunch> pending = std::move(lane->second.front());
    lane->second.pop_front();
    const auto held = all.in_hand.insert(all.in_hand.end(), pending->command->position);
    lock.unlock();
    if (is_ready(*pending)) {
      Finish(*pending);
      pending.reset();
      --all.count;
      CountLaunchesInFlight(-1);
    }
    lock.lock();
    all.in_hand.erase(held);
    const bool keeps = pending != nullptr;
    if (keeps) all.by_lane[key].push_front(std::move(pending));
    lane = keeps ? all.by_lane.upper_bound(key) : all.by_lane.lower_bound(key);
  }
}

void HarvestDone() {
  HarvestWhere(
      [](const PendingLaunch& pending) {
        return IsDone((pending.log_read ? pending.log_read : pending.done).get());
      },
      false);
}

// Whether another thread is still to report on a launch that this one knows to be complete.
bool OwesReport() {
  Pending& all = ThePending();
  const std::lock_guard lock(all.mutex);
  return std::ranges::any_of(all.in_hand, &Position::complete);
}

void ForgetInChild() {
  Pending& all = ThePending();
  // They are the parent's to release.
  new (&all.by_lane) decltype(all.by_lane);
  all.in_hand.clear();
  all.count = 0;
}

}  // namespace

void AddPendingLaunch(PendingLaunch pending) {
  // Registered this late, it runs before the driver's own handlers take the driver apart.
  static const bool registered =
      std::atexit(AwaitPendingLaunches) == 0 && pthread_atfork(nullptr, nullptr, ForgetInChild) == 0;
  static_cast<void>(registered);
  AwaitFirstIfMainThreadExits();
  CountLaunchesInFlight(1);
  Pending& all = ThePending();
  const Lane* lane = pending.command->position.lane.get();
  {
    const std::lock_guard lock(all.mutex);
    all.by_lane[lane].push_back(std::make_unique<PendingLaunch>(std::move(pending)));
  }
  // Keeps the list short in a program that never waits.
  if (++all.count % 32 == 0) HarvestDone();
}

void HarvestLaunches(bool may_block) {
  if (ThePending().count.load(std::memory_order_acquire) == 0) return;
  // The order of commands may be a guess on a crowded out-of-order queue, so nothing may rely on it to end.
  const auto is_ready = [&](const PendingLaunch& pending) {
    if (!pending.log_read) return IsDone(pending.done.get());
    // Waiting for the read also makes up for our flush, after which rusticl 22.3's clFinish returns at once.
    if (!may_block) return IsDone(pending.log_read.get());
    return !pending.command->UnsetUserEvent() || IsDone(pending.done.get());
  };
  HarvestWhere(is_ready, true);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (may_block && !harvesting && ThePending().count > 0 && OwesReport() &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    HarvestWhere(is_ready, true);
  }
}

void AwaitPendingLaunches() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  const auto can_finish = [] {
    const std::lock_guard lock(ThePending().mutex);
    return !ThePending().in_hand.empty() || std::ranges::any_of(ThePending().by_lane, [](const auto& lane) {
      return !lane.second.empty() && !lane.second.front()->command->UnsetUserEvent();
    });
  };
  for (HarvestDone(); can_finish() && std::chrono::steady_clock::now() < deadline; HarvestDone()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void ReportAbandonedLaunches() {
  ReportAbandonedAudits();
  std::unique_lock lock(ThePending().mutex);
  // Never destroyed, since that would call the driver.
  static auto& abandoned = *new auto(std::exchange(ThePending().by_lane, {}));
  lock.unlock();
  for (const auto& [lane, launches] : abandoned) {
    for (const auto& pending : launches) {
      CountUncheckedLaunch({"it had not finished when the program ended", "call clFinish before the end"},
                           pending->launch->kernel_name);
    }
  }
}

}  // namespace clsan
