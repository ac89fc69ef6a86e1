// Under checks=all, host memory that the program must leave alone for a while.
#pragma once

#include <functional>

#include "layer/state/box.h"
#include "support/os/page_guard.h"
#include "support/report/finding.h"

namespace clsan {

// It watches until its owner drops it, or until it has had an access.
struct HostGuard {
  // Words an access that is `offset` bytes into the range; or returns nothing where that is no fault.
  using Accusation = std::function<std::optional<Finding>(size_t offset, bool writes)>;

  Box box;  // From address 0.
  Accusation accuse;
  std::unique_ptr<PageGuard> pages;
};

// Null if there can be none, which is counted.
std::shared_ptr<HostGuard> GuardHostMemory(const Box& box, HostGuard::Accusation accuse);
// For memory that has changed hands.
void LiftHostGuards(const Box& box);
void ReportStrayAccesses();

}  // namespace clsan
