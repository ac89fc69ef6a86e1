// The way of a command through the trackers.
#include "layer/checks/shared.h"
#include "layer/hook/hook.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/report/reporter.h"

namespace clsan {

void TrackBeforeDriver(Call& call, const Usage& usage) {
  if (usage.touches().empty()) return;
  CheckMutable(call, usage);
  CheckNotMapped(call, usage);
  CheckSharedHostMemory(call, usage);
  if (Config().checks != Checks::kAll) return;
  CheckHostViews(call, usage);
  if (call.stopped) return;
  CheckElementTypes(call, usage);
  if (usage.launch()) return;
  FetchDefinedness(call, usage);
  MirrorWrites(call, usage);
}

SharedCommand TrackEnqueued(Call& call, const Usage& usage) {
  SharedCommand command = RecordCommand(call, usage.launch());
  NoteUsesOfHeldFrees(call, usage, command);
  CheckOrder(call, usage, command);
  for (const HostUse& use : usage.host()) WatchHostMemory(call, use, command);
  CheckContents(call, usage, *command);
  if (Config().checks == Checks::kAll) RecordHostViews(call, usage, command);
  if (call.signature.map_flags) RecordMapping(call, usage, command);
  if (call.is_blocking()) {
    Writable(*command).MarkComplete();
    call.RunCompletionSteps();
  }
  return command;
}

void AddCommandTracking() {
  const auto is_plain = [](const Signature& signature) {
    return signature.names_queue && !signature.is_launch;
  };
  OnEvery<Phase::kTrack>(is_plain, [](Call& call) { TrackBeforeDriver(call, call.usage()); });
  if (Config().checks == Checks::kAll)
    OnEvery<Phase::kCompletion>(AnyFunction, [](Call&) { JudgeReadBacks(); });
  OnEvery<Phase::kRecord>(is_plain, [](Call& call) { TrackEnqueued(call, call.usage()); });
}

}  // namespace clsan
