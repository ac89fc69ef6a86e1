// Frees of SVM and USM that do not wait, while a command still uses the memory. They are put off until it
// ends.
#include "layer/checks/shared.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/os/process.h"

namespace clsan {
namespace {

struct DelayedFree {
  std::vector<Position> users;
  std::function<void()> free;
};

struct DelayedFrees {
  ForkSafeMutex mutex;
  std::vector<DelayedFree> list;
  std::atomic<bool> has_any = false;
};

DelayedFrees& TheDelayedFrees() {
  static auto& frees = *new DelayedFrees;
  return frees;
}

// Also of an allocation that has just been recorded as freed.
std::vector<PendingAccess> UsersOf(const Call& call, const void* pointer) {
  const auto allocation = call.context->AllocationAt(pointer);
  std::vector<PendingAccess> users;
  if (!allocation || allocation->storage->handle != pointer) return users;
  const std::lock_guard lock(allocation->storage->mutex);
  std::ranges::copy_if(allocation->storage->accesses, std::back_inserter(users),
                       [](const PendingAccess& access) { return !access.command->position.complete(); });
  return users;
}

void CheckUsersAreDone(Call& call, cl_context, void* pointer) {
  for (const PendingAccess& user : UsersOf(call, pointer)) {
    const Command& command = *user.command;
    // An unmap moves no data that anybody could miss.
    if (std::string_view(command.caller.api).contains("Unmap")) continue;
    const Doubt atomics("the host may have learnt by SVM atomics that the kernel is done with the memory",
                        "none yet");
    const Doubt doubt = user.touch.memory->flags & CL_MEM_SVM_ATOMICS
                            ? atomics
                            : Doubt::AboutFunction(call.context->UnseenSince(command.enqueued_at));
    if (doubt.Excuses(kSvmFreedInUse)) return;
    const std::string actor = Actor(command.caller.api, command.launch.get());
    Emit(Finding{.rule = &kSvmFreedInUse,
                 .message = fmt::format("{} is freed, but {} {} it{}, and nothing has waited for that",
                                        *user.touch.memory, actor, user.touch.writes ? "writes" : "reads",
                                        Through(command.launch.get(), user.touch)),
                 .api = call.signature.name,
                 .kernel = command.launch ? command.launch->kernel_name : "",
                 .stack = call.caller().stack,
                 .details = {{"earlier", actor + " enqueued", command.caller.stack}},
                 .hint = "unlike the release of a buffer, this call does not wait; finish the queue first, "
                         "or enqueue the free",
                 .result = "the memory is kept until the command ends"}
             .Add(History(*user.touch.memory)));
    return;
  }
}

// Returns whether it was put off.
bool DelayIfUsed(const Call& call, void* pointer, std::function<void()> free) {
  DelayedFree delayed{.free = std::move(free)};
  for (const PendingAccess& user : call.stopped ? std::vector<PendingAccess>() : UsersOf(call, pointer))
    delayed.users.push_back(user.command->position);
  if (delayed.users.empty()) return false;
  // The program may release its context first.
  Next().clRetainContext(call.context->cl());
  DelayedFrees& frees = TheDelayedFrees();
  const std::lock_guard lock(frees.mutex);
  frees.list.push_back(std::move(delayed));
  frees.has_any = true;
  return true;
}

void FreeWhatIsDue(Call&) {
  DelayedFrees& frees = TheDelayedFrees();
  if (!frees.has_any.load(std::memory_order_relaxed)) return;
  std::vector<std::function<void()>> due;
  std::unique_lock lock(frees.mutex);
  std::erase_if(frees.list, [&](const DelayedFree& delayed) {
    const bool is_due = std::ranges::all_of(delayed.users, &Position::complete);
    if (is_due) due.push_back(delayed.free);
    return is_due;
  });
  frees.has_any = !frees.list.empty();
  lock.unlock();
  for (const auto& free : due) free();
}

}  // namespace

void AddEarlyFreeTracking() {
  On<Phase::kTrack, &Api::clSVMFree, &Extension::clMemFreeINTEL>(CheckUsersAreDone);
  Replace<&Api::clSVMFree>([](Call& call, cl_context context, void* pointer) {
    const auto free = [=] {
      Next().clSVMFree(context, pointer);
      Next().clReleaseContext(context);
    };
    if (!DelayIfUsed(call, pointer, free)) Hook<&Api::clSVMFree>::Forward(call, context, pointer);
  });
  Replace<&Extension::clMemFreeINTEL>([](Call& call, cl_context context, void* pointer) {
    const auto free = [=, function = reinterpret_cast<clMemFreeINTEL_fn>(call.bound_target)] {
      function(context, pointer);
      Next().clReleaseContext(context);
    };
    return DelayIfUsed(call, pointer, free)
               ? CL_SUCCESS
               : Hook<&Extension::clMemFreeINTEL>::Forward(call, context, pointer);
  });
  On<Phase::kRecord, &Extension::clMemBlockingFreeINTEL>([](Call& call, auto, void* pointer) {
    for (const PendingAccess& user : UsersOf(call, pointer)) Writable(*user.command).MarkComplete();
  });
  OnEvery<Phase::kCompletion>(AnyFunction, FreeWhatIsDue);
}

}  // namespace clsan
