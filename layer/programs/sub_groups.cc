#include "layer/programs/sub_groups.h"

#include "support/driver/driver.h"

namespace clsan {

size_t SubGroupSize(cl_kernel kernel, const Device& device, const Range& range) {
  const DeviceInfo& info = device.info();
  const auto query = info.version >= 21 ? Next().clGetKernelSubGroupInfo : Next().clGetKernelSubGroupInfoKHR;
  if (!info.sub_groups || !query) return 0;
  // Where the driver chooses the groups, any size that it might choose serves to compare two kernels.
  constexpr size_t kUsualGroup = 64;
  const Triple local = range.has_local ? range.local : Triple{std::min(kUsualGroup, info.max_group), 1, 1};
  return Query<size_t>(query, kernel, device.cl(), CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                       range.dimensions * sizeof(size_t), local.data());
}

}  // namespace clsan
