// Under checks=all, host memory that pending commands use: the program must not free it, nor touch what they
// write.
#include <list>

#include "layer/checks/shared.h"
#include "layer/trackers/host_guards.h"
#include "layer/trackers/trackers.h"
#include "support/os/memory.h"

namespace clsan {
namespace {

struct PendingUse {
  Box box;  // From address 0.
  SharedCommand command;
  std::shared_ptr<const Context> context;
  std::string what;  // "the destination of clEnqueueReadBuffer"
  std::shared_ptr<HostGuard> guard;
};

struct PendingUses {
  std::mutex mutex;
  std::list<PendingUse> list;
  std::multimap<uintptr_t, std::weak_ptr<const Memory>>
      arrays;  // Of CL_MEM_USE_HOST_PTR buffers, by their starts.
  size_t arrays_after_sweep = 0;
  std::vector<HeapBlock> kept;  // Freed blocks that either may still use.
  std::atomic<bool> has_any = false;
};

PendingUses& ThePendingUses() {
  static auto& uses = *new PendingUses;
  return uses;
}

const PendingUse* UseOf(const std::list<PendingUse>& uses, const HeapBlock& block) {
  const auto found = std::ranges::find_if(uses, [&](const PendingUse& use) {
    return !use.command->position.complete() && use.box.Overlaps(Box::Line(block.start, block.size));
  });
  return found == uses.end() ? nullptr : &*found;
}

bool IsGone(const std::weak_ptr<const Memory>& entry) {
  const auto buffer = entry.lock();
  return !buffer || buffer->dead();
}

bool HoldsArray(const PendingUses& uses, const HeapBlock& block) {
  return std::any_of(uses.arrays.lower_bound(block.start), uses.arrays.lower_bound(block.start + block.size),
                     [](const auto& array) { return !IsGone(array.second); });
}

bool OnFree(HeapBlock block) noexcept try {
  const LookupScope scope;
  // The driver frees its own memory when it knows that it can.
  const bool is_programs = scope.is_outermost() && IsWatchedThread();
  if (is_programs) ReportStrayAccesses();
  LiftHostGuards(Box::Line(block.start, block.size));
  PendingUses& uses = ThePendingUses();
  std::unique_lock lock(uses.mutex);
  const PendingUse* found = UseOf(uses.list, block);
  if (!found && !HoldsArray(uses, block)) return false;
  uses.kept.push_back(block);
  uses.has_any = true;
  // Many programs free an array just before they release its buffer.
  if (!found) return true;
  const PendingUse use = *found;
  lock.unlock();
  if (!is_programs ||
      Doubt::AboutFunction(use.context->UnseenSince(use.command->enqueued_at)).Excuses(kHostFreedInUse))
    return true;
  Emit({.rule = &kHostFreedInUse,
        .message = fmt::format(
            "the program frees a heap block of {} bytes that holds {}, but nothing has waited for that",
            block.size, use.what),
        .api = use.command->caller.api,
        .stack = use.command->caller.stack,
        .details = {{"freed", "", CaptureStack()}},
        .hint = "wait for the command first, or free the memory in a callback of its event",
        .result = "the block is kept until the command ends"});
  return true;
} catch (const std::exception&) {
  return true;
}

void Add(PendingUse use) {
  constexpr size_t kMostKept = 1024;
  WatchForFree(reinterpret_cast<const void*>(use.box.offset));
  std::list<PendingUse> dropped;
  PendingUses& uses = ThePendingUses();
  std::unique_lock lock(uses.mutex);
  const auto outdated = std::ranges::find_if(uses.list, [&](const PendingUse& old) {
    return old.box == use.box && use.command->Follows(old.command->position) && (use.guard || !old.guard);
  });
  const bool overflows = outdated == uses.list.end() && uses.list.size() == kMostKept;
  if (outdated != uses.list.end() || overflows)
    dropped.splice(dropped.end(), uses.list, overflows ? uses.list.begin() : outdated);
  uses.list.push_back(std::move(use));
  uses.has_any = true;
  lock.unlock();
  if (overflows)
    CountGap(
        {fmt::format("a free of its host memory, since {} later commands began before any wait", kMostKept),
         "wait more often"},
        "command");
}

void EndCompletedUses(Call&) {
  PendingUses& uses = ThePendingUses();
  if (!uses.has_any.load(std::memory_order_relaxed)) return;
  ReportStrayAccesses();
  std::vector<uintptr_t> due;
  std::unique_lock lock(uses.mutex);
  uses.list.remove_if([](const PendingUse& use) { return use.command->position.complete(); });
  std::erase_if(uses.kept, [&](const HeapBlock& block) {
    if (UseOf(uses.list, block) || HoldsArray(uses, block)) return false;
    due.push_back(block.start);
    return true;
  });
  uses.has_any = !uses.list.empty() || !uses.kept.empty();
  lock.unlock();
  std::ranges::for_each(due, ReleaseHeapBlock);
}

}  // namespace

void WatchForFree(const void* address) { WatchHeapBlock(address, OnFree); }

void WatchArray(const Memory& buffer) {
  WatchForFree(buffer.host_pointer);
  PendingUses& uses = ThePendingUses();
  const std::lock_guard lock(uses.mutex);
  uses.arrays.emplace(reinterpret_cast<uintptr_t>(buffer.host_pointer), Share(buffer));
  if (uses.arrays.size() <= 2 * uses.arrays_after_sweep) return;
  std::erase_if(uses.arrays, [](const auto& array) { return IsGone(array.second); });
  uses.arrays_after_sweep = uses.arrays.size();
}

void WatchPendingUse(Call& call, const Box& box, std::string what, const SharedCommand& command,
                     bool is_guarded) {
  if (call.is_blocking() || box.empty()) return;
  const auto context = Share(*call.context);
  // One that is held back has not begun.
  const Doubt delay = command->Delay();
  const auto accuse = [=](size_t offset, bool writes) -> std::optional<Finding> {
    if ((delay | Doubt::AboutFunction(context->UnseenSince(command->enqueued_at))).Excuses(kHostUsedEarly))
      return std::nullopt;
    return Finding{.rule = &kHostUsedEarly,
                   .message = fmt::format(
                       "the host {} byte {} of {}, before anything has waited for that non-blocking call",
                       writes ? "writes" : "reads", offset, what),
                   .api = command->caller.api,
                   .stack = command->caller.stack,
                   .hint = "make the call blocking, or wait for its event first"};
  };
  Add({box, command, context, std::move(what), is_guarded ? GuardHostMemory(box, accuse) : nullptr});
}

void AddHostUseTracking() {
  if (Config().checks != Checks::kAll) return;
  OnEvery<Phase::kCheckHandles>(AnyFunction, [](Call&) { ReportStrayAccesses(); });
  OnEvery<Phase::kCompletion>(AnyFunction, EndCompletedUses);
  On<Phase::kReview, &Api::clReleaseMemObject>([](Call& call) { EndCompletedUses(call); });
  OnEvery<Phase::kCommit>(
      [](const Signature& signature) { return signature.is_command || signature.creates; },
      [](Call& call) {
        if (call.is_outermost() && ThisThread().open_callbacks == 0) WatchThisThread();
      });
}

}  // namespace clsan
