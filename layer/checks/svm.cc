// Shared virtual memory, and Intel's unified shared memory.
#include <bit>

#include "layer/checks/shared.h"
#include "support/os/memory.h"

namespace clsan {
namespace {

std::vector<Finding::Detail> HistoryOf(const SharedAllocation& allocation) {
  std::vector<Finding::Detail> history = {
      {"history", fmt::format("{} bytes allocated by {}", allocation.size, allocation.created.api),
       allocation.created.stack}};
  if (allocation.freed.api)
    history.push_back({"history", fmt::format("freed by {}", allocation.freed.api), allocation.freed.stack});
  return history;
}

bool TakesAnyPointer(const Context& context) {
  return context.AnyDevice(std::mem_fn(&DeviceInfo::takes_host_pointers));
}

// Nothing unless a live allocation holds it all.
std::optional<SharedTouch> UseShared(const Call& call, const void* start, size_t size, bool reads,
                                     bool writes) {
  const auto allocation = call.context->AllocationAt(start);
  if (!allocation || allocation->freed.api || size == 0 || size > allocation->RoomAt(start))
    return std::nullopt;
  const Box box = Box::Line(allocation->size - allocation->RoomAt(start), size);
  return SharedTouch{allocation->storage, allocation->storage->Use(box, reads, writes)};
}

void CheckSvmSupport(Call& call) {
  const DeviceInfo& device = call.queue->device->info();
  if (!device.svm && !call.has_findings())
    call.Report(kUnsupportedFeature, "{} does not support SVM", device.name);
}

void CheckAllocation(Call& call, size_t size, cl_uint alignment) {
  if (size == 0) call.Report(kZeroSize, "size is 0");
  if (alignment && !std::has_single_bit(alignment))
    call.Report(kInvalidValue, "alignment ({}) is not a power of two", alignment);
  CheckAllocationSize(call, size);
}

void CheckSvmAllocation(Call& call, cl_context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  constexpr cl_svm_mem_flags kAccess = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
  const auto lacks = [&](cl_device_svm_capabilities ability) {
    return !call.context->AnyDevice([&](const DeviceInfo& device) { return device.svm & ability; });
  };
  CheckMemFlags(call, flags & kAccess);
  CheckAllocation(call, size, alignment);
  if ((flags & CL_MEM_SVM_ATOMICS) && !(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)) {
    call.Report(kInvalidFlags, "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER");
  } else if (flags & ~(kAccess | CL_MEM_SVM_ATOMICS | CL_MEM_SVM_FINE_GRAIN_BUFFER)) {
    call.Suspect(kInvalidFlags, "flags ({}) holds flags that SVM does not take", MemFlagNames(flags));
  } else if (lacks(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) ||
             ((flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) && lacks(CL_DEVICE_SVM_FINE_GRAIN_BUFFER)) ||
             ((flags & CL_MEM_SVM_ATOMICS) && lacks(CL_DEVICE_SVM_ATOMICS))) {
    call.Report(kUnsupportedFeature, "no device of {} supports SVM with flags {}", *call.context,
                MemFlagNames(flags));
  }
}

// clSVMAlloc has no error code.
void ExplainNullAllocation(Call& call, cl_context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  if (call.result_word || call.has_findings()) return;
  call.Report(
      kAllocationTooLarge,
      "the driver returned NULL for size {}, alignment {} and flags {}; CL_DEVICE_MAX_MEM_ALLOC_SIZE is {}",
      size, alignment, MemFlagNames(flags), call.context->Largest(&DeviceInfo::max_allocation));
}

void CheckFree(Call& call, const void* pointer) {
  const auto allocation = call.context->AllocationAt(pointer);
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (!pointer || (allocation && !allocation->freed.api && allocation->start == address)) return;
  if (Doubt::AboutFunction(call.context->unseen_allocator).Excuses(kSvmFree)) return;
  if (!allocation) {
    call.Report(kSvmFree, "{} is not an allocation of {}", pointer, *call.context);
  } else if (allocation->freed.api) {
    call.Report(kSvmFree, "{} was already freed", pointer).Add(HistoryOf(*allocation));
  } else {
    call.Report(kSvmFree, "{} is {} bytes past the start of its allocation", pointer,
                address - allocation->start)
        .Add(HistoryOf(*allocation));
  }
  call.Refuse(CL_INVALID_VALUE);
}

Usage CheckCopy(Call& call, void* destination, const void* source, size_t size) {
  CheckSharedRange(call, "dst_ptr", destination, size, true);
  CheckSharedRange(call, "src_ptr", source, size, true);
  const auto to = reinterpret_cast<uintptr_t>(destination);
  const auto from = reinterpret_cast<uintptr_t>(source);
  if (Box::Line(to, size).Overlaps(Box::Line(from, size))) {
    call.Report(kCopyOverlap, "dst_ptr and src_ptr are {} bytes apart, but size is {}",
                std::max(to, from) - std::min(to, from), size);
  }
  return Usage::Of(HostUse{static_cast<const char*>(destination), Box::Line(0, size), true},
                   HostUse{static_cast<const char*>(source), Box::Line(0, size), false},
                   UseShared(call, source, size, true, false),
                   UseShared(call, destination, size, false, true));
}

Usage CheckFill(Call& call, const void* start, size_t pattern_size, size_t size) {
  const std::string_view name = call.signature.params[1].name;
  CheckFillPattern(call, pattern_size, name, reinterpret_cast<uintptr_t>(start), size);
  CheckSharedRange(call, name, start, size, false);
  return Usage::Of(UseShared(call, start, size, false, true));
}

}  // namespace

void CheckSharedRange(Call& call, std::string_view name, const void* start, size_t size,
                      bool may_be_host_memory, uint64_t meant) {
  const auto allocation = call.context->AllocationAt(start);
  const bool live = allocation && !allocation->freed.api;
  if (live && size <= allocation->RoomAt(start)) return;
  if (allocation && !live && size <= allocation->RoomAt(start) && allocation->MayStillBeUsedOn(call.queue))
    return;
  // Other memory may have taken a freed allocation's place, or may start where one ends.
  const bool is_meant = allocation && !live &&
                        (allocation->storage->serial == meant || allocation->storage->keeps_its_address) &&
                        allocation->RoomAt(start) > 0;
  if (!is_meant && (!live || allocation->RoomAt(start) == 0)) {
    const Doubt doubt = Doubt::AboutFunction(call.context->unseen_allocator);
    if (may_be_host_memory || TakesAnyPointer(*call.context)) {
      if (IsMapped(start, size) || !doubt.Excuses(kHostRange)) CheckHostRange(call, name, start, size);
      return;
    }
    if (doubt.Excuses(kSvmRange)) return;
  }
  if (!allocation) {
    call.Report(kSvmRange, "{} ({}) is in no SVM or USM allocation of {}", name, start, *call.context);
  } else if (!live) {
    call.Report(kSvmRange, "{} ({}) is in an allocation that was freed", name, start)
        .Add(HistoryOf(*allocation));
  } else {
    call.Report(kSvmRange, "{} is {} bytes into an allocation of {} bytes, so size ({}) leaves it", name,
                allocation->size - allocation->RoomAt(start), allocation->size, size)
        .Add(HistoryOf(*allocation));
  }
  call.Refuse(CL_INVALID_VALUE);
}

void AddSvmChecks() {
  On<Phase::kCheck, &Api::clSVMAlloc>(CheckSvmAllocation);
  On<Phase::kReview, &Api::clSVMAlloc>(ExplainNullAllocation);
  On<Phase::kCheck, &Extension::clHostMemAllocINTEL>([](Call& call, auto, auto, size_t size,
                                                        cl_uint alignment,
                                                        auto) { CheckAllocation(call, size, alignment); });
  On<Phase::kCheck, &Extension::clDeviceMemAllocINTEL, &Extension::clSharedMemAllocINTEL>(
      [](Call& call, auto, cl_device_id device, auto, size_t size, cl_uint alignment, auto) {
        if (device) CheckDeviceInContext(call, device);
        CheckAllocation(call, size, alignment);
      });
  On<Phase::kCheck, &Api::clSVMFree, &Extension::clMemFreeINTEL, &Extension::clMemBlockingFreeINTEL>(
      [](Call& call, auto, void* pointer) { CheckFree(call, pointer); });

  On<Phase::kCheck, &Api::clEnqueueSVMFree, &Api::clEnqueueSVMMemcpy, &Api::clEnqueueSVMMemFill,
     &Api::clEnqueueSVMMap, &Api::clEnqueueSVMUnmap, &Api::clEnqueueSVMMigrateMem>(
      [](Call& call, auto...) { CheckSvmSupport(call); });
  On<Phase::kCheck, &Api::clEnqueueSVMFree>(
      [](Call& call, auto, cl_uint count, void** pointers, auto callback, auto...) {
        if ((count != 0) != (pointers != nullptr)) {
          call.Report(kListMismatch, "num_svm_pointers is {} and svm_pointers is {}", count,
                      pointers ? "not NULL" : "NULL");
        }
        Usage usage;
        for (const void* pointer : std::span(pointers, pointers && !callback ? count : 0)) {
          CheckFree(call, pointer);
          if (const auto allocation = call.context->AllocationAt(pointer))
            usage.Add(UseShared(call, pointer, allocation->size, false, true));
        }
        return usage;
      });
  On<Phase::kCheck, &Api::clEnqueueSVMMemcpy, &Extension::clEnqueueMemcpyINTEL>(
      [](Call& call, auto, auto, void* to, const void* from, size_t size, auto...) {
        return CheckCopy(call, to, from, size);
      });
  On<Phase::kCheck, &Api::clEnqueueSVMMemFill, &Extension::clEnqueueMemFillINTEL>(
      [](Call& call, auto, void* start, auto, size_t pattern_size, size_t size, auto...) {
        return CheckFill(call, start, pattern_size, size);
      });
  On<Phase::kCheck, &Extension::clEnqueueMemsetINTEL>(
      [](Call& call, auto, void* start, auto, size_t size, auto...) {
        return CheckFill(call, start, 1, size);
      });
  On<Phase::kCheck, &Api::clEnqueueSVMMap>(
      [](Call& call, auto, auto, cl_map_flags flags, void* start, size_t size, auto...) {
        CheckMapFlags(call, flags);
        if (size == 0) call.Report(kZeroSize, "size is 0");
        CheckSharedRange(call, "svm_ptr", start, size, false);
        const auto shared =
            UseShared(call, start, size, !(flags & CL_MAP_WRITE_INVALIDATE_REGION), flags != CL_MAP_READ);
        return shared && shared->storage->needs_map() ? Usage::Of(shared) : Usage();
      });
  On<Phase::kCheck, &Api::clEnqueueSVMMigrateMem>([](Call& call, auto, cl_uint count, const void** pointers,
                                                     const size_t* sizes, cl_mem_migration_flags flags,
                                                     auto...) {
    CheckMigrationFlags(call, flags);
    if (count == 0) call.Report(kListMismatch, "num_svm_pointers is 0");
    for (cl_uint i = 0; i < count; ++i)
      CheckSharedRange(call, fmt::format("svm_pointers[{}]", i), pointers[i], sizes ? sizes[i] : 0, false);
  });
  On<Phase::kCheck, &Api::clSetKernelExecInfo>(
      [](Call& call, auto, cl_kernel_exec_info name, size_t size, const void* value) {
        if (!value && size) {
          call.Report(kNullPointer, "param_value is NULL, but param_value_size is {}", size);
          return call.Stop();
        }
        const bool is_list = name == CL_KERNEL_EXEC_INFO_SVM_PTRS;
        if (!is_list && name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM) {
          call.Suspect(kInvalidValue, "param_name ({}) is no CL_KERNEL_EXEC_INFO value that the driver knows",
                       ConstantName(name));
        } else if (is_list ? size % sizeof(void*) != 0 : size != sizeof(cl_bool)) {
          call.Report(kInvalidValue, "param_value_size ({}) does not fit {}", size, ConstantName(name));
        } else {
          call.Suspect(kUnsupportedFeature, "the devices of {} lack the kind of SVM that {} needs",
                       *call.context, ConstantName(name));
        }
      });
}

}  // namespace clsan
