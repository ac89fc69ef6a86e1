#include "layer/launch/capture/audit.h"

#include "layer/hook/hook.h"
#include "layer/launch/capture/trial.h"
#include "support/os/process.h"
#include "support/os/self.h"

namespace clsan {
namespace {

using AuditList = std::deque<std::unique_ptr<Audit>>;

struct Audits {
  ForkSafeMutex mutex;
  AuditList scheduled;
  // Some drivers answer no question about a program that has been released, even while its kernels live.
  std::map<std::weak_ptr<const Program>, std::string, std::owner_less<>> build_options;
  std::atomic<size_t> copied_bytes = 0;
};

Audits& TheAudits() {
  static auto& audits = *new Audits;
  return audits;
}

bool MayRunOnCopies() { return Config().audit || Config().nan || Config().checks == Checks::kAll; }

// Until the result is dropped. A trial takes as much again.
std::shared_ptr<void> ReserveRoom(size_t bytes, const DeviceInfo& device) {
  const size_t in_use = TheAudits().copied_bytes += bytes;
  std::shared_ptr<void> room(nullptr, [bytes](void*) { TheAudits().copied_bytes -= bytes; });
  if (in_use <= device.global_memory / 4) return room;
  throw CopyFailure(
      {"the copies for it and for earlier launches would take over a quarter of the device's memory",
       "use smaller buffers, or call clFinish more often"});
}

// One of our own, since the program's gets other arguments.
Owned<cl_kernel> KernelLike(const Kernel& kernel) {
  cl_int status = CL_SUCCESS;
  const bool clones = kernel.program->released() && kernel.platform->version >= 21;
  Owned<cl_kernel> made(clones ? Next().clCloneKernel(kernel.cl(), &status)
                               : Next().clCreateKernel(kernel.program->cl(), kernel.name.c_str(), &status));
  RequireCopied(status);
  return made;
}

ProgramText TextOf(const std::shared_ptr<const Program>& program) {
  ProgramText text;
  {
    const std::lock_guard lock(program->mutex);
    text.source = program->source;
  }
  const std::lock_guard lock(TheAudits().mutex);
  text.options = TheAudits().build_options[program];
  return text;
}

template <class Predicate>
AuditList TakeScheduled(const Predicate& is_wanted) {
  AuditList taken;
  const std::lock_guard lock(TheAudits().mutex);
  for (auto& audit : TheAudits().scheduled) {
    if (is_wanted(*audit)) taken.push_back(std::move(audit));
  }
  std::erase(TheAudits().scheduled, nullptr);
  return taken;
}

void CountNotRun(const Audit& audit, const Unchecked& why) {
  (audit.read_log ? CountValuesUnchecked : CountUnaudited)(why, audit.snapshot.launch().kernel_name);
}

void CountNeverRun(const AuditList& audits) {
  for (const auto& audit : audits) {
    CountNotRun(*audit,
                {"audits run while the program waits, and it did not wait again", "call clFinish after it"});
  }
}

}  // namespace

std::unique_ptr<Audit> Audit::Begin(std::shared_ptr<AuditBench> bench, const Queue& queue,
                                    const Kernel& original, const std::shared_ptr<const Launch>& launch,
                                    std::span<const cl_event> wait_list) {
  if (const auto obstacle = AuditObstacle(*launch)) throw CopyFailure(*obstacle);
  RequireCopied(bench->queue() ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
  MemoryLayout layout(*launch, *queue.context);
  const std::shared_ptr<const Program> program = Share(*original.program);
  return std::make_unique<Audit>(Audit{.bench = std::move(bench),
                                       .room = ReserveRoom(layout.bytes(), queue.device->info()),
                                       .program = program,
                                       .build = program->BuildFor(launch->device),
                                       .text = TextOf(program),
                                       .original = KernelLike(original),
                                       .snapshot = Snapshot(launch, std::move(layout), queue, wait_list),
                                       .capture = CaptureScope::Current()});
}

void ScheduleAudit(std::unique_ptr<Audit> audit, const LogHeader& log) {
  const CaptureScope scope(audit->capture);
  const std::string& kernel = audit->snapshot.launch().kernel_name;
  if (log.records)
    return CountUnaudited({"it had a fault, from which its original is not safe", "fix the fault"}, kernel);
  if (log.flags & kLogLetThrough) return CountUnaudited(FollowsPointers(), kernel);
  const std::lock_guard lock(TheAudits().mutex);
  TheAudits().scheduled.push_back(std::move(audit));
}

void ScheduleValueChecks(std::unique_ptr<Audit> audit) {
  const std::lock_guard lock(TheAudits().mutex);
  TheAudits().scheduled.push_back(std::move(audit));
}

void CountValuesUnchecked(const Unchecked& why, const std::string& kernel) {
  CountGap({"its arithmetic and private values, which under fast math are checked on copies: " + why.reason,
            why.remedy},
           "launch", kernel);
}

void RunAudits(const Call& call) {
  // A query or a callback may be on a thread of the driver, which the audit's commands need.
  if (!MayRunOnCopies() || !call.waits()) return;
  for (auto& audit : TakeScheduled([](const Audit&) { return true; })) {
    if (cl_event taken = audit->snapshot.taken(); audit->read_log && taken && !IsDone(taken)) {
      ScheduleValueChecks(std::move(audit));
      continue;
    }
    const CaptureScope scope(audit->capture);
    try {
      audit->read_log ? audit->read_log(*audit, RunTwinOnCopies(*audit)) : RunTrial(*audit);
    } catch (const CopyFailure& failure) {
      CountNotRun(*audit, {failure.what(), failure.remedy});
    } catch (const std::bad_alloc&) {
      CountNotRun(*audit, {"the host had no room for its results", "use smaller buffers"});
    }
    audit.reset();
  }
}

void ReportAbandonedAudits() {
  // Never destroyed, since that would call the driver.
  static const auto& abandoned = *new AuditList(TakeScheduled([](const Audit&) { return true; }));
  CountNeverRun(abandoned);
}

void CountUnaudited(const Unchecked& why, const std::string& kernel) { CountGap(why, "audit", kernel); }

void AddAuditRecords() {
  if (!MayRunOnCopies()) return;
  // They are the parent's to run.
  InEachForkedChild([] { new (&TheAudits().scheduled) AuditList; });
  On<Phase::kCommit, &Api::clBuildProgram, &Api::clCompileProgram>(
      [](Call& call, cl_program handle, auto, auto, const char* options, auto...) {
        const std::shared_ptr<const Program> program = Share(call.Get<Program>(handle));
        // A kernel of ours would make the driver refuse the build.
        CountNeverRun(TakeScheduled([&](const Audit& audit) { return audit.program == program; }));
        const std::lock_guard lock(TheAudits().mutex);
        std::erase_if(TheAudits().build_options, [](const auto& entry) { return entry.first.expired(); });
        if (program->kernels == 0) TheAudits().build_options[program] = options ? options : "";
      });
}

}  // namespace clsan
