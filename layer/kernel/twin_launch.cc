// Decides for each launch between the original and the twin, and enqueues the twin.
#include "layer/intercept/hook.h"
#include "layer/intercept/records.h"
#include "layer/kernel/kernel_plan.h"
#include "layer/kernel/pending_launches.h"
#include "layer/kernel/twin_program.h"
#include "layer/report/cl_names.h"

namespace clsan {

// How a launch went, until its command is recorded.
struct LaunchOutcome {
  std::optional<PendingLaunch> pending;
  std::optional<Unchecked> unchecked;
  std::vector<Unchecked> skipped;  // Checks of checks=all.
};

namespace {

struct Events {
  cl_uint count;
  const cl_event* wait_list;
  cl_event* out;
};

std::shared_ptr<LogPool> LogsOf(Queue& queue) {
  const std::lock_guard lock(queue.mutex);
  if (!queue.logs) queue.logs = std::make_shared<LogPool>(queue);
  return queue.logs;
}

// Launches the kernel object that it is given.
using Enqueue = std::function<cl_int(cl_kernel, const Events&)>;

cl_int EnqueueTwin(Call& call, TwinProgram& twin, const Events& events, const Enqueue& enqueue,
                   PendingLaunch& pending, Shadow* shadow) {
  const Launch& launch = *pending.launch;
  cl_command_queue queue = call.queue->cl();
  const LogPool::Slot& slot = pending.slot;
  CellBuffer& cells = pending.pool->cells;
  std::unique_lock cells_lock(cells.mutex, std::defer_lock);
  if (shadow) cells_lock.lock();
  const Owned<cl_event> cells_cleared = shadow ? cells.Clear(*call.queue, *shadow) : nullptr;
  cl_event clearing = nullptr;
  cl_int status = slot.dirty
                      ? Next().clEnqueueWriteBuffer(queue, slot.buffer, CL_FALSE, slot.offset,
                                                    slot.host.size(), slot.host.data(), 0, nullptr, &clearing)
                      : CL_SUCCESS;
  const Owned<cl_event> log_cleared(clearing);
  std::vector<cl_event> wait_list;
  for (cl_event event : {cells_cleared.get(), log_cleared.get()}) {
    if (event) wait_list.push_back(event);
  }
  if (!wait_list.empty())
    wait_list.insert(wait_list.end(), events.wait_list, events.wait_list + events.count);

  auto kernel = twin.Borrow(launch.kernel_name);
  if (!kernel) return CL_OUT_OF_RESOURCES;
  const uint32_t flags =
      (launch.has_foreign_pointers ? kLaunchHasForeignPointers : 0) | (shadow ? shadow->flags : 0);
  cl_event done = nullptr;
  if (status == CL_SUCCESS)
    status = kernel->SetArguments(pending.launch, slot.buffer,
                                  {static_cast<uint32_t>(slot.offset / sizeof(uint32_t)), flags});
  if (status == CL_SUCCESS && shadow) status = kernel->SetShadow(launch, *shadow);
  if (status == CL_SUCCESS) {
    status = enqueue(kernel->handle(), wait_list.empty() ? Events{events.count, events.wait_list, &done}
                                                         : Events{static_cast<cl_uint>(wait_list.size()),
                                                                  wait_list.data(), &done});
  }
  twin.Return(std::move(kernel));
  if (status != CL_SUCCESS) return status;

  pending.done.reset(done);
  if (cells_cleared && !call.queue->in_order()) cells.SetLastUser(done);
  if (events.out) Next().clRetainEvent(*events.out = done);
  if (slot.needs_read) {
    cl_event read = nullptr;
    Next().clEnqueueReadBuffer(queue, slot.buffer, CL_FALSE, slot.offset, slot.host.size(), slot.host.data(),
                               1, &done, &read);
    pending.log_read.reset(read);
    Next().clFlush(queue);
  }
  return CL_SUCCESS;
}

// Returns whether the twin is on its way; if not, sets `obstacle`.
bool TryTwin(Call& call, TwinProgram& twin, const Events& events, const Enqueue& enqueue,
             Unchecked& obstacle) {
  LaunchOutcome& outcome = *call.effects().outcome;
  PendingLaunch pending{.launch = call.effects().launch,
                        .checks = twin.checks(),
                        .pool = LogsOf(*call.queue),
                        .capture = CaptureScope::Current()};
  std::optional<Shadow> shadow;
  if (twin.checks()->deep) shadow = PlanShadow(*pending.launch, twin.checks()->sites);
  const auto slot = pending.pool->Take(twin.checks()->layout().bytes());
  if (slot) pending.slot = *slot;
  const cl_int status = slot ? EnqueueTwin(call, twin, events, enqueue, pending, shadow ? &*shadow : nullptr)
                             : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status == CL_SUCCESS) {
    outcome.pending = std::move(pending);
    if (shadow) outcome.skipped = std::move(shadow->skipped);
    return true;
  }
  if (slot) pending.pool->Give(*slot, slot->dirty);
  obstacle = {fmt::format("its checked form does not fit the device ({})", ConstantName(status)),
              "launch it with smaller work-groups, less local memory or fewer arguments"};
  return false;
}

// Falls back from the deep twin to the plain one. Returns false if the original has to run.
bool TryTwins(Call& call, const Launch& launch, const Events& events, const Enqueue& enqueue) {
  LaunchOutcome& outcome = *call.effects().outcome;
  Unchecked obstacle;
  if (Config().checks == Checks::kAll) {
    const std::vector<uint32_t> sites = DeepSites(launch);
    if (sites.empty() && launch.info->barriers.empty() && !launch.analysis->has_mutable_globals) return false;
    if (const auto deep = launch.plan->DeepTwinFor(sites, obstacle);
        deep && TryTwin(call, *deep, events, enqueue, obstacle))
      return true;
    outcome.skipped = {
        {"races, barrier divergence and uninitialized reads, since " + obstacle.reason, obstacle.remedy}};
    if (launch.verdict->unproved.empty() && !launch.analysis->has_mutable_globals) return false;
  }
  if (const auto twin = launch.plan->TwinFor(*launch.verdict, obstacle);
      twin && TryTwin(call, *twin, events, enqueue, obstacle))
    return true;
  outcome.unchecked = obstacle;
  return false;
}

template <class Forward>
cl_int EnqueueLaunch(Call& call, cl_kernel original, const Events& events, const Forward& enqueue) {
  const Launch* launch = call.stopped ? nullptr : call.effects().launch.get();
  if (!launch || launch->unchecked ||
      (launch->verdict->unproved.empty() && !launch->plan->always_needs_twin()))
    return enqueue(original, events);
  call.effects().outcome = std::make_shared<LaunchOutcome>();
  try {
    if (TryTwins(call, *launch, events, std::cref(enqueue))) return CL_SUCCESS;
  } catch (const std::exception& error) {
    call.effects().outcome->unchecked = {
        fmt::format("clsan failed to make its checked form: {}", error.what()),
        "please report this as a bug in clsan"};
  }
  return enqueue(original, events);
}

void RecordLaunch(Call& call) {
  const Effects& effects = call.effects();
  const Launch& launch = *effects.launch;
  LaunchOutcome* outcome = effects.outcome.get();
  std::optional<Unchecked> blind;
  if (launch.info && !launch.info->blind_spot.empty())
    blind = {launch.info->blind_spot + "; its other accesses were checked", "none yet"};
  const std::optional<Unchecked>& unchecked = launch.unchecked                ? launch.unchecked
                                              : outcome && outcome->unchecked ? outcome->unchecked
                                                                              : blind;
  CountLaunch(!unchecked && Config().proofs != Proofs::kOff && launch.verdict->unproved.empty());
  if (unchecked) CountUncheckedLaunch(*unchecked, launch.kernel_name);
  if (Config().checks == Checks::kAll && !(outcome && outcome->pending && outcome->pending->checks->deep)) {
    for (const Touch& touch : launch.touches) {
      if (touch.writes) CountAsDefined(*touch.memory);
    }
  }
  if (!outcome) return;
  for (const Unchecked& skipped : outcome->skipped) CountGap(skipped, "launch", launch.kernel_name);
  if (!outcome->pending) return;

  PendingLaunch& pending = *outcome->pending;
  pending.command = effects.command;
  if (Event* event = call.word(*call.signature.event_out) ? call.Find<Event>(pending.done.get()) : nullptr) {
    pending.program_event = Share(*event);
    ++event->layer_references;
  }
  AddPendingLaunch(std::move(pending));
}

}  // namespace

void AddTwinLaunches() {
  Replace<&Api::clEnqueueNDRangeKernel>([](Call& call, cl_command_queue queue, cl_kernel kernel,
                                           cl_uint dimensions, const size_t* offset, const size_t* global,
                                           const size_t* local, cl_uint count, const cl_event* wait_list,
                                           cl_event* out) {
    return EnqueueLaunch(call, kernel, {count, wait_list, out}, [&](cl_kernel chosen, const Events& events) {
      return Next().clEnqueueNDRangeKernel(queue, chosen, dimensions, offset, global, local, events.count,
                                           events.wait_list, events.out);
    });
  });
  Replace<&Api::clEnqueueTask>([](Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint count,
                                  const cl_event* wait_list, cl_event* out) {
    return EnqueueLaunch(call, kernel, {count, wait_list, out}, [&](cl_kernel chosen, const Events& events) {
      return Next().clEnqueueTask(queue, chosen, events.count, events.wait_list, events.out);
    });
  });
  SignatureOf<&Api::clEnqueueNDRangeKernel>().after.push_back(RecordLaunch);
  SignatureOf<&Api::clEnqueueTask>().after.push_back(RecordLaunch);
  OnCompletion([](Call&, bool may_block) { HarvestLaunches(may_block); });
}

}  // namespace clsan
