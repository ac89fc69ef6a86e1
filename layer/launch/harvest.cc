#include "layer/launch/harvest.h"

#include <absl/cleanup/cleanup.h>

#include <bit>
#include <deque>
#include <ranges>
#include <set>
#include <thread>

#include "layer/state/writable.h"
#include "support/os/process.h"
#include "support/os/self.h"

namespace clsan {
namespace {

using Clock = std::chrono::steady_clock;

// They complete in order, so only the first needs a look.
struct LaunchesOfLane {
  std::deque<std::unique_ptr<PendingLaunch>> launches;
  std::optional<Position> in_hand;  // Of the first, while a thread has taken it out.
};

struct Pending {
  ForkSafeMutex mutex;
  std::map<const Lane*, LaunchesOfLane> by_lane;
  std::atomic<size_t> count = 0;
  size_t added_since_sweep = 0;
  std::vector<std::weak_ptr<LogPool>> orphans;  // A thread harvests for as long as there are any.
  std::timed_mutex in_background;
  std::atomic<bool> is_exiting = false;
};

Pending& ThePending() {
  static auto& pending = *new Pending;
  return pending;
}

thread_local bool harvesting = false;

void SettleBeforeExit();

// Exit handlers run newest first, and a driver that compiles in its own thread adds some as it goes. So ours
// is added again, ever more rarely, as launches end.
void AwaitAheadOfNewerHandlers() {
  static std::atomic<uint64_t> finished = 0;
  if (std::has_single_bit(++finished)) std::atexit(SettleBeforeExit);
}

// exit() destroys its own thread's objects before it runs any handler. Other threads must not wait as they
// end.
void AwaitFirstIfMainThreadExits() {
  struct Waiter {
    ~Waiter() {
      if (IsMainThread()) SettleBeforeExit();
    }
  };
  thread_local const Waiter waiter;
}

std::optional<Unchecked> FailureOf(const PendingLaunch& pending) {
  if (StatusOf(pending.done.get()) < 0)
    return Unchecked{"it failed or was cancelled", "let it run to its end"};
  if (!pending.log->slot.needs_read || (pending.log_read && StatusOf(pending.log_read.get()) == CL_COMPLETE))
    return std::nullopt;
  return Unchecked{"the driver could not read back the log of its faults",
                   "run again with more free memory on the device"};
}

void Finish(PendingLaunch& pending) {
  if (cl_event read = pending.log_read.get(); read && !IsDone(read)) Next().clWaitForEvents(1, &read);
  AwaitAheadOfNewerHandlers();
  if (const auto failure = FailureOf(pending)) {
    pending.log->CountFailure(*failure);
  } else if (pending.audit) {
    ScheduleAudit(std::move(pending.audit), pending.log->header());
  }
  pending.log.reset();
  if (pending.program_event) --Writable(*pending.program_event).layer_references;
}

// The predicate may call the driver, so the launch is out of the list while it is asked, and no other thread
// touches its lane. Returns whether another thread holds a launch that the program knows to be complete.
template <class Predicate>
bool HarvestWhere(const Predicate& is_ready, bool known_complete_only) {
  Pending& all = ThePending();
  if (harvesting) return false;
  harvesting = true;
  const absl::Cleanup reset = [] { harvesting = false; };
  bool is_owed = false;
  std::unique_lock lock(all.mutex);
  for (auto lane = all.by_lane.begin(); lane != all.by_lane.end();) {
    auto& [launches, in_hand] = lane->second;
    if (in_hand) {
      is_owed |= in_hand->complete();
      ++lane;
    } else if (launches.empty()) {
      lane = all.by_lane.erase(lane);
    } else if (known_complete_only && !launches.front()->command->position.complete()) {
      ++lane;
    } else {
      std::unique_ptr<PendingLaunch> pending = std::move(launches.front());
      launches.pop_front();
      in_hand = pending->command->position;
      lock.unlock();
      if (is_ready(*pending)) {
        Finish(*pending);
        pending.reset();
        --all.count;
      }
      lock.lock();
      in_hand.reset();
      if (!pending) continue;
      launches.push_front(std::move(pending));
      ++lane;
    }
  }
  return is_owed;
}

void HarvestDone() {
  HarvestWhere(
      [](const PendingLaunch& pending) {
        return IsDone((pending.log_read ? pending.log_read : pending.done).get());
      },
      false);
}

void AwaitUntil(Clock::time_point deadline) {
  const auto can_finish = [] {
    const std::lock_guard lock(ThePending().mutex);
    return std::ranges::any_of(ThePending().by_lane | std::views::values, [](const LaunchesOfLane& lane) {
      return lane.in_hand || (!lane.launches.empty() && !lane.launches.front()->command->UnsetUserEvent());
    });
  };
  for (HarvestDone(); can_finish() && Clock::now() < deadline; HarvestDone())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// Without clsan, exit would not wait at all. All the calls share one moment's grace.
void SettleBeforeExit() {
  static const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(250);
  ThePending().is_exiting = true;
  // The background thread must have left the driver before that is taken apart.
  const std::unique_lock lock(ThePending().in_background,
                              std::chrono::system_clock::now() + std::chrono::seconds(1));
  AwaitUntil(deadline);
}

void HarvestOrphans() {
  Pending& all = ThePending();
  for (std::chrono::milliseconds pause(1);; pause = std::min(pause * 2, std::chrono::milliseconds(50))) {
    std::this_thread::sleep_for(pause);
    const std::lock_guard at_work(all.in_background);
    if (all.is_exiting) return;
    HarvestDone();
    const std::lock_guard lock(all.mutex);
    std::erase_if(all.orphans, [](const auto& logs) { return logs.expired(); });
    if (all.orphans.empty()) return;
  }
}

void ForgetInChild() {
  Pending& all = ThePending();
  // They are the parent's to release.
  new (&all.by_lane) decltype(all.by_lane);
  new (&all.in_background) std::timed_mutex;
  all.orphans.clear();
  all.count = 0;
}

}  // namespace

void AddPendingLaunch(PendingLaunch pending) {
  // Registered this late, it runs before the driver's own handlers take the driver apart.
  static std::once_flag once;
  std::call_once(once, [] {
    std::atexit(SettleBeforeExit);
    InEachForkedChild(ForgetInChild);
  });
  AwaitFirstIfMainThreadExits();
  Pending& all = ThePending();
  const Lane* lane = pending.command->position.lane.get();
  std::unique_lock lock(all.mutex);
  all.by_lane[lane].launches.push_back(std::make_unique<PendingLaunch>(std::move(pending)));
  ++all.count;
  // Keeps the list short in a program that never waits. A sweep looks at each lane.
  if (++all.added_since_sweep < std::max<size_t>(32, all.by_lane.size() / 2)) return;
  all.added_since_sweep = 0;
  lock.unlock();
  HarvestDone();
}

void HarvestInBackground(const std::shared_ptr<LogPool>& logs) noexcept try {
  Pending& all = ThePending();
  std::unique_lock lock(all.mutex);
  all.orphans.push_back(logs);
  const bool is_first = all.orphans.size() == 1 && !all.is_exiting;
  lock.unlock();
  if (is_first) StartBackgroundThread(HarvestOrphans);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they are still harvested at the next wait.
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
  const auto deadline = Clock::now() + std::chrono::seconds(2);
  while (HarvestWhere(is_ready, true) && may_block && Clock::now() < deadline) std::this_thread::yield();
}

void AwaitPendingLaunches() { AwaitUntil(Clock::now() + std::chrono::seconds(5)); }

void ReportAbandonedLaunches() {
  ReportAbandonedAudits();
  // Never destroyed, since that would call the driver.
  static auto& abandoned = *new std::vector<std::unique_ptr<PendingLaunch>>;
  std::unique_lock lock(ThePending().mutex);
  for (auto& [lane, own] : ThePending().by_lane) {
    std::ranges::move(own.launches, std::back_inserter(abandoned));
    own.launches.clear();
  }
  lock.unlock();
  std::set<LaunchLog*> logs;
  for (const auto& pending : abandoned) logs.insert(pending->log.get());
  for (LaunchLog* log : logs) {
    for (size_t i = 0; i < log->writers(); ++i)
      log->CountFailure({"it had not finished when the program ended", "call clFinish before the end"});
  }
}

}  // namespace clsan
