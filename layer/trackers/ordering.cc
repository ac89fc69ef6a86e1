// Commands that touch the same bytes with nothing to order them.
#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

constexpr size_t kAccessesKept = 32;

struct Clash {
  size_t byte;
  bool earlier_writes, later_writes;
};

std::optional<Clash> CertainClash(const PendingAccess& earlier, const Command& command, const Touch& touch) {
  const std::vector<Touch> later_touches = CertainTouches(command.launch.get(), touch);
  for (const Touch& first : CertainTouches(earlier.command->launch.get(), earlier.touch)) {
    for (const Touch& second : later_touches) {
      if ((first.writes || second.writes) && !(first.atomic && second.atomic) &&
          first.box.Overlaps(second.box)) {
        return Clash{std::max(first.box.offset, second.box.offset), first.writes, second.writes};
      }
    }
  }
  return std::nullopt;
}

void ReportClash(Call& call, const PendingAccess& earlier, const Command& command, const Touch& touch,
                 const Clash& clash) {
  const Command& other = *earlier.command;
  const std::string other_actor = Actor(other.caller.api, other.launch.get());
  Finding& finding =
      call.Report(kUnorderedCommands,
                  "{} on queue #{} {} {}{}, and {} on queue #{} {} the same bytes{} (from byte {}), but "
                  "nothing orders the two",
                  Actor(command.caller.api, command.launch.get()), command.queue_serial,
                  clash.later_writes ? "writes" : "reads", *touch.memory,
                  Through(command.launch.get(), touch), other_actor, other.queue_serial,
                  clash.earlier_writes ? "writes" : "reads", Through(other.launch.get(), earlier.touch),
                  clash.byte)
          .Add({"earlier", other_actor + " enqueued", other.caller.stack})
          .Add(History(*touch.memory))
          .Hint("put the earlier command's event in this one's wait list; {}",
                other.queue_serial == command.queue_serial ? "this queue runs commands out of order"
                                                           : "clFlush does not wait");
  finding.subject = fmt::format("{}", fmt::ptr(other.caller.stack));
  if (command.launch) finding.kernel = command.launch->kernel_name;
}

// Keeps the list short: what is complete, or is superseded by `access`, can no longer matter.
void Remember(std::vector<PendingAccess>& accesses, PendingAccess access) {
  const Touch& touch = access.touch;
  std::erase_if(accesses, [&](const PendingAccess& old) {
    return old.command->position.complete() ||
           (old.touch.box == touch.box && (touch.writes || !old.touch.writes) && !old.forgotten &&
            access.command->Follows(old.command->position));
  });
  accesses.push_back(std::move(access));
  if (accesses.size() <= kAccessesKept) return;
  const Touch& oldest = accesses[0].touch;
  Touch& merged = accesses[1].touch;
  const size_t begin = std::min(oldest.box.offset, merged.box.offset);
  merged.box = Box::Line(begin, std::max(oldest.box.end(), merged.box.end()) - begin);
  merged.writes |= oldest.writes;
  accesses[1].forgotten = true;
  accesses.erase(accesses.begin());
}

void CheckTouch(Call& call, const std::shared_ptr<const Command>& command, const Touch& touch) {
  Memory& storage = Writable(*touch.memory->storage);
  std::vector<PendingAccess> unordered;
  std::unique_lock lock(storage.mutex);
  for (const PendingAccess& earlier : storage.accesses) {
    if ((touch.writes || earlier.touch.writes) && !command->Follows(earlier.command->position) &&
        earlier.touch.box.Overlaps(touch.box)) {
      unordered.push_back(earlier);
    }
  }
  Remember(storage.accesses, {command, touch});
  lock.unlock();

  for (const PendingAccess& earlier : unordered) {
    const auto clash = earlier.forgotten ? std::nullopt : CertainClash(earlier, *command, touch);
    if (!clash && !earlier.forgotten) continue;
    const Doubt forgotten(
        "over 32 commands were pending on one memory object, so the oldest were not compared",
        "order the commands with events");
    const Doubt atomics("kernels and the host may order their accesses by SVM atomics", "none yet");
    const Doubt doubt =
        earlier.forgotten ? forgotten
        : storage.is_shared && (storage.flags & CL_MEM_SVM_ATOMICS)
            ? atomics
            : command->Delay() | earlier.command->Delay() |
                  Doubt::AboutFunction(call.context->UnseenSince(earlier.command->enqueued_at));
    if (!doubt.Excuses(kUnorderedCommands, command->launch ? command->launch->kernel_name : ""))
      return ReportClash(call, earlier, *command, touch, *clash);
  }
}

}  // namespace

void CheckOrder(Call& call, const Usage& usage, const SharedCommand& command) {
  for (const Touch& touch : usage.touches()) CheckTouch(call, command, touch);
}

}  // namespace clsan
