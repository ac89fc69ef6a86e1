#include "layer/state/device.h"

#include "support/driver/device_identity.h"

namespace clsan {
namespace {

// "OpenCL 3.0 vendor text"
int ParseVersion(const std::string& text) {
  return text.size() < 10 ? 0 : (text[7] - '0') * 10 + (text[9] - '0');
}

DeviceInfo QueryDevice(cl_device_id device, cl_platform_id platform) {
  const auto get = [&]<class T>(T& value, cl_device_info name) {
    value = Query<T>(Next().clGetDeviceInfo, device, name);
  };
  const auto number = [&](cl_device_info name) {
    return Query<cl_uint>(Next().clGetDeviceInfo, device, name);
  };
  const auto text = [&](cl_device_info name) { return QueryText(Next().clGetDeviceInfo, device, name); };
  DeviceInfo info;
  info.name = text(CL_DEVICE_NAME);
  info.extensions = " " + text(CL_DEVICE_EXTENSIONS) + " ";
  info.identity = DeviceIdentity(device, platform);
  info.compiles_at_launch =
      QueryText(Next().clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language";
  info.doubles_at_barriers = info.repeats_in_columns =
      info.compiles_at_launch && std::strtol(text(CL_DRIVER_VERSION).c_str(), nullptr, 10) < 7;
  info.version = ParseVersion(text(CL_DEVICE_VERSION));
  get(info.type, CL_DEVICE_TYPE);
  get(info.address_bits, CL_DEVICE_ADDRESS_BITS);
  get(info.max_allocation, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  get(info.global_memory, CL_DEVICE_GLOBAL_MEM_SIZE);
  get(info.local_memory, CL_DEVICE_LOCAL_MEM_SIZE);
  get(info.constant_memory, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  get(info.max_group, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info.base_alignment = std::max<size_t>(number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
  info.max_items = QueryList<size_t>(Next().clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  info.non_uniform_groups =
      info.version >= 30 ? number(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) : info.version >= 20;
  info.non_uniform_groups |= info.Has("cl_arm_non_uniform_work_group_size");
  info.sub_groups = info.Has("cl_khr_subgroups") || info.Has("cl_intel_subgroups") ||
                    (info.version >= 21 && number(CL_DEVICE_MAX_NUM_SUB_GROUPS));
  if (info.version >= 20) get(info.svm, CL_DEVICE_SVM_CAPABILITIES);
  info.system_usm =
      info.Has("cl_intel_unified_shared_memory") &&
      Query<cl_bitfield>(Next().clGetDeviceInfo, device, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL);
  info.images = number(CL_DEVICE_IMAGE_SUPPORT);
  if (!info.images) return info;
  get(info.max_2d[0], CL_DEVICE_IMAGE2D_MAX_WIDTH);
  get(info.max_2d[1], CL_DEVICE_IMAGE2D_MAX_HEIGHT);
  get(info.max_3d[0], CL_DEVICE_IMAGE3D_MAX_WIDTH);
  get(info.max_3d[1], CL_DEVICE_IMAGE3D_MAX_HEIGHT);
  get(info.max_3d[2], CL_DEVICE_IMAGE3D_MAX_DEPTH);
  get(info.max_layers, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
  get(info.max_buffer_pixels, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
  if (info.version >= 20 || info.Has("cl_khr_image2d_from_buffer")) {
    get(info.pitch_alignment, CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
    get(info.image_base_alignment, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT);
  }
  return info;
}

}  // namespace

int VersionOf(cl_platform_id platform) {
  return ParseVersion(QueryText(Next().clGetPlatformInfo, platform, CL_PLATFORM_VERSION));
}

bool DeviceInfo::Has(std::string_view extension) const {
  return extensions.contains(fmt::format(" {} ", extension));
}

const DeviceInfo& Device::info() const {
  queried_.Run([this] { info_ = QueryDevice(cl(), platform->cl()); });
  return info_;
}

}  // namespace clsan
