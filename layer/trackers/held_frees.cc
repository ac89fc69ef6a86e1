// Commands that use shared memory whose free waits for a user event. They are judged when that is set.
#include "layer/hook/hook.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

void NoteUse(const Call& call, const void* pointer, const SharedCommand& command) {
  const auto allocation = pointer ? call.context->AllocationAt(pointer) : std::nullopt;
  if (!allocation || !allocation->MayStillBeUsedOn(call.queue)) return;
  for (const auto& gate : allocation->gates) {
    const std::lock_guard lock(gate->mutex);
    Writable(*gate).must_follow.push_back(command);
  }
}

void CheckUsesAreOver(Call& call, cl_event handle, cl_int) {
  auto& gate = Writable(call.Get<Event>(handle));
  std::unique_lock lock(gate.mutex);
  const auto uses = std::exchange(gate.must_follow, {});
  lock.unlock();
  if (std::ranges::any_of(uses, [](const auto& use) { return !use->position.complete(); }))
    std::ignore = Doubt::AboutUserEvent().Excuses(kSvmRange);
}

}  // namespace

void NoteUsesOfHeldFrees(Call& call, const Usage& usage, const SharedCommand& command) {
  if (!call.context->MayHoldFreesBack()) return;
  if (usage.launch()) {
    for (const Argument& argument : usage.launch()->arguments) {
      if (argument.is_pointer()) NoteUse(call, argument.pointer(), command);
    }
    return;
  }
  for (const Param& param : call.signature.params) {
    if (param.type != Param::Type::kPointer) continue;
    NoteUse(call, call.As<const void*>(param), command);
    if (param.name != "svm_pointers" || !call.signature.FindParam("sizes")) continue;
    for (const void* migrated : call.List<const void*>(param)) NoteUse(call, migrated, command);
  }
}

void AddHeldFreeTracking() { On<Phase::kTrack, &Api::clSetUserEventStatus>(CheckUsesAreOver); }

}  // namespace clsan
