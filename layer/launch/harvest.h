// Twin launches whose logs have not been read yet.
#pragma once

#include "layer/launch/capture/audit.h"
#include "layer/launch/launch_log.h"

namespace clsan {

struct PendingLaunch {
  std::shared_ptr<LaunchLog> log;
  std::shared_ptr<const Command> command;
  std::shared_ptr<const Event> program_event;  // Set if `done` is also the program's.
  Owned<cl_event> done;
  Owned<cl_event> log_read;  // Set where the log must be read back.
  std::unique_ptr<Audit> audit;
};

void AddPendingLaunch(PendingLaunch pending);
// Reports on each launch that the program knows to be complete.
void HarvestLaunches(bool may_block);
// For a queue that was released before its launches ended. The program may never wait again, and each launch
// keeps its context alive.
void HarvestInBackground(const std::shared_ptr<LogPool>& logs) noexcept;
// Waits a few seconds for all launches.
void AwaitPendingLaunches();
// At exit, when the driver can no longer be called.
void ReportAbandonedLaunches();

}  // namespace clsan
