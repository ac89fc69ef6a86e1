// What goes wrong between threads, callbacks and queues.
#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

void CheckArgumentsAreOwn(Call& call) {
  auto& kernel = Writable(call.Get<Kernel>(call.ArgumentAt<cl_kernel>(1)));
  if (!kernel.has_lost_values.load(std::memory_order_relaxed)) return;
  const auto is_own = [&](const Kernel::LostValue& lost) { return lost.thread == call.thread_serial(); };
  std::unique_lock lock(kernel.mutex);
  const auto found = std::ranges::find_if(kernel.lost_values, is_own);
  if (found == kernel.lost_values.end()) return;
  const Kernel::LostValue lost = *found;
  std::erase_if(kernel.lost_values, is_own);
  lock.unlock();
  const Parameter* parameter = kernel.ParameterAt(lost.index);
  call.Report(kArgOverwritten,
              "kernel {}: this thread set argument {}{}, but another thread replaced the value before this "
              "launch",
              kernel.name, lost.index, parameter ? fmt::format(", `{}`", parameter->name) : "")
      .Add({"replaced", fmt::format("by {}", lost.replaced.api), lost.replaced.stack})
      .Hint(
          "give each thread a kernel object of its own, or hold one lock from the first argument to the "
          "launch")
      .kernel = kernel.name;
}

void CheckNotInCallback(Call& call) {
  if (ThisThread().open_callbacks == 0 || !call.waits()) return;
  const auto is_over = [](const Event* event) {
    return event->command ? event->command->position.complete() : event->status_set.load();
  };
  if (!call.queue && std::ranges::all_of(WaitList(call), is_over)) return;
  call.Report(kBlockingInCallback, "{} blocks, and was called from an event's callback", call.signature.name)
      .Hint(
          "the driver's own thread may be the one that waits; use a non-blocking call and clFlush, or hand "
          "the work to another thread");
}

void NoteFlush(const Queue& queue) {
  Writable(queue).flushed = queue.enqueued.load(std::memory_order_relaxed);
}

void CheckAwaitedAreFlushed(Call& call) {
  if (!call.word(*call.signature.wait_list)) return;
  for (const Event* event : WaitList(call)) {
    const Command* command = event->command.get();
    if (!command || event->queue == call.queue || event->queue->released() ||
        command->number <= event->queue->flushed || command->position.complete())
      continue;
    call.Report(kUnflushedWait, "this command on {} waits for {} of {}, which has not been flushed since",
                *call.queue, *event, *event->queue)
        .Add(History(*event))
        .Hint(
            "call clFlush on that queue; some drivers start nothing before, and a wait for this command then "
            "hangs");
    return;
  }
}

}  // namespace

void AddThreadTracking() {
  OnEvery<Phase::kTrack>(&Signature::is_launch, CheckArgumentsAreOwn);
  OnEvery<Phase::kTrack>(
      [](const Signature& signature) { return signature.blocking || signature.always_waits; },
      CheckNotInCallback);
  OnEvery<Phase::kTrack>(
      [](const Signature& signature) { return signature.names_queue && signature.wait_list; },
      CheckAwaitedAreFlushed);
  On<Phase::kCommit, &Api::clFlush, &Api::clFinish>([](Call& call) { NoteFlush(*call.queue); });
  OnEvery<Phase::kCommit>(
      [](const Signature& signature) { return signature.names_queue && signature.blocking; },
      [](Call& call) {
        if (call.is_blocking()) NoteFlush(*call.queue);
      });
  On<Phase::kCommit, &Api::clWaitForEvents>([](Call& call) {
    for (const Event* event : WaitList(call)) {
      if (event->queue) NoteFlush(*event->queue);
    }
  });
}

}  // namespace clsan
