// Reading a memory object that nothing has ever written.
#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/launch.h"

namespace clsan {
namespace {

bool IsWritten(const Touch& touch) { return touch.memory->storage->written.load(std::memory_order_relaxed); }

void CheckRead(Call& call, const Touch& touch) {
  const Launch* launch = call.effects().launch.get();
  if (touch.box.empty()) return;
  if (launch ? !ReadsBeforeAnyWrite(*launch, touch) : call.effects().host.empty()) return;
  // A command that is held back may run after a later write.
  const Doubt doubt = call.effects().command->Delay() |
                      Doubt::AboutFunction(call.context->UnseenSince(touch.memory->storage->born_at));
  if (doubt.Excuses(kNeverWritten, launch ? launch->kernel_name : "")) return;
  Finding& finding =
      call.Report(kNeverWritten, "{} reads {}{}, but nothing has written it since it was created",
                  Actor(call.signature.name, launch), *touch.memory, Through(launch, touch))
          .Add(History(*touch.memory))
          .Hint("new memory does not hold zeros; fill it, or create it with CL_MEM_COPY_HOST_PTR");
  finding.subject = Through(launch, touch);
  if (launch) finding.kernel = launch->kernel_name;
}

void CheckContents(Call& call) {
  const std::span<const Touch> touches = TouchesOf(call.effects());
  if (std::ranges::all_of(touches, IsWritten)) return;
  for (const Touch& touch : touches) {
    if (touch.reads && !IsWritten(touch)) CheckRead(call, touch);
  }
  for (const Touch& touch : touches) {
    if (touch.writes) touch.memory->storage->written = true;
  }
}

}  // namespace

void AddContentChecks() { OnCommand(CheckContents); }

}  // namespace clsan
