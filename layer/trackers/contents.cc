// Reading a memory object that nothing has ever written.
#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

bool IsWritten(const Touch& touch) { return touch.memory->storage->written.load(std::memory_order_relaxed); }

void CheckRead(Call& call, const Usage& usage, const Command& command, const Touch& touch) {
  const Launch* launch = usage.launch().get();
  if (touch.box.empty()) return;
  if (launch ? !ReadsBeforeAnyWrite(*launch, touch) : usage.host().empty()) return;
  // A command that is held back may run after a later write.
  const Doubt doubt =
      command.Delay() | Doubt::AboutFunction(call.context->UnseenSince(touch.memory->storage->born_at));
  if (doubt.Excuses(kNeverWritten, launch ? launch->kernel_name : "")) return;
  Finding& finding =
      call.Report(kNeverWritten, "{} reads {}{}, but nothing has written it since it was created",
                  Actor(call.signature.name, launch), *touch.memory, Through(launch, touch))
          .Add(History(*touch.memory))
          .Hint("new memory does not hold zeros; fill it, or create it with CL_MEM_COPY_HOST_PTR");
  finding.subject = Through(launch, touch);
  if (launch) finding.kernel = launch->kernel_name;
}

}  // namespace

void CheckContents(Call& call, const Usage& usage, const Command& command) {
  const std::span<const Touch> touches = usage.touches();
  if (std::ranges::all_of(touches, IsWritten)) return;
  for (const Touch& touch : touches) {
    if (touch.reads && !IsWritten(touch)) CheckRead(call, usage, command, touch);
  }
  for (const Touch& touch : touches) {
    if (touch.writes) Writable(*touch.memory->storage).written = true;
  }
}

void AddContentTracking() {
  On<Phase::kCommit, &Api::clEnqueueNativeKernel>(
      [](Call& call, auto, auto, auto, auto, cl_uint count, const cl_mem* buffers, auto...) {
        for (cl_mem handle : std::span(buffers, count)) {
          Memory& storage = Writable(*call.Get<Memory>(handle).storage);
          storage.written = true;
          storage.CountAsDefined();
        }
      });
}

}  // namespace clsan
