// Decides for each launch between the original and the twin, and enqueues the twin.
#include "layer/hook/hook.h"
#include "layer/launch/harvest.h"
#include "layer/launch/original_groups.h"
#include "layer/launch/twin_routes.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/twin_program.h"
#include "layer/records/records.h"
#include "support/report/cl_names.h"

namespace clsan {

// How a launch went, until its command is recorded.
struct LaunchOutcome {
  std::optional<PendingLaunch> pending;
  std::optional<Unchecked> unchecked;
  std::optional<Unchecked> unaudited;
  std::vector<Unchecked> skipped;  // Checks of checks=all.
};

// What a queue keeps for the twins that are launched on it.
struct TwinLaunchState {
  explicit TwinLaunchState(const Queue& queue)
      : logs(queue), groups(queue), audits(Config().audit ? std::make_shared<AuditBench>(queue) : nullptr) {}
  ~TwinLaunchState() {
    if (logs.pool.use_count() > 1) HarvestInBackground(logs.pool);
  }

  QueueLogs logs;
  OriginalGroups groups;
  const std::shared_ptr<AuditBench> audits;
};

namespace {

struct Events {
  cl_uint count;
  const cl_event* wait_list;
  cl_event* out;
};

std::shared_ptr<TwinLaunchState> StateOf(Queue& queue) {
  std::unique_lock lock(queue.mutex);
  if (queue.twin_launches) return queue.twin_launches;
  lock.unlock();
  const auto made = std::make_shared<TwinLaunchState>(queue);
  lock.lock();
  if (!queue.twin_launches) queue.twin_launches = made;
  return queue.twin_launches;
}

// Launches the kernel object that it is given, in the program's own groups unless it is given others.
using Enqueue = std::function<cl_int(cl_kernel, const std::optional<Triple>& groups, const Events&)>;

// The program's call, as each twin that is tried needs it.
struct Attempt {
  Call& call;
  const Kernel& original;
  const Events& events;
  const Enqueue enqueue;
  std::shared_ptr<TwinLaunchState> state;
  std::optional<Triple> groups;
  // Set once a twin holds the program's variables: the original has its own, so it must not run.
  std::optional<cl_int> error;
};

// Null if the launch cannot be audited, and then its outcome says why.
std::unique_ptr<Audit> BeginAudit(const Attempt& attempt, const std::shared_ptr<TwinProgram>& twin) {
  Effects& effects = attempt.call.effects();
  effects.outcome->unaudited.reset();
  try {
    auto audit = Audit::Begin(attempt.state->audits, *attempt.call.queue, attempt.original, effects.launch,
                              {attempt.events.wait_list, attempt.events.count});
    audit->twin = twin;
    audit->groups = attempt.groups;
    audit->origin = attempt.call.origin();
    return audit;
  } catch (const CopyFailure& failure) {
    effects.outcome->unaudited = {failure.what(), failure.remedy};
  } catch (const std::bad_alloc&) {
    effects.outcome->unaudited = {"the host had no room for copies of its arguments", "use smaller buffers"};
  }
  return nullptr;
}

cl_int EnqueueTwin(const Attempt& attempt, TwinProgram& twin, PendingLaunch& pending, Shadow* shadow) {
  const Call& call = attempt.call;
  const Events& events = attempt.events;
  LaunchLog& log = *pending.log;
  const Launch& launch = *log.subject.launch;
  cl_command_queue queue = call.queue->cl();
  const LogPool::Slot& slot = log.slot;
  const bool needs_clearing = slot.dirty && log.writers() == 0;
  CellBuffer& cells = log.pool->cells;
  std::unique_lock cells_lock(cells.mutex, std::defer_lock);
  if (shadow) cells_lock.lock();
  const Owned<cl_event> cells_cleared = shadow ? cells.Clear(*call.queue, *shadow) : nullptr;
  const auto clear_log = [&](cl_command_queue on, cl_event* cleared) {
    Next().clEnqueueWriteBuffer(on, slot.buffer, CL_FALSE, slot.offset, slot.host.size(), slot.host.data(), 0,
                                nullptr, cleared);
  };
  const Owned<cl_event> log_cleared = needs_clearing ? log.pool->Transfer(queue, clear_log) : nullptr;
  cl_int status = needs_clearing && !log_cleared ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
  std::vector<cl_event> wait_list;
  cl_event copied = pending.audit ? pending.audit->snapshot.taken() : nullptr;
  for (cl_event event : {cells_cleared.get(), log_cleared.get(), copied}) {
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
    status = kernel->SetArguments(log.subject.launch, slot.buffer,
                                  {static_cast<uint32_t>(slot.offset / sizeof(uint32_t)), flags});
  if (status == CL_SUCCESS && shadow) status = kernel->SetShadow(launch, *shadow);
  if (status == CL_SUCCESS) {
    status = attempt.enqueue(kernel->handle(), attempt.groups,
                             wait_list.empty()
                                 ? Events{events.count, events.wait_list, &done}
                                 : Events{static_cast<cl_uint>(wait_list.size()), wait_list.data(), &done});
  }
  if (status == CL_SUCCESS && events.out) Next().clRetainEvent(*events.out = done);
  twin.Return(std::move(kernel));
  if (status != CL_SUCCESS) return status;

  pending.done.reset(done);
  log.AddWriter();
  if (cells_cleared && !call.queue->in_order()) cells.SetLastUser(done);
  if (slot.needs_read) {
    pending.log_read = log.pool->Transfer(queue, [&](cl_command_queue on, cl_event* read) {
      Next().clEnqueueReadBuffer(on, slot.buffer, CL_FALSE, slot.offset, slot.host.size(), slot.host.data(),
                                 1, &done, read);
    });
  }
  return CL_SUCCESS;
}

// Returns whether the twin is on its way; if not, sets `obstacle`.
bool TryTwin(Attempt& attempt, const std::shared_ptr<TwinProgram>& twin, Unchecked& obstacle) {
  LaunchOutcome& outcome = *attempt.call.effects().outcome;
  const Launch& launch = *attempt.call.effects().launch;
  if (launch.analysis->has_mutable_globals) attempt.error = CL_OUT_OF_HOST_MEMORY;
  QueueLogs& logs = attempt.state->logs;
  const Origin origin = attempt.call.origin();
  PendingLaunch pending{logs.For(
      {attempt.call.effects().launch, twin->checks(), origin.api, origin.stack, CaptureScope::Current()},
      attempt.call.queue->in_order() && !Config().audit)};
  if (logs.is_full() && pending.log && pending.log->writers() == 0 && !attempt.error) {
    obstacle = {fmt::format("the logs of the launches that waited in its queue took {} MB",
                            QueueLogs::kMostBytes >> 20),
                "call clFinish more often"};
    return false;
  }
  std::optional<Shadow> shadow;
  if (twin->checks()->deep) shadow = PlanShadow(launch, *twin->checks());
  if (pending.log && Config().audit) pending.audit = BeginAudit(attempt, twin);
  const cl_int status = pending.log ? EnqueueTwin(attempt, *twin, pending, shadow ? &*shadow : nullptr)
                                    : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status == CL_SUCCESS) {
    outcome.pending = std::move(pending);
    if (shadow) outcome.skipped = std::move(shadow->skipped);
    return true;
  }
  if (attempt.error) attempt.error = status;
  obstacle = {
      fmt::format("its checked form does not fit the device{} ({})",
                  attempt.groups ? " in the work-groups that the original gets" : "", ConstantName(status)),
      "launch it with smaller work-groups, less local memory or fewer arguments"};
  return false;
}

// A twin may need more registers than its original, and then only fits in smaller groups.
bool TryTwinInAnyGroups(Attempt& attempt, const std::shared_ptr<TwinProgram>& twin, Unchecked& obstacle) {
  const std::shared_ptr<const Launch>& launch = attempt.call.effects().launch;
  attempt.groups = attempt.state->groups.Of(attempt.original, launch);
  if (TryTwin(attempt, twin, obstacle)) return true;
  const bool sees_groups = launch->info->sees_groups;
  if (!attempt.groups || (sees_groups && !attempt.error)) return false;
  attempt.groups.reset();
  if (!TryTwin(attempt, twin, obstacle)) return false;
  if (sees_groups) {
    attempt.call.effects().outcome->skipped.push_back(
        {"its original's work-groups, which its checked form does not fit; it ran in others, and its results "
         "may depend on that",
         "name a local size"});
  }
  return true;
}

// Falls back from the deep twin to the plain one. Returns false if no twin runs.
bool TryTwins(Attempt& attempt, const Launch& launch) {
  LaunchOutcome& outcome = *attempt.call.effects().outcome;
  Unchecked obstacle;
  attempt.state = StateOf(*attempt.call.queue);
  if (Config().checks == Checks::kAll) {
    const std::vector<uint32_t> sites = DeepSites(launch);
    if (sites.empty() && launch.info->barriers.empty() && !launch.analysis->has_mutable_globals) return false;
    if (const auto deep = launch.plan->DeepTwinFor(launch, sites, obstacle);
        deep && TryTwinInAnyGroups(attempt, deep, obstacle))
      return true;
    outcome.skipped = {
        {"races, barrier divergence and uninitialized reads, since " + obstacle.reason, obstacle.remedy}};
    if (launch.verdict->unproved.empty() && !launch.analysis->has_mutable_globals) return false;
  }
  if (const auto twin = launch.plan->TwinFor(launch, obstacle);
      twin && TryTwinInAnyGroups(attempt, twin, obstacle))
    return true;
  outcome.unchecked = obstacle;
  return false;
}

template <class Forward>
cl_int EnqueueLaunch(Call& call, cl_kernel original, const Events& events, const Forward& enqueue) {
  const Launch* launch = call.stopped ? nullptr : call.effects().launch.get();
  if (!launch || launch->unchecked) {
    const auto stand_in = StandInFor(call, call.As<cl_command_queue>(call.signature.params[0]), original);
    return enqueue(stand_in ? stand_in->handle() : original, std::nullopt, events);
  }
  if (launch->verdict->unproved.empty() && !launch->plan->always_needs_twin())
    return enqueue(original, std::nullopt, events);
  call.effects().outcome = std::make_shared<LaunchOutcome>();
  Attempt attempt{
      .call = call, .original = call.Get<Kernel>(original), .events = events, .enqueue = std::cref(enqueue)};
  try {
    if (TryTwins(attempt, *launch)) return CL_SUCCESS;
  } catch (const std::exception& error) {
    call.effects().outcome->unchecked = {
        fmt::format("clsan failed to make its checked form: {}", error.what()),
        "please report this as a bug in clsan"};
    if (call.progress == Call::Progress::kTaken) return CL_SUCCESS;
  }
  return attempt.error ? *attempt.error : enqueue(original, std::nullopt, events);
}

void RecordLaunch(Call& call) {
  const Effects& effects = call.effects();
  const Launch& launch = *effects.launch;
  LaunchOutcome* outcome = effects.outcome.get();
  std::optional<Unchecked> blind = launch.partly_unchecked;
  if (launch.info && !launch.info->blind_spot.empty())
    blind = {launch.info->blind_spot + "; its other accesses were checked", "none yet"};
  const std::optional<Unchecked>& unchecked = launch.unchecked                ? launch.unchecked
                                              : outcome && outcome->unchecked ? outcome->unchecked
                                                                              : blind;
  CountLaunch(!unchecked && Config().proofs != Proofs::kOff && launch.verdict->unproved.empty());
  if (unchecked) CountUncheckedLaunch(*unchecked, launch.kernel_name);
  if (launch.unseen_setter) call.context->unseen.Note(launch.unseen_setter);
  if (Config().checks == Checks::kAll &&
      !(outcome && outcome->pending && outcome->pending->log->subject.checks->deep)) {
    for (const Touch& touch : launch.touches) {
      if (touch.writes) CountAsDefined(*touch.memory);
    }
  }
  if (Config().proofs == Proofs::kVerify && launch.verdict && launch.verdict->broken_invariant) {
    CountGap(
        {fmt::format("its proof, which gave up on a broken invariant: {}", launch.verdict->broken_invariant),
         "please report this as a bug in clsan"},
        "launch", launch.kernel_name);
  }
  if (!outcome) return;
  for (const Unchecked& skipped : outcome->skipped) CountGap(skipped, "launch", launch.kernel_name);
  if (!outcome->pending) return;
  if (outcome->unaudited) CountUnaudited(*outcome->unaudited, launch.kernel_name);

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
  Replace<&Api::clEnqueueNDRangeKernel>(
      [](Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
         const size_t* global, const size_t* local, cl_uint count, const cl_event* wait_list, cl_event* out) {
        return EnqueueLaunch(
            call, kernel, {count, wait_list, out},
            [&](cl_kernel chosen, const std::optional<Triple>& groups, const Events& events) {
              return Hook<&Api::clEnqueueNDRangeKernel>::Forward(call, queue, chosen, dimensions, offset,
                                                                 global, groups ? groups->data() : local,
                                                                 events.count, events.wait_list, events.out);
            });
      });
  Replace<&Api::clEnqueueTask>([](Call& call, cl_command_queue queue, cl_kernel kernel, cl_uint count,
                                  const cl_event* wait_list, cl_event* out) {
    return EnqueueLaunch(call, kernel, {count, wait_list, out},
                         [&](cl_kernel chosen, const auto&, const Events& events) {
                           return Hook<&Api::clEnqueueTask>::Forward(call, queue, chosen, events.count,
                                                                     events.wait_list, events.out);
                         });
  });
  On<Phase::kReview, &Api::clEnqueueNDRangeKernel, &Api::clEnqueueTask>(RecordLaunch);
  OnEvery<Phase::kCompletion>(AnyFunction, [](Call& call) {
    HarvestLaunches(call.waits());
    RunAudits(call);
  });
  AddAuditRecords();
}

}  // namespace clsan
