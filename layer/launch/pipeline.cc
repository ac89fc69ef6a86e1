// The path of a launch: prove, check, enqueue, record, count. Each stage returns what the next needs.
#include "layer/launch/pipeline.h"

#include "layer/checks/launches.h"
#include "layer/hook/hook.h"
#include "layer/launch/enqueue.h"
#include "layer/launch/prove.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

void Check(Call& call, const Usage& usage) {
  const Launch& launch = *usage.launch();
  CheckArgumentsAreAlive(call, launch);
  if (!call.stopped && !launch.passed_checks.load(std::memory_order_relaxed)) {
    if (launch.plan) ReportSourceFindings(call, launch);
    CheckLaunch(call, launch);
  }
  if (!call.stopped) TrackBeforeDriver(call, usage);
}

std::optional<Unchecked> WhyUnchecked(const Launch& launch, const Enqueued& enqueued) {
  if (launch.unchecked) return launch.unchecked;
  if (enqueued.unchecked) return enqueued.unchecked;
  if (launch.info && !launch.info->blind_spot.empty())
    return Unchecked{launch.info->blind_spot + "; its other accesses were checked", "none yet"};
  return launch.partly_unchecked;
}

void CountInSummary(const Launch& launch, const Enqueued& enqueued) {
  const std::optional<Unchecked> unchecked = WhyUnchecked(launch, enqueued);
  CountLaunch(!unchecked && Config().proofs != Proofs::kOff && launch.verdict->unproved.empty());
  if (unchecked) CountUncheckedLaunch(*unchecked, launch.kernel_name);
  if (Config().proofs == Proofs::kVerify && launch.verdict && launch.verdict->broken_invariant) {
    CountGap(
        {fmt::format("its proof, which gave up on a broken invariant: {}", launch.verdict->broken_invariant),
         "please report this as a bug in clsan"},
        "launch", launch.kernel_name);
  }
  for (const Unchecked& skipped : enqueued.skipped) CountGap(skipped, "launch", launch.kernel_name);
  if (launch.info && !launch.unchecked && !launch.info->unfollowed_variable.empty()) {
    CountGap({"uninitialized reads of the private variable " + launch.info->unfollowed_variable,
              "initialize it where it is declared"},
             "launch", launch.kernel_name);
  }
  if (enqueued.unaudited) CountUnaudited(*enqueued.unaudited, launch.kernel_name);
}

void NoteUnwatchedWrites(Call& call, const Launch& launch, const Enqueued& enqueued) {
  if (launch.unseen_setter) Writable(*call.context).unseen.Note(launch.unseen_setter);
  if (Config().checks != Checks::kAll || (enqueued.twin && enqueued.twin->log->subject.checks->checks_all))
    return;
  for (const Touch& touch : launch.touches) {
    if (touch.writes) Writable(*touch.memory).CountAsDefined();
  }
}

void AwaitHarvest(const Call& call, const LaunchRequest& request, PendingLaunch twin, SharedCommand command) {
  twin.command = std::move(command);
  if (const Event* event = request.events.out ? call.Find<Event>(twin.done.get()) : nullptr) {
    twin.program_event = Share(*event);
    ++Writable(*event).layer_references;
  }
  AddPendingLaunch(std::move(twin));
}

// `range` is only called for a call that has passed the checks so far.
cl_int RunLaunch(Call& call, const LaunchRequest& request, absl::FunctionRef<Range()> range) {
  std::optional<Usage> usage;
  call.Attempt([&] {
    if (!call.stopped) {
      Kernel& kernel = Writable(call.Get<Kernel>(request.kernel));
      Check(call, usage.emplace(PrepareLaunch(kernel, *call.queue->device, range())));
    }
    call.Flush();
  });
  if (call.refusal) return call.refusal;
  if (call.stopped || !usage) return EnqueueUnchecked(call, request);

  const Launch& launch = *usage->launch();
  Enqueued enqueued = EnqueueChecked(call, request, usage->launch());
  // Memory whose free is held back may be gone by the next launch.
  Writable(launch).passed_checks.store(
      enqueued.status == CL_SUCCESS && !call.has_findings() && !call.context->MayHoldFreesBack(),
      std::memory_order_relaxed);
  if (enqueued.status != CL_SUCCESS) {
    call.Attempt([&] { ExplainLaunch(call, call.Get<Kernel>(request.kernel), launch, enqueued.status); });
    return enqueued.status;
  }

  SharedCommand command = TrackEnqueued(call, *usage);
  CountInSummary(launch, enqueued);
  NoteUnwatchedWrites(call, launch, enqueued);
  if (enqueued.twin) AwaitHarvest(call, request, std::move(*enqueued.twin), std::move(command));
  return CL_SUCCESS;
}

cl_int LaunchRange(Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                   const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                   const cl_event* wait_list, cl_event* out) {
  const auto enqueue = [&](cl_kernel chosen, const std::optional<Triple>& groups,
                           const LaunchEvents& events) {
    return Hook<&Api::clEnqueueNDRangeKernel>::Forward(call, queue, chosen, dimensions, offset, global,
                                                       groups ? groups->data() : local, events.count,
                                                       events.wait_list, events.out);
  };
  return RunLaunch(call, {queue, kernel, {count, wait_list, out}, enqueue},
                   [&] { return Range::Of(dimensions, offset, global, local); });
}

cl_int LaunchTask(Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint count,
                  const cl_event* wait_list, cl_event* out) {
  const auto enqueue = [&](cl_kernel chosen, const std::optional<Triple>&, const LaunchEvents& events) {
    return Hook<&Api::clEnqueueTask>::Forward(call, queue, chosen, events.count, events.wait_list,
                                              events.out);
  };
  return RunLaunch(call, {queue, kernel, {count, wait_list, out}, enqueue},
                   [] { return Range{.has_local = true}; });
}

}  // namespace

void AddLaunchPipeline() {
  Replace<&Api::clEnqueueNDRangeKernel>(LaunchRange);
  Replace<&Api::clEnqueueTask>(LaunchTask);
  OnEvery<Phase::kCompletion>(AnyFunction, [](Call& call) {
    HarvestLaunches(call.waits());
    RunAudits(call);
  });
}

}  // namespace clsan
