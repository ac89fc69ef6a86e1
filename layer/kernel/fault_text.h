#pragma once

#include "layer/kernel/launch.h"

namespace clsan {

// All that went wrong in one way at one site during one launch.
struct Fault {
  const Launch& launch;
  const Site& site;
  FaultKind kind;
  uint32_t items;
  const FaultRecord* record;  // Of the first work-item; null if the log had no room for it.
};

Finding DescribeFault(const Fault& fault);

}  // namespace clsan
