#include "layer/launch/enqueue.h"

#include <absl/container/inlined_vector.h>

#include <expected>

#include "layer/launch/original_groups.h"
#include "layer/launch/twin_routes.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/twin_program.h"
#include "layer/state/writable.h"
#include "support/report/cl_names.h"

namespace clsan {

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

std::shared_ptr<TwinLaunchState> StateOf(Queue& queue) {
  std::unique_lock lock(queue.mutex);
  if (queue.twin_launches) return queue.twin_launches;
  lock.unlock();
  const auto made = std::make_shared<TwinLaunchState>(queue);
  lock.lock();
  if (!queue.twin_launches) queue.twin_launches = made;
  return queue.twin_launches;
}

using Groups = std::optional<Triple>;
using TwinOrObstacle = std::expected<Enqueued, Unchecked>;

// One launch, as each twin that is tried for it needs it.
struct Attempt {
  Call& call;
  const LaunchRequest& request;
  const Kernel& original;
  const std::shared_ptr<const Launch>& launch;
  std::shared_ptr<TwinLaunchState> state;
  // Set once a twin holds the program's variables: the original has its own, so it must not run.
  std::optional<cl_int> error;
};

std::expected<std::unique_ptr<Audit>, Unchecked> BeginAudit(const Attempt& attempt,
                                                            const std::shared_ptr<TwinProgram>& twin,
                                                            const Groups& groups) {
  try {
    auto audit = Audit::Begin(attempt.state->audits, *attempt.call.queue, attempt.original, attempt.launch,
                              {attempt.request.events.wait_list, attempt.request.events.count});
    audit->twin = twin;
    audit->groups = groups;
    audit->caller = attempt.call.caller();
    return audit;
  } catch (const CopyFailure& failure) {
    return std::unexpected(Unchecked{failure.what(), failure.remedy});
  } catch (const std::bad_alloc&) {
    return std::unexpected(
        Unchecked{"the host had no room for copies of its arguments", "use smaller buffers"});
  }
}

cl_int EnqueueTwin(const Attempt& attempt, TwinProgram& twin, const Groups& groups, PendingLaunch& pending,
                   Shadow* shadow) {
  const Call& call = attempt.call;
  const LaunchEvents& events = attempt.request.events;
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
  absl::InlinedVector<cl_event, 8> wait_list;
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
    status = attempt.request.enqueue(
        kernel->handle(), groups,
        wait_list.empty() ? LaunchEvents{events.count, events.wait_list, &done}
                          : LaunchEvents{static_cast<cl_uint>(wait_list.size()), wait_list.data(), &done});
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

TwinOrObstacle TryTwin(Attempt& attempt, const std::shared_ptr<TwinProgram>& twin, const Groups& groups) {
  const Launch& launch = *attempt.launch;
  if (launch.analysis->has_mutable_globals) attempt.error = CL_OUT_OF_HOST_MEMORY;
  QueueLogs& logs = attempt.state->logs;
  const Caller caller = attempt.call.caller();
  Enqueued enqueued;
  PendingLaunch& pending = enqueued.twin.emplace(
      logs.For({attempt.launch, twin->checks(), caller.api, caller.stack, CaptureScope::Current()},
               attempt.call.queue->in_order() && !Config().audit));
  if (logs.is_full() && pending.log && pending.log->writers() == 0 && !attempt.error) {
    return std::unexpected(
        Unchecked{fmt::format("the logs of the launches that waited in its queue took {} MB",
                              QueueLogs::kMostBytes >> 20),
                  "call clFinish more often"});
  }
  std::optional<Shadow> shadow;
  if (twin->checks()->checks_all) shadow = PlanShadow(launch, *twin->checks());
  if (pending.log && Config().audit) {
    if (auto audit = BeginAudit(attempt, twin, groups)) {
      pending.audit = std::move(*audit);
    } else {
      enqueued.unaudited = audit.error();
    }
  }
  const cl_int status = pending.log
                            ? EnqueueTwin(attempt, *twin, groups, pending, shadow ? &*shadow : nullptr)
                            : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (status == CL_SUCCESS) {
    if (shadow) enqueued.skipped = std::move(shadow->skipped);
    return enqueued;
  }
  if (attempt.error) attempt.error = status;
  return std::unexpected(
      Unchecked{fmt::format("its checked form does not fit the device{} ({})",
                            groups ? " in the work-groups that the original gets" : "", ConstantName(status)),
                "launch it with smaller work-groups, less local memory or fewer arguments"});
}

// A twin may need more registers than its original, and then only fits in smaller groups.
TwinOrObstacle TryTwinInAnyGroups(Attempt& attempt, const std::shared_ptr<TwinProgram>& twin) {
  const Groups groups = attempt.state->groups.Of(attempt.original, attempt.launch);
  const bool sees_groups = attempt.launch->info->sees_groups;
  TwinOrObstacle result = TryTwin(attempt, twin, groups);
  if (result || !groups || (sees_groups && !attempt.error)) return result;
  result = TryTwin(attempt, twin, std::nullopt);
  if (result && sees_groups) {
    result->skipped.push_back(
        {"its original's work-groups, which its checked form does not fit; it ran in others, and its results "
         "may depend on that",
         "name a local size"});
  }
  return result;
}

// Falls back from the twin of checks=all to the plain one. If neither runs, nothing is enqueued yet.
Enqueued TryTwins(Attempt& attempt) {
  const Launch& launch = *attempt.launch;
  std::vector<Unchecked> skipped;
  Unchecked obstacle;
  const auto run = [&](const std::shared_ptr<TwinProgram>& twin) {
    return twin ? TryTwinInAnyGroups(attempt, twin) : std::unexpected(obstacle);
  };
  if (Config().checks == Checks::kAll) {
    const std::vector<uint32_t> sites = SitesForAllChecks(launch);
    if (sites.empty() && launch.info->barriers.empty() && !launch.analysis->has_mutable_globals) return {};
    TwinOrObstacle checking_all = run(launch.plan->TwinCheckingAll(launch, sites, obstacle));
    if (checking_all) return std::move(*checking_all);
    skipped = {{"races, barrier divergence and uninitialized reads, since " + checking_all.error().reason,
                checking_all.error().remedy}};
    if (launch.verdict->unproved.empty() && !launch.analysis->has_mutable_globals)
      return {.skipped = skipped};
  }
  TwinOrObstacle plain = run(launch.plan->TwinFor(launch, obstacle));
  if (!plain) return {.unchecked = plain.error(), .skipped = skipped};
  plain->skipped.append_range(skipped);
  return std::move(*plain);
}

}  // namespace

cl_int EnqueueUnchecked(Call& call, const LaunchRequest& request) {
  const auto stand_in = StandInFor(call, request.queue, request.kernel);
  return request.enqueue(stand_in ? stand_in->handle() : request.kernel, std::nullopt, request.events);
}

Enqueued EnqueueChecked(Call& call, const LaunchRequest& request,
                        const std::shared_ptr<const Launch>& launch) {
  if (launch->unchecked) return {EnqueueUnchecked(call, request)};
  const auto enqueue_original = [&] { return request.enqueue(request.kernel, std::nullopt, request.events); };
  if (launch->verdict->unproved.empty() && !launch->plan->always_needs_twin()) return {enqueue_original()};
  Attempt attempt{
      .call = call, .request = request, .original = call.Get<Kernel>(request.kernel), .launch = launch};
  Enqueued enqueued;
  try {
    attempt.state = StateOf(Writable(*call.queue));
    enqueued = TryTwins(attempt);
  } catch (const std::exception& error) {
    enqueued.unchecked = {fmt::format("clsan failed to make its checked form: {}", error.what()),
                          "please report this as a bug in clsan"};
  }
  if (call.progress != Call::Progress::kTaken)
    enqueued.status = attempt.error ? *attempt.error : enqueue_original();
  return enqueued;
}

}  // namespace clsan
