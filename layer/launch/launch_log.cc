#include "layer/launch/launch_log.h"

#include "layer/launch/fault_log.h"

namespace clsan {

LaunchLog::~LaunchLog() {
  const LogHeader written = header();
  const bool has_news = written.records || written.flags;
  try {
    if (has_news) Report();
  } catch (const std::exception& error) {
    CountFailure({fmt::format("clsan failed to read its log: {}", error.what()),
                  "please report this as a bug in clsan"});
  }
  pool->Give(slot, has_news || has_failed_ || (slot.dirty && writers_ == 0));
  CountLaunchesInFlight(-static_cast<int64_t>(writers_));
}

void LaunchLog::AddWriter() {
  ++writers_;
  CountLaunchesInFlight(1);
}

void LaunchLog::CountFailure(const Unchecked& why) {
  has_failed_ = true;
  const CaptureScope scope(subject.capture);
  CountUncheckedLaunch(why, subject.launch->kernel_name);
}

LogHeader LaunchLog::header() const {
  LogHeader header{};
  std::memcpy(&header, slot.host.data(), sizeof header);
  return header;
}

void LaunchLog::Report() const {
  const Launch& launch = *subject.launch;
  const CaptureScope scope(subject.capture);
  for (Finding& finding : ReadFaultLog(slot.host, launch, *subject.checks)) {
    finding.api = subject.api;
    finding.stack = subject.stack;
    if (writers_ > 1)
      finding.Add({"counts", fmt::format("are sums over {} equal launches that waited in the queue together",
                                         writers())});
    Emit(finding);
  }
  const uint32_t flags = header().flags;
  for (size_t i = 0; i < writers_; ++i) {
    if ((flags & kLogLetThrough) && launch.info->blind_spot.empty()) {
      CountUncheckedLaunch({"it followed a pointer from memory to SVM or to an unnamed object, and those "
                            "accesses went unchecked",
                            "pass the memory as an argument too"},
                           launch.kernel_name);
    }
    if (flags & kLogShadowOverflow) {
      CountGap({"races and uninitialized local memory beyond what the shadow memory holds, or after 16383 "
                "barriers",
                "raise shadow_mb, or launch a smaller range"},
               "launch", launch.kernel_name);
    }
  }
}

std::shared_ptr<LaunchLog> QueueLogs::For(LaunchLog::Subject subject, bool may_share) {
  // Sharing delays a finding, so it waits for a backlog.
  constexpr size_t kBacklogBytes = 4 << 20, kMostWriters = 256;
  may_share &= pool->bytes_in_use() > kBacklogBytes;
  std::weak_ptr<LaunchLog>& latest = latest_[Scatter(subject.launch.get(), 6)];
  std::unique_lock lock(mutex_, std::defer_lock);
  if (may_share) {
    lock.lock();
    const auto log = latest.lock();
    lock.unlock();
    if (log && log->subject == subject && log->writers() > 0 && log->writers() < kMostWriters) return log;
  }
  const auto slot = pool->Take(subject.checks->layout().bytes());
  if (!slot) return nullptr;
  auto log = std::make_shared<LaunchLog>(std::move(subject), pool, *slot);
  if (may_share) {
    lock.lock();
    latest = log;
  }
  return log;
}

}  // namespace clsan
