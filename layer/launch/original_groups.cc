#include "layer/launch/original_groups.h"

#include "support/driver/owned.h"

namespace clsan {

OriginalGroups::OriginalGroups(const Queue& queue) : queue_(queue.cl()) {
  if (queue.platform->version < 12) return;
  // Intel's older form has no name in the list of extensions.
  const char* name = queue.device->info().Has("cl_khr_suggested_local_work_size")
                         ? "clGetKernelSuggestedLocalWorkSizeKHR"
                         : "clGetKernelSuggestedLocalWorkSizeINTEL";
  suggest_ = ExtensionFunction<decltype(suggest_)>(queue.platform->cl(), name);
}

std::optional<Triple> OriginalGroups::Of(const Kernel& kernel, const std::shared_ptr<const Launch>& launch) {
  const Range& range = launch->range;
  // A driver may reject NULL for a kernel with a required size, and then must reject it for the twin too.
  if (!suggest_ || range.has_local || launch->info->required_group[0]) return std::nullopt;
  Answer& known = answers_[kernel.serial % answers_.size()];
  std::unique_lock lock(mutex_);
  if (!known.launch.owner_before(launch) && !launch.owner_before(known.launch)) return known.groups;
  lock.unlock();

  Triple sizes{1, 1, 1};
  const bool answered = !std::ranges::contains(range.global, 0) &&
                        suggest_(queue_, kernel.cl(), range.dimensions, range.offset.data(),
                                 range.global.data(), sizes.data()) == CL_SUCCESS;
  std::fill(sizes.begin() + range.dimensions, sizes.end(), 1);
  lock.lock();
  known = {launch, answered && !std::ranges::contains(sizes, 0) ? std::optional(sizes) : std::nullopt};
  return known.groups;
}

}  // namespace clsan
