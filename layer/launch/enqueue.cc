#include "layer/launch/enqueue.h"

#include <absl/container/inlined_vector.h>

#include <expected>

#include "layer/launch/capture/trial.h"
#include "layer/launch/fault_log.h"
#include "layer/launch/original_groups.h"
#include "layer/launch/twin_routes.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/twin_program.h"
#include "layer/state/writable.h"
#include "support/report/cl_names.h"

namespace clsan {

// What a queue keeps for the twins that are launched on it.
struct TwinLaunchState {
  explicit TwinLaunchState(const Queue& queue) : logs(queue), groups(queue) {}
  ~TwinLaunchState() {
    if (logs.pool.use_count() > 1) HarvestInBackground(logs.pool);
  }

  QueueLogs logs;
  OriginalGroups groups;
  std::shared_ptr<AuditBench> audits;  // Null until it is needed. The queue's lock is for it too.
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
  bool checks_values_apart = false;

  std::vector<uint32_t> Needed(std::vector<uint32_t> sites) const {
    std::erase_if(sites, [&](uint32_t site) {
      return checks_values_apart && NeedsScope(launch->analysis->sites[site].kind);
    });
    return sites;
  }
};

std::shared_ptr<AuditBench> BenchOf(const Attempt& attempt) {
  const Queue& queue = *attempt.call.queue;
  std::unique_lock lock(queue.mutex);
  if (attempt.state->audits) return attempt.state->audits;
  lock.unlock();
  const auto made = std::make_shared<AuditBench>(queue);
  lock.lock();
  if (!attempt.state->audits) attempt.state->audits = made;
  return attempt.state->audits;
}

std::expected<std::unique_ptr<Audit>, Unchecked> BeginAudit(const Attempt& attempt,
                                                            const std::shared_ptr<TwinProgram>& twin,
                                                            const Groups& groups) {
  try {
    auto audit = Audit::Begin(BenchOf(attempt), *attempt.call.queue, attempt.original, attempt.launch,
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
  const std::vector<uint32_t> unproved = attempt.Needed(launch.verdict->unproved);
  const auto run = [&](const std::shared_ptr<TwinProgram>& twin) {
    return twin ? TryTwinInAnyGroups(attempt, twin) : std::unexpected(obstacle);
  };
  if (Config().checks == Checks::kAll) {
    const std::vector<uint32_t> sites = attempt.Needed(SitesForAllChecks(launch));
    if (sites.empty() && launch.info->barriers.empty() && !launch.analysis->has_mutable_globals) return {};
    TwinOrObstacle checking_all = run(launch.plan->TwinCheckingAll(launch, sites, obstacle));
    if (checking_all) return std::move(*checking_all);
    skipped = {{"races, barrier divergence and uninitialized reads, since " + checking_all.error().reason,
                checking_all.error().remedy}};
    if (unproved.empty() && !launch.analysis->has_mutable_globals) return {.skipped = skipped};
  }
  if (unproved.empty() && !launch.plan->always_needs_twin()) return {};
  TwinOrObstacle plain = run(launch.plan->TwinFor(launch, unproved, obstacle));
  if (!plain) return {.unchecked = plain.error(), .skipped = skipped};
  plain->skipped.append_range(skipped);
  return std::move(*plain);
}

// Under fast math, any check may change how a kernel rounds. So those of values run on copies: under nan=1,
// which has one at each operation, and wherever the launch needs no twin for anything else.
bool ChecksValuesApart(const Launch& launch) {
  const auto needs_scope = [&](uint32_t site) { return NeedsScope(launch.analysis->sites[site].kind); };
  if (!launch.plan->has_fast_math() || std::ranges::none_of(launch.verdict->unproved, needs_scope) ||
      AuditObstacle(launch))
    return false;
  return Config().nan ||
         (launch.info->barriers.empty() && std::ranges::all_of(SitesForAllChecks(launch), needs_scope));
}

// Returns an event that the launch must wait for, if there is one.
Owned<cl_event> CheckValuesOnCopies(const Attempt& attempt) {
  Unchecked obstacle;
  const auto twin = attempt.launch->plan->TwinForCopies(*attempt.launch, obstacle);
  auto audit = twin ? BeginAudit(attempt, twin, attempt.state->groups.Of(attempt.original, attempt.launch))
                    : std::unexpected(obstacle);
  if (!audit) {
    CountValuesUnchecked(audit.error(), attempt.launch->kernel_name);
    return nullptr;
  }
  cl_event taken = (*audit)->snapshot.taken();
  if (taken) Next().clRetainEvent(taken);
  (*audit)->read_log = [](const Audit& own, std::span<const std::byte> log) {
    for (Finding& finding : ReadFaultLog(log, own.snapshot.launch(), *own.twin->checks(), NeedsScope)) {
      finding.api = own.caller.api;
      finding.stack = own.caller.stack;
      Emit(finding);
    }
  };
  ScheduleValueChecks(std::move(*audit));
  return Owned<cl_event>(taken);
}

}  // namespace

cl_int EnqueueUnchecked(Call& call, const LaunchRequest& request) {
  const auto stand_in = StandInFor(call, request.queue, request.kernel);
  return request.enqueue(stand_in ? stand_in->handle() : request.kernel, std::nullopt, request.events);
}

Enqueued EnqueueChecked(Call& call, const LaunchRequest& given, const std::shared_ptr<const Launch>& launch) {
  if (launch->unchecked) return {EnqueueUnchecked(call, given)};
  LaunchRequest request = given;
  const auto enqueue_original = [&] { return request.enqueue(request.kernel, std::nullopt, request.events); };
  if (launch->verdict->unproved.empty() && !launch->plan->always_needs_twin()) return {enqueue_original()};
  Attempt attempt{
      .call = call, .request = request, .original = call.Get<Kernel>(request.kernel), .launch = launch};
  Enqueued enqueued;
  Owned<cl_event> copied;
  cl_event awaited = nullptr;
  try {
    attempt.state = StateOf(Writable(*call.queue));
    attempt.checks_values_apart = ChecksValuesApart(*launch);
    if (attempt.checks_values_apart) copied = CheckValuesOnCopies(attempt);
    // The copies wait for the program's own list.
    awaited = copied.get();
    if (awaited) request.events = {1, &awaited, given.events.out};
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
