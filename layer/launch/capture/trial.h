// The runs of one audit, and what follows from them.
#pragma once

#include "layer/launch/capture/audit.h"

namespace clsan {

// Why the two forms of a kernel can differ, or be unsafe to repeat, before either has run.
std::optional<Unchecked> AuditObstacle(const Launch& launch);
Unchecked FollowsPointers();

// Waits for the device. Reports a mismatch, or counts a difference that it excuses. Throws a CopyFailure.
void RunTrial(const Audit& audit);

// Returns its log. Waits and throws likewise.
std::vector<std::byte> RunTwinOnCopies(const Audit& audit);

}  // namespace clsan
