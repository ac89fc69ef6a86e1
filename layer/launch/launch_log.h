// The log of a twin launch, from before its start until its faults are reported.
#pragma once

#include "layer/launch/log_pool.h"
#include "layer/programs/twin_program.h"

namespace clsan {

// Repeats of a launch that pile up in a queue may share one. It reports when the last of them lets go of it.
class LaunchLog {
 public:
  struct Subject {
    std::shared_ptr<const Launch> launch;
    std::shared_ptr<const TwinChecks> checks;
    const char* api;
    const Stack* stack;
    std::shared_ptr<Capture> capture;
    bool operator==(const Subject&) const = default;
  };

  LaunchLog(Subject what, std::shared_ptr<LogPool> from, LogPool::Slot place)
      : subject(std::move(what)), pool(std::move(from)), slot(place) {}
  LaunchLog(const LaunchLog&) = delete;
  LaunchLog& operator=(const LaunchLog&) = delete;
  ~LaunchLog();

  // For each launch that is enqueued with it.
  void AddWriter();
  size_t writers() const { return writers_; }
  // One of them is not checked after all.
  void CountFailure(const Unchecked& why);
  LogHeader header() const;

  const Subject subject;
  const std::shared_ptr<LogPool> pool;
  const LogPool::Slot slot;

 private:
  void Report() const;

  std::atomic<size_t> writers_ = 0;
  std::atomic<bool> has_failed_ = false;
};

// The logs of one queue, which keep its memory bounded however many launches wait in it.
class QueueLogs {
 public:
  explicit QueueLogs(const Queue& queue) : pool(std::make_shared<LogPool>(queue)) {}

  // Null if no memory is to be had.
  std::shared_ptr<LaunchLog> For(LaunchLog::Subject subject, bool may_share);
  bool is_full() const { return pool->bytes_in_use() > kMostBytes; }

  static constexpr size_t kMostBytes = size_t{128} << 20;
  const std::shared_ptr<LogPool> pool;

 private:
  SpinLock mutex_;
  std::array<std::weak_ptr<LaunchLog>, 64> latest_;
};

}  // namespace clsan
