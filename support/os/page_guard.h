// Catches a thread's own loads and stores to given bytes, where they happen.
//
// The pages get a protection key, and only the program's threads are denied it, only between their OpenCL
// calls. So the driver uses the memory as ever, and nothing is moved. An access to other data on such a page
// is let through, one instruction at a time. The kernel would honour the key too, so such a thread's system
// calls are intercepted.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>

#include "support/os/guard_obstacles.h"

namespace clsan {

struct GuardedBytes {
  uintptr_t begin = 0;
  size_t row = 0, pitch = 0, rows = 1;
  uintptr_t end() const { return begin + (rows - 1) * pitch + row; }
};

struct StrayAccess {
  uintptr_t address = 0;
  bool writes = false;
  std::array<void*, 24> frames{};
  size_t frame_count = 0;
};

class PageGuard {
 public:
  static std::expected<std::unique_ptr<PageGuard>, const GuardObstacle*> Place(const GuardedBytes& bytes);
  explicit PageGuard(size_t slot) : slot_(slot) {}
  PageGuard(const PageGuard&) = delete;
  PageGuard& operator=(const PageGuard&) = delete;
  ~PageGuard();

  // Only the first is noted.
  std::optional<StrayAccess> access() const;
  // Gives up the pages that it shares with other data, if those are used too often. True the first time.
  bool DropBusyPages();

 private:
  const size_t slot_;
};

// Whether any guard has had an access, or has become busy, since the last call.
bool TakeGuardNews();
// Why a thread could not be watched, once; or null.
const GuardObstacle* TakeGuardObstacle();

// For a thread of the program's, never one of the driver's.
void WatchThisThread();
bool IsWatchedThread();

inline std::atomic<bool> has_had_page_guards = false;
// Around the time that a thread spends in the layer and the driver.
void SuspendGuards();
void ResumeGuards();

}  // namespace clsan
