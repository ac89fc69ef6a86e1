// Platforms, devices, contexts, queues and samplers.
#include "layer/checks/handles.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

bool IsDeviceType(cl_device_type type) {
  return type == CL_DEVICE_TYPE_ALL || (type != 0 && type < CL_DEVICE_TYPE_CUSTOM << 1);
}

void CheckDeviceType(Call& call, cl_device_type type) {
  if (!IsDeviceType(type)) {
    call.Suspect(kInvalidValue, "device_type ({:#x}) is not a set of CL_DEVICE_TYPE flags", type);
  }
}

void ExplainNoDevice(Call& call, cl_device_type type) {
  // NVIDIA's driver calls CL_DEVICE_TYPE_CUSTOM invalid.
  if (call.status == CL_DEVICE_NOT_FOUND || call.status == CL_DEVICE_NOT_AVAILABLE ||
      (call.status == CL_INVALID_DEVICE_TYPE && IsDeviceType(type))) {
    call.Report(kFailedProbe, "there is no available device of type {:#x}", type);
  }
}

void CheckContext(Call& call, const cl_context_properties* properties, bool has_callback,
                  const void* user_data) {
  if (!has_callback && user_data) call.Report(kNullPointer, "pfn_notify is NULL, but user_data is not");
  CheckProperties(call, reinterpret_cast<const uint64_t*>(properties),
                  [&](uint64_t name, uint64_t value) -> std::optional<bool> {
                    if (name == CL_CONTEXT_INTEROP_USER_SYNC) return value <= CL_TRUE;
                    if (name != CL_CONTEXT_PLATFORM) return std::nullopt;
                    const auto* platform = reinterpret_cast<const void*>(value);
                    if (platform && !IsPlainlyValid(call, call.FindAny(platform), Kind::kPlatform)) {
                      CheckDoubtfulHandle(call, "CL_CONTEXT_PLATFORM", platform, Kind::kPlatform,
                                          CL_INVALID_PLATFORM);
                    }
                    return platform != nullptr;
                  });
}

void CheckQueueFlags(Call& call, const Device& device, cl_command_queue_properties flags) {
  constexpr cl_command_queue_properties kHost =
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
  constexpr cl_command_queue_properties kDevice = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
  const bool on_device = flags & CL_QUEUE_ON_DEVICE;
  const bool takes_list = std::string_view(call.signature.name).contains("WithProperties");
  if (flags & ~(takes_list ? kHost | kDevice : kHost)) {
    call.MeetUnknown("flag");
    call.Suspect(kInvalidFlags, "the queue's properties ({:#x}) hold unknown flags", flags);
  } else if ((flags & kDevice) && !(on_device && (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))) {
    call.Report(
        kInvalidFlags,
        "a device-side queue needs both CL_QUEUE_ON_DEVICE and CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE");
  } else if (flags) {
    const auto offered = Query<cl_command_queue_properties>(
        Next().clGetDeviceInfo, device.cl(),
        on_device ? CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES : CL_DEVICE_QUEUE_ON_HOST_PROPERTIES);
    if (flags & kHost & ~offered) {
      call.Suspect(kUnsupportedFeature, "{} lacks {} queues", device.info().name,
                   on_device ? "device-side" : "out-of-order or profiling");
    }
  }
}

void CheckQueueProperties(Call& call, cl_context, cl_device_id handle, const cl_queue_properties* properties,
                          cl_int*) {
  CheckDeviceInContext(call, handle);
  bool on_device = false;
  std::optional<uint64_t> size;
  CheckProperties(call, properties, [&](uint64_t name, uint64_t value) -> std::optional<bool> {
    if (name == CL_QUEUE_SIZE) {
      size = value;
      return value <= Query<cl_uint>(Next().clGetDeviceInfo, handle, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE);
    }
    if (name != CL_QUEUE_PROPERTIES) return std::nullopt;
    on_device = value & CL_QUEUE_ON_DEVICE;
    CheckQueueFlags(call, call.Get<Device>(handle), value);
    return true;
  });
  if (size && !on_device)
    call.Suspect(kInvalidProperty, "CL_QUEUE_SIZE ({}) is only for a queue with CL_QUEUE_ON_DEVICE", *size);
}

// Returns how many sub-devices the partition asks for, or 0 where only the driver knows.
size_t CheckPartitionSizes(Call& call, cl_device_id device, const cl_device_partition_property* properties) {
  const auto units =
      static_cast<intptr_t>(Query<cl_uint>(Next().clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS));
  if (properties[0] == CL_DEVICE_PARTITION_EQUALLY) {
    if (properties[1] > 0 && properties[1] <= units) return units / properties[1];
    call.Report(kDevicePartition, "each sub-device is to have {} compute units, but the device has {}",
                properties[1], units);
  } else if (properties[0] == CL_DEVICE_PARTITION_BY_COUNTS) {
    size_t count = 0;
    size_t total = 0;
    for (; properties[count + 1] != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END; ++count)
      total = Sum(total, properties[count + 1]);
    const auto most = Query<cl_uint>(Next().clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
    if (count > 0 && count <= most && total <= static_cast<size_t>(units)) return count;
    call.Report(kDevicePartition,
                "{} sub-devices are to have {} compute units, but the device allows {} with {}", count, total,
                most, units);
  } else if (!(properties[1] & Query<cl_device_affinity_domain>(Next().clGetDeviceInfo, device,
                                                                CL_DEVICE_PARTITION_AFFINITY_DOMAIN))) {
    call.Suspect(kDevicePartition, "the device lacks the affinity domain {:#x}", properties[1]);
  }
  return 0;
}

void CheckPartition(Call& call, cl_device_id device, const cl_device_partition_property* properties,
                    cl_uint room, cl_device_id* out, cl_uint*) {
  const auto schemes =
      QueryList<cl_device_partition_property>(Next().clGetDeviceInfo, device, CL_DEVICE_PARTITION_PROPERTIES);
  if (properties[0] == 0 || !std::ranges::contains(schemes, properties[0])) {
    call.Suspect(kDevicePartition, "{} is not among the device's CL_DEVICE_PARTITION_PROPERTIES",
                 ConstantName(properties[0]));
  } else if (const size_t count = CheckPartitionSizes(call, device, properties); out && room < count) {
    call.Report(kListMismatch, "num_devices ({}) is less than the {} sub-devices of this partition", room,
                count);
  }
}

std::optional<bool> IsValidSamplerValue(uint64_t name, uint64_t value) {
  if (name == CL_SAMPLER_NORMALIZED_COORDS) return value <= CL_TRUE;
  if (name == CL_SAMPLER_ADDRESSING_MODE)
    return value >= CL_ADDRESS_NONE && value <= CL_ADDRESS_MIRRORED_REPEAT;
  if (name == CL_SAMPLER_FILTER_MODE) return IsOneOf(value, {CL_FILTER_NEAREST, CL_FILTER_LINEAR});
  return std::nullopt;
}

void CheckSampler(Call& call, bool normalized, uint64_t addressing) {
  if (!call.context->AnyDevice(std::mem_fn(&DeviceInfo::images))) {
    call.Report(kUnsupportedFeature, "no device of {} supports images", *call.context);
  } else if (!normalized && IsOneOf(addressing, {CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT})) {
    call.Suspect(kInvalidValue, "{} needs normalized coordinates",
                 ConstantName(static_cast<int64_t>(addressing)));
  }
}

}  // namespace

void AddPlatformChecks() {
  On<Phase::kCheck, &Api::clGetPlatformIDs>(
      [](Call& call, cl_uint room, cl_platform_id* platforms, cl_uint* count) {
        CheckOutputList(call, "platforms", room, platforms, count);
      });
  On<Phase::kFailure, &Api::clGetPlatformIDs>([](Call& call, auto...) {
    if (call.status == CL_PLATFORM_NOT_FOUND_KHR) call.Report(kFailedProbe, "there is no platform");
  });
  On<Phase::kCheck, &Api::clGetDeviceIDs>(
      [](Call& call, auto, cl_device_type type, cl_uint room, cl_device_id* devices, cl_uint* count) {
        CheckDeviceType(call, type);
        CheckOutputList(call, "devices", room, devices, count);
      });
  On<Phase::kFailure, &Api::clGetDeviceIDs, &Api::clCreateContextFromType>(
      [](Call& call, auto, cl_device_type type, auto...) { ExplainNoDevice(call, type); });
  On<Phase::kCheck, &Api::clCreateSubDevices>(CheckPartition);
  On<Phase::kFailure, &Api::clGetHostTimer, &Api::clGetDeviceAndHostTimer>([](Call& call, auto...) {
    if (call.status == CL_INVALID_OPERATION) call.Report(kFailedProbe, "the platform has no host timer");
  });

  On<Phase::kCheck, &Api::clCreateContext>([](Call& call, auto* properties, auto, auto, auto notify,
                                              void* user_data,
                                              auto) { CheckContext(call, properties, notify, user_data); });
  On<Phase::kCheck, &Api::clCreateContextFromType>(
      [](Call& call, auto* properties, cl_device_type type, auto notify, void* user_data, auto) {
        CheckContext(call, properties, notify, user_data);
        CheckDeviceType(call, type);
      });

  On<Phase::kCheck, &Api::clCreateCommandQueue>(
      [](Call& call, auto, cl_device_id device, cl_command_queue_properties flags, auto) {
        CheckDeviceInContext(call, device);
        CheckQueueFlags(call, call.Get<Device>(device), flags);
      });
  On<Phase::kCheck, &Api::clCreateCommandQueueWithProperties,
     &Extension::clCreateCommandQueueWithPropertiesKHR>(CheckQueueProperties);
  On<Phase::kCheck, &Api::clSetCommandQueueProperty>(
      [](Call& call, auto, cl_command_queue_properties flags, auto...) {
        CheckQueueFlags(call, *call.queue->device, flags);
      });
  On<Phase::kCheck, &Api::clSetDefaultDeviceCommandQueue>([](Call& call, auto, cl_device_id device, auto) {
    CheckDeviceInContext(call, device);
    if (!call.queue->on_device())
      call.Report(kWrongHandleType, "{} is a host queue, but must be a device-side one", *call.queue);
  });
  On<Phase::kFailure, &Api::clSetDefaultDeviceCommandQueue, &Api::clSetCommandQueueProperty,
     &Api::clSetProgramReleaseCallback, &Api::clGetKernelSubGroupInfo>([](Call& call, auto...) {
    if (call.status == CL_INVALID_OPERATION)
      call.Report(kUnsupportedFeature, "the device lacks this optional function");
  });

  On<Phase::kCheck, &Api::clCreateSampler>(
      [](Call& call, auto, cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter, auto) {
        CheckSampler(call, normalized, addressing);
        constexpr cl_uint kFirstOfExtensions = 0x2000;
        if (std::max(addressing, filter) >= kFirstOfExtensions) call.MeetUnknown("mode");
        if (IsValidSamplerValue(CL_SAMPLER_ADDRESSING_MODE, addressing) == false) {
          call.Report(kInvalidValue, "addressing_mode ({}) is no CL_ADDRESS value", ConstantName(addressing));
        }
        if (IsValidSamplerValue(CL_SAMPLER_FILTER_MODE, filter) == false) {
          call.Report(kInvalidValue, "filter_mode ({}) is no CL_FILTER value", ConstantName(filter));
        }
        if (normalized > CL_TRUE)
          call.Suspect(kInvalidValue, "normalized_coords ({}) is neither CL_TRUE nor CL_FALSE", normalized);
      });
  On<Phase::kCheck, &Api::clCreateSamplerWithProperties>(
      [](Call& call, auto, const cl_sampler_properties* properties, auto) {
        std::map<uint64_t, uint64_t> values = {{CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE}};
        CheckProperties(call, properties, [&](uint64_t name, uint64_t value) {
          return IsValidSamplerValue(name, values[name] = value);
        });
        CheckSampler(call, values[CL_SAMPLER_NORMALIZED_COORDS], values[CL_SAMPLER_ADDRESSING_MODE]);
      });
}

}  // namespace clsan
