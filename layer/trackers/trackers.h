// Rules with a memory. Each file here has one topic.
#pragma once

#include "layer/hook/call.h"

namespace clsan {

using SharedCommand = std::shared_ptr<const Command>;

// Every command passes these two: a launch in its pipeline, and the others by AddCommandTracking.
void TrackBeforeDriver(Call& call, const Usage& usage);
SharedCommand TrackEnqueued(Call& call, const Usage& usage);

// Their parts.
void CheckNotMapped(Call& call, const Usage& usage);
void CheckSharedHostMemory(Call& call, const Usage& usage);
void MirrorWrites(Call& call, const Usage& usage);
void CheckElementTypes(Call& call, const Usage& usage);
// Under checks=all, whether a pending command may write that memory.
bool MayBeWrittenByCommand(const Context& context, const HostUse& use);
void FetchDefinedness(Call& call, const Usage& usage);
void JudgeReadBacks();
void NoteUsesOfHeldFrees(Call& call, const Usage& usage, const SharedCommand& command);
void CheckOrder(Call& call, const Usage& usage, const SharedCommand& command);
void CheckContents(Call& call, const Usage& usage, const Command& command);
void WatchHostMemory(Call& call, const HostUse& use, const SharedCommand& command);
void CheckHostViews(Call& call, const Usage& usage);
void RecordHostViews(Call& call, const Usage& usage, const SharedCommand& command);
void GuardAfterUnmap(Call& call, const Memory& memory, const Mapping& mapping);
// `box` counts from address 0, and `what` says what it is to the command.
void WatchPendingUse(Call& call, const Box& box, std::string what, const SharedCommand& command,
                     bool is_guarded);
// Its array is kept for as long as the buffer lives, even if the program frees it.
void WatchArray(const Memory& buffer);
void WatchForFree(const void* address);
void RecordMapping(Call& call, const Usage& usage, const SharedCommand& command);

// Reports what the analyzer found in the source, once for each build.
void ReportSourceFindings(Call& call, const Program& program);
void ReportSourceFindings(Call& call, const Launch& launch);

void AddBuildTracking();
void AddCommandTracking();
void AddContentTracking();
void AddEarlyFreeTracking();
void AddElementTypeTracking();
void AddHeldFreeTracking();
void AddHostMemoryTracking();
void AddHostUseTracking();
void AddHostViewTracking();
void AddMappingTracking();
void AddThreadTracking();
void AddWaitTracking();

}  // namespace clsan
