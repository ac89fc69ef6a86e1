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

// `enqueue` launches the kernel object that it is given.
template <class Enqueue>
cl_int EnqueueTwin(Call& call, TwinProgram& twin, const Events& events, const Enqueue& enqueue, PendingLaunch& pending) {
  const Launch& launch = *pending.launch;
  cl_command_queue queue = call.queue->cl();
  LogPool::Slot& slot = pending.slot;
  std::vector<cl_event> wait_list;
  Owned<cl_event> cleared;
  if (slot.dirty) {
    cl_event event = nullptr;
    const cl_int status = Next().clEnqueueWriteBuffer(queue, slot.buffer, CL_FALSE, slot.offset, slot.host.size(), slot.host.data(), 0, nullptr, &event);
    if (status != CL_SUCCESS) return status;
    cleared.reset(event);
    wait_list.assign(events.wait_list, events.wait_list + events.count);
    wait_list.push_back(event);
  }
  auto kernel = twin.Borrow(launch.kernel_name);
  if (!kernel) return CL_OUT_OF_RESOURCES;
  cl_event done = nullptr;
  cl_int status = kernel->SetArguments(pending.launch, slot.buffer,
                                       {static_cast<uint32_t>(slot.offset / sizeof(uint32_t)), launch.has_foreign_pointers ? kLaunchHasForeignPointers : 0});
  if (status == CL_SUCCESS) {
    status = enqueue(kernel->handle(), cleared ? Events{static_cast<cl_uint>(wait_list.size()), wait_list.data(), &done} : Events{events.count, events.wait_list, &done});
  }
  twin.Return(std::move(kernel));
  if (status != CL_SUCCESS) return status;

  pending.done.reset(done);
  if (events.out) Next().clRetainEvent(*events.out = done);
  if (slot.needs_read) {
    cl_event read = nullptr;
    Next().clEnqueueReadBuffer(queue, slot.buffer, CL_FALSE, slot.offset, slot.host.size(), slot.host.data(), 1, &done, &read);
    pending.log_read.reset(read);
    Next().clFlush(queue);
  }
  return CL_SUCCESS;
}

// Returns false if the original has to run instead.
template <class Enqueue>
bool TryTwin(Call& call, const Events& events, const Enqueue& enqueue, LaunchOutcome& outcome) {
  const std::shared_ptr<const Launch>& launch = call.effects().launch;
  Unchecked obstacle;
  const auto twin = launch->plan->TwinFor(*launch->verdict, obstacle);
  if (!twin) {
    outcome.unchecked = obstacle;
    return false;
  }
  PendingLaunch pending{.launch = launch, .sites = twin->shared_sites(), .pool = LogsOf(*call.queue), .capture = CaptureScope::Current()};
  const auto slot = pending.pool->Take(LogLayout(twin->sites().size()).bytes());
  if (slot) pending.slot = *slot;
  const cl_int status = slot ? EnqueueTwin(call, *twin, events, enqueue, pending) : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status == CL_SUCCESS) {
    outcome.pending = std::move(pending);
    return true;
  }
  if (slot) pending.pool->Give(*slot, slot->dirty);
  outcome.unchecked = {fmt::format("its checked form does not fit the device ({})", ConstantName(status)),
                       "launch it with smaller work-groups, less local memory or fewer arguments"};
  return false;
}

template <class Enqueue>
cl_int EnqueueLaunch(Call& call, cl_kernel original, const Events& events, const Enqueue& enqueue) {
  const Launch* launch = call.stopped ? nullptr : call.effects().launch.get();
  const bool needs_twin = launch && !launch->unchecked && (!launch->verdict->unproved.empty() || launch->plan->always_needs_twin());
  if (!needs_twin) return enqueue(original, events);
  LaunchOutcome& outcome = *(call.effects().outcome = std::make_shared<LaunchOutcome>());
  try {
    if (TryTwin(call, events, enqueue, outcome)) return CL_SUCCESS;
  } catch (const std::exception& error) {
    outcome.unchecked = {fmt::format("clsan failed to make its checked form: {}", error.what()), "please report this as a bug in clsan"};
  }
  return enqueue(original, events);
}

void RecordLaunch(Call& call) {
  const Effects& effects = call.effects();
  const Launch& launch = *effects.launch;
  LaunchOutcome* outcome = effects.outcome.get();
  std::optional<Unchecked> blind;
  if (launch.info && !launch.info->blind_spot.empty()) blind = {launch.info->blind_spot + "; its other accesses were checked", "none yet"};
  const std::optional<Unchecked>& unchecked = launch.unchecked ? launch.unchecked : outcome && outcome->unchecked ? outcome->unchecked : blind;
  CountLaunch(!unchecked && Config().proofs != Proofs::kOff && launch.verdict->unproved.empty());
  if (unchecked) CountUncheckedLaunch(*unchecked, launch.kernel_name);
  if (!outcome || !outcome->pending) return;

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
  Replace<&Api::clEnqueueNDRangeKernel>([](Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                                           const size_t* global, const size_t* local, cl_uint count, const cl_event* wait_list, cl_event* out) {
    return EnqueueLaunch(call, kernel, {count, wait_list, out}, [&](cl_kernel chosen, const Events& events) {
      return Next().clEnqueueNDRangeKernel(queue, chosen, dimensions, offset, global, local, events.count, events.wait_list, events.out);
    });
  });
  Replace<&Api::clEnqueueTask>([](Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event* wait_list, cl_event* out) {
    return EnqueueLaunch(call, kernel, {count, wait_list, out}, [&](cl_kernel chosen, const Events& events) {
      return Next().clEnqueueTask(queue, chosen, events.count, events.wait_list, events.out);
    });
  });
  SignatureOf<&Api::clEnqueueNDRangeKernel>().after.push_back(RecordLaunch);
  SignatureOf<&Api::clEnqueueTask>().after.push_back(RecordLaunch);
  OnCompletion([](Call&, bool may_block) { HarvestLaunches(may_block); });
}

}  // namespace clsan
