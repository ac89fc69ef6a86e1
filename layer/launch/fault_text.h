#pragma once

#include "layer/state/launch.h"

namespace clsan {

// All that went wrong in one way at one site during one launch.
struct Fault {
  const Launch& launch;
  const Site& site;
  FaultKind kind;
  uint32_t items;
  const FaultRecord* record;  // Of the first work-item; null if the log had no room for it.
  // The other access of a race. Its work-item is numbered group by group.
  const Site* other_site = nullptr;
  uint64_t other_item = 0;
};

Finding DescribeFault(const Fault& fault);

}  // namespace clsan
