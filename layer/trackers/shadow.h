// Lays out and clears the shadow memory of a launch.
#pragma once

#include <mutex>

#include "layer/programs/twin_kernel.h"
#include "layer/state/launch.h"
#include "layer/state/queue.h"
#include "layer/trackers/definedness.h"

namespace clsan {

struct TwinChecks;

// The sites that a launch needs checked under checks=all, ascending. It spares those that are proved, and
// only reach private memory, images, or buffers that are wholly initialized and that the launch does not
// write.
std::vector<uint32_t> SitesForAllChecks(const Launch& launch);

// Lays out cells for the bytes that the launch may write, and for its local memory.
Shadow PlanShadow(const Launch& launch, const TwinChecks& checks);

// A queue's cells. Its launches use them in turn, so the lock is held from Clear to the launch.
class CellBuffer {
 public:
  // Enqueues the clearing of the shadow's cells, or strikes them from it where they cannot be had.
  Owned<cl_event> Clear(const Queue& queue, Shadow& shadow);
  void SetLastUser(cl_event launch);

  std::recursive_mutex mutex;

 private:
  Owned<cl_mem> buffer_;
  size_t bytes_ = 0;
  Owned<cl_event> last_user_;  // Only on an out-of-order queue.
};

}  // namespace clsan
