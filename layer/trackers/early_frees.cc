// Frees of SVM and USM that do not wait. One is put off while a command still uses the memory. On a CPU that
// takes any pointer the last few are put off too, since a stale pointer could otherwise pass for new memory.
#include "layer/checks/shared.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/os/process.h"

namespace clsan {
namespace {

struct DelayedFree {
  std::shared_ptr<const Memory> storage;
  std::shared_ptr<const Context> context;
  std::vector<Position> users;
  bool is_in_quarantine = false;
  std::function<void()> free;
};

struct DelayedFrees {
  ForkSafeMutex mutex;
  std::vector<DelayedFree> list;  // The latest first.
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

void FreeWhatIsDue(Call&) {
  constexpr size_t kMostInQuarantine = 32, kMostBytes = 64 << 20;
  DelayedFrees& frees = TheDelayedFrees();
  if (!frees.has_any.load(std::memory_order_relaxed)) return;
  std::vector<DelayedFree> due;
  size_t count = 0, bytes = 0;
  std::unique_lock lock(frees.mutex);
  std::erase_if(frees.list, [&](const DelayedFree& delayed) {
    bytes += delayed.storage->size;
    const bool stays = (delayed.is_in_quarantine && !delayed.context->released() &&
                        ++count <= kMostInQuarantine && bytes <= kMostBytes) ||
                       !std::ranges::all_of(delayed.users, &Position::complete);
    if (!stays) due.push_back(delayed);
    return !stays;
  });
  frees.has_any = !frees.list.empty();
  lock.unlock();
  for (const DelayedFree& delayed : due) {
    Writable(*delayed.storage).keeps_its_address = false;
    delayed.free();
    Next().clReleaseContext(delayed.context->cl());
  }
}

// Returns whether it has taken over the free.
bool Delay(Call& call, void* pointer, std::function<void()> free) {
  const auto allocation = call.stopped ? std::nullopt : call.context->AllocationAt(pointer);
  if (!allocation || allocation->storage->handle != pointer || call.context->unseen_allocator) return false;
  const auto is_lax = [](const DeviceInfo& device) {
    return device.is_cpu() && device.takes_host_pointers();
  };
  DelayedFree delayed{.storage = Share(*allocation->storage),
                      .context = Share(*call.context),
                      .is_in_quarantine = call.context->AnyDevice(is_lax),
                      .free = std::move(free)};
  for (const PendingAccess& user : UsersOf(call, pointer)) delayed.users.push_back(user.command->position);
  if (delayed.users.empty() && !delayed.is_in_quarantine) return false;
  // The program may release its context first.
  Next().clRetainContext(call.context->cl());
  Writable(*delayed.storage).keeps_its_address = true;
  DelayedFrees& frees = TheDelayedFrees();
  std::unique_lock lock(frees.mutex);
  frees.list.insert(frees.list.begin(), std::move(delayed));
  frees.has_any = true;
  lock.unlock();
  FreeWhatIsDue(call);
  return true;
}

}  // namespace

void AddEarlyFreeTracking() {
  On<Phase::kTrack, &Api::clSVMFree, &Extension::clMemFreeINTEL>(CheckUsersAreDone);
  Replace<&Api::clSVMFree>([](Call& call, cl_context context, void* pointer) {
    const auto free = [=] { Next().clSVMFree(context, pointer); };
    if (!Delay(call, pointer, free)) Hook<&Api::clSVMFree>::Forward(call, context, pointer);
  });
  Replace<&Extension::clMemFreeINTEL>([](Call& call, cl_context context, void* pointer) {
    const auto free = [=, function = reinterpret_cast<clMemFreeINTEL_fn>(call.bound_target)] {
      function(context, pointer);
    };
    return Delay(call, pointer, free) ? CL_SUCCESS
                                      : Hook<&Extension::clMemFreeINTEL>::Forward(call, context, pointer);
  });
  On<Phase::kRecord, &Extension::clMemBlockingFreeINTEL>([](Call& call, auto, void* pointer) {
    for (const PendingAccess& user : UsersOf(call, pointer)) Writable(*user.command).MarkComplete();
  });
  On<Phase::kReview, &Api::clReleaseContext>([](Call& call) { FreeWhatIsDue(call); });
  OnEvery<Phase::kCompletion>(AnyFunction, FreeWhatIsDue);
}

}  // namespace clsan
