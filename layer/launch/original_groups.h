// The work-groups that the driver would give a kernel whose launch names no local size. It chooses by what
// the compiled kernel needs, so its twin would often get others.
#pragma once

#include <CL/cl_ext.h>

#include <array>
#include <mutex>
#include <optional>

#include "layer/state/launch.h"
#include "layer/state/queue.h"

namespace clsan {

// Of the launches on one queue.
class OriginalGroups {
 public:
  explicit OriginalGroups(const Queue& queue);

  // Nothing where the launch or the kernel names a size, or the driver cannot say. `kernel` must still
  // hold the launch's arguments.
  std::optional<Triple> Of(const Kernel& kernel, const std::shared_ptr<const Launch>& launch);

 private:
  struct Answer {
    std::weak_ptr<const Launch> launch;
    std::optional<Triple> groups;
  };

  cl_command_queue queue_;
  clGetKernelSuggestedLocalWorkSizeKHR_fn suggest_ = nullptr;
  SpinLock mutex_;
  std::array<Answer, 64> answers_;  // By the kernel's serial.
};

}  // namespace clsan
