// audit=1: does a twin compute what its original does?
//
// A launch's inputs are copied just before its twin starts. Once the twin has found no fault, so that the
// original is safe to run, both run on those copies, in turn and at the same addresses. That happens on a
// queue of our own, inside a call in which the program waits anyway. So nothing follows the twin on the
// program's queue, and its event means what it always does.
#pragma once

#include "layer/hook/call.h"
#include "layer/launch/capture/audit_bench.h"
#include "layer/launch/capture/snapshot.h"
#include "layer/programs/twin_program.h"
#include "layer/state/queue.h"

namespace clsan {

// All that an audit needs, whatever the program changes or releases in the meantime.
struct Audit {
  // Enqueues the copying of the launch's inputs, and never waits. Throws a CopyFailure.
  static std::unique_ptr<Audit> Begin(std::shared_ptr<AuditBench> bench, const Queue& queue,
                                      const Kernel& original, const std::shared_ptr<const Launch>& launch,
                                      std::span<const cl_event> wait_list);

  std::shared_ptr<AuditBench> bench;
  std::shared_ptr<void> room;
  std::shared_ptr<const Program> program;
  std::shared_ptr<Build> build;  // Keeps the launch's plan valid.
  ProgramText text;
  Owned<cl_kernel> original;
  Snapshot snapshot;
  std::shared_ptr<Capture> capture;

  // These are set as the launch goes on.
  std::shared_ptr<TwinProgram> twin;
  std::optional<Triple> groups;  // Where the launch names none, and the driver says what the original gets.
  Caller caller;
  // If set, only the twin runs, and this gets its log.
  std::function<void(const Audit&, std::span<const std::byte>)> read_log;
};

// The twin has ended with this log.
void ScheduleAudit(std::unique_ptr<Audit> audit, const LogHeader& log);
// For one that has `read_log`.
void ScheduleValueChecks(std::unique_ptr<Audit> audit);
void CountValuesUnchecked(const Unchecked& why, const std::string& kernel);
// Runs the scheduled audits, if the call is one that waits.
void RunAudits(const Call& call);
// At exit, when the driver can no longer be called.
void ReportAbandonedAudits();
// The launch itself still counts as checked.
void CountUnaudited(const Unchecked& why, const std::string& kernel);

void AddAuditRecords();

}  // namespace clsan
