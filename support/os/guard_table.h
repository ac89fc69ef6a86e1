// What page_guard.cc shares with the signal handlers of guard_signals.cc.
#pragma once

#include "support/os/page_guard.h"

namespace clsan {

inline constexpr uintptr_t kPageBytes = 4096;

struct GuardSlot {
  enum State : uint8_t { kFree, kLive, kBeingHit, kHit };
  bool HasPage(uintptr_t from, uintptr_t to) const {
    return state != kFree && from < pages_end && pages_begin < to;
  }

  std::atomic<State> state = kFree;
  GuardedBytes bytes;
  std::atomic<uintptr_t> pages_begin = 0, pages_end = 0;  // Those that have the key.
  std::atomic<uint32_t> steps = 0;                        // Over other data on them.
  StrayAccess access;
};
inline constexpr uint32_t kMaxStepsOfAGuard = 2048;

struct GuardTable {
  std::array<GuardSlot, 256> slots;
  std::atomic<int> live = 0;
  std::atomic<uint64_t> steps = 0;
  std::atomic<bool> has_news = false;
  int key = -1;
};
inline constinit GuardTable guard_table;

// Null if all is well. Installs the handlers.
const GuardObstacle* PrepareSignals();

}  // namespace clsan
