// Creating buffers, sub-buffers and pipes.
#include "layer/checks/shared.h"

namespace clsan {
namespace {

void CheckBuffer(Call& call, cl_mem_flags flags, size_t size, const void* host_pointer) {
  const bool has_valid_flags = CheckMemFlags(call, flags);
  if (size == 0)
    call.Report(kZeroSize, "size is 0").Hint("pass NULL to a kernel in place of an empty buffer");
  CheckAllocationSize(call, size);
  if (has_valid_flags && CheckHostPointerFlags(call, flags, host_pointer) && host_pointer &&
      size <= call.context->Largest(&DeviceInfo::global_memory)) {
    CheckHostRange(call, "host_ptr", host_pointer, size);
    if (call.refusal && (flags & CL_MEM_USE_HOST_PTR) && call.context->AllocationAt(host_pointer))
      call.refusal = CL_INVALID_BUFFER_SIZE;
  }
}

void CheckSubBuffer(Call& call, cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                    const void* info, cl_int*) {
  const auto& parent = call.Get<Memory>(handle);
  if (parent.is_sub_buffer()) {
    call.Report(kWrongHandleType, "buffer is {}, but a sub-buffer cannot be cut from another", parent)
        .Add(History(parent))
        .Hint("cut it from {}, adding {} to the origin", *parent.storage, parent.storage_offset);
  }
  if (CheckMemFlags(call, flags)) CheckInheritedFlags(call, flags, parent);
  if (type != CL_BUFFER_CREATE_TYPE_REGION) {
    call.Report(kInvalidValue, "buffer_create_type ({}) is not CL_BUFFER_CREATE_TYPE_REGION",
                ConstantName(type));
    return call.Stop();
  }
  const auto& region = *static_cast<const cl_buffer_region*>(info);
  if (region.size == 0) call.Report(kZeroSize, "the region's size is 0");
  CheckRange(call, parent, "origin", region.origin, "size", region.size);
  if (call.context->AnyDevice(
          [&](const DeviceInfo& device) { return region.origin % device.base_alignment == 0; }))
    return;
  const size_t alignment = call.context->devices[0]->info().base_alignment;
  call.Report(kSubBufferAlignment,
              "origin ({}) is not a multiple of the device's base address alignment ({} bytes)",
              region.origin, alignment)
      .Add(History(parent))
      .Hint(
          "start at {} and pass the remaining {} bytes to the kernel as an offset; "
          "CL_DEVICE_MEM_BASE_ADDR_ALIGN counts bits",
          region.origin - region.origin % alignment, region.origin % alignment);
}

void CheckPipe(Call& call, cl_context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
               const cl_pipe_properties* properties, cl_int*) {
  cl_uint largest = 0;
  for (const auto& device : call.context->devices) {
    largest = std::max(largest,
                       Query<cl_uint>(Next().clGetDeviceInfo, device->cl(), CL_DEVICE_PIPE_MAX_PACKET_SIZE));
  }
  if (largest == 0) {
    call.Report(kUnsupportedFeature, "no device of {} supports pipes", *call.context);
  } else if (packet_size == 0 || packets == 0) {
    call.Report(kZeroSize, "pipe_packet_size is {} and pipe_max_packets is {}", packet_size, packets);
  } else if (packet_size > largest) {
    call.Report(kInvalidValue, "pipe_packet_size ({}) exceeds CL_DEVICE_PIPE_MAX_PACKET_SIZE ({})",
                packet_size, largest);
  }
  if (flags & ~cl_mem_flags{CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS}) {
    call.Suspect(kInvalidFlags,
                 "flags is {}, but a pipe takes only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS",
                 MemFlagNames(flags));
  }
  if (properties) call.Suspect(kInvalidProperty, "properties must be NULL");
}

void ExplainShortage(Call& call) {
  if (call.status != CL_MEM_OBJECT_ALLOCATION_FAILURE) return;
  call.Suspect(kAllocationTooLarge, "the device has no room for the memory of {}({})", call.signature.name,
               call.DescribeArguments());
}

}  // namespace

void AddBufferChecks() {
  On<Phase::kCheck, &Api::clCreateBuffer>([](Call& call, auto, cl_mem_flags flags, size_t size, void* host,
                                             auto) { CheckBuffer(call, flags, size, host); });
  On<Phase::kCheck, &Extension::clCreateBufferNV>([](Call& call, auto, cl_mem_flags flags, auto, size_t size,
                                                     void* host,
                                                     auto) { CheckBuffer(call, flags, size, host); });
  On<Phase::kCheck, &Api::clCreateBufferWithProperties, &Extension::clCreateBufferWithPropertiesINTEL>(
      [](Call& call, auto, auto* properties, cl_mem_flags flags, size_t size, void* host, auto) {
        CheckNoKnownProperties(call, properties);
        // Imported memory brings its own size.
        if (size || !properties || !*properties) CheckBuffer(call, flags, size, host);
      });
  On<Phase::kCheck, &Api::clCreateSubBuffer>(CheckSubBuffer);
  On<Phase::kCheck, &Api::clCreatePipe>(CheckPipe);
  On<Phase::kFailure, &Api::clCreateBuffer, &Api::clCreateBufferWithProperties, &Api::clCreateImage,
     &Api::clCreateImageWithProperties, &Api::clCreateImage2D, &Api::clCreateImage3D>(
      [](Call& call, auto...) { ExplainShortage(call); });
}

}  // namespace clsan
