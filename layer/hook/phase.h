// The phases of a call, in the order in which they run. Steps of different files never rely on their order
// within one phase.
#pragma once

#include <cstdint>

namespace clsan {

enum class Phase : uint8_t {
  // Before the driver. Once a step stops the call, the rest of these are skipped.
  kLookUp,        // Objects that were made unseen get their records. Skipped while there can be none.
  kCheckHandles,  // What every call must get right. Later steps rely on it.
  kCheck,         // The function's own rules.
  kTrack,         // Rules with a memory.
  kCommit,        // Records that cannot wait for the driver, which may let another thread act at once.

  // After the driver, unless the call was stopped.
  kRecord,   // On success: new objects and commands.
  kReview,   // On success: what needs those records.
  kFailure,  // The driver returned an error.

  kMishap,  // The call was refused, was stopped or failed.

  // Whenever the program learns that commands are complete: in a wait, a query or before a callback.
  kCompletion,
};

}  // namespace clsan
