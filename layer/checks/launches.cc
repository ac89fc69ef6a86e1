#include "layer/checks/launches.h"

#include "layer/checks/shared.h"

namespace clsan {
namespace {

template <class... Args>
Finding& Report(Call& call, const Launch& launch, const Rule& rule, fmt::format_string<Args...> format,
                Args&&... args) {
  Finding& finding = call.Report(rule, format, std::forward<Args>(args)...);
  finding.kernel = launch.kernel_name;
  finding.message.insert(0, fmt::format("kernel {}: ", launch.kernel_name));
  return finding;
}

std::string Sizes(const Range& range, const Triple& sizes) {
  return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + range.dimensions, " x "));
}

void CheckAllSet(Call& call, const Launch& launch) {
  std::vector<std::string> unset;
  bool has_local = false;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument::Form form = launch.arguments[i].form;
    if (form == Argument::Form::kRejected)
      call.Suspect(kFollowOn, "setting {} failed earlier", launch.ArgumentName(i));
    if (form != Argument::Form::kUnset) continue;
    unset.push_back(launch.parameters ? fmt::format("{} (index {})", launch.ArgumentName(i), i)
                                      : launch.ArgumentName(i));
    has_local |= launch.parameters && (*launch.parameters)[i].kind == ParameterKind::kLocal;
  }
  if (unset.empty()) return;
  if (launch.unseen_setter) {
    call.Suspect(kArgUnset, "kernel {}: {} may never have been set", launch.kernel_name,
                 fmt::join(unset, ", "));
    return;
  }
  Report(call, launch, kArgUnset, "{} {} never set", fmt::join(unset, ", "),
         unset.size() == 1 ? "was" : "were")
      .hint = has_local ? "a local pointer needs clSetKernelArg too, with its size in bytes and NULL" : "";
}

// Any pointer may be passed that is not followed, and for USM that is common. A twin tells the rest.
bool MustBeValid(const Launch& launch, size_t index) {
  const Verdict* verdict = launch.verdict.get();
  if (verdict && !verdict->uses[index].reads && !verdict->uses[index].writes) return false;
  if (launch.arguments[index].form == Argument::Form::kSvm) return true;
  return verdict && verdict->facts.arguments[index].extent.size == 0 &&
         std::ranges::contains(launch.CertainAccesses(), index, &CertainAccess::parameter);
}

void CheckPointers(Call& call, const Launch& launch) {
  const DeviceInfo& device = launch.device->info();
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    if (!argument.is_pointer() || !argument.pointer()) continue;
    if (argument.form == Argument::Form::kSvm && !device.svm)
      Report(call, launch, kUnsupportedFeature, "{} does not support SVM", device.name);
    if (!MustBeValid(launch, i)) continue;
    CheckSharedRange(call, fmt::format("{} of kernel {}", launch.ArgumentName(i), launch.kernel_name),
                     argument.pointer(), 0, false, argument.allocation);
  }
}

void CheckGlobalSize(Call& call, const Launch& launch) {
  const Range& range = launch.range;
  const DeviceInfo& device = launch.device->info();
  const size_t largest = device.address_bits == 32 ? UINT32_MAX : SIZE_MAX - 1;
  for (size_t i = 0; i < range.dimensions; ++i) {
    if (range.global[i] == 0 && device.version < 21) {
      Report(call, launch, kGlobalSize, "global_work_size[{}] is 0 or missing, which needs OpenCL 2.1", i);
    } else if (range.global[i] == 0) {
      call.Suspect(kGlobalSize, "this driver rejects the empty global_work_size[{}] of kernel {}", i,
                   launch.kernel_name);
    } else if (Sum(range.offset[i], range.global[i]) > largest) {
      Report(call, launch, kGlobalSize,
             "global_work_offset[{}] ({}) + global_work_size[{}] ({}) exceeds the device's size_t", i,
             range.offset[i], i, range.global[i]);
    }
  }
}

void CheckDivides(Call& call, const Launch& launch) {
  const Range& range = launch.range;
  for (size_t i = 0; i < range.dimensions; ++i) {
    if (range.global[i] % range.local[i] == 0) continue;
    constexpr std::string_view kFormat =
        "global_work_size[{}] ({}) is not a multiple of local_work_size[{}] ({})";
    // Without an analysis, the program may have an option that we do not know.
    const bool may_be_allowed =
        !launch.info || (launch.device->info().non_uniform_groups && launch.may_allow_non_uniform);
    Finding& finding =
        may_be_allowed ? call.Suspect(kGroupDivides, kFormat, i, range.global[i], i, range.local[i])
                       : Report(call, launch, kGroupDivides, kFormat, i, range.global[i], i, range.local[i]);
    finding.kernel = launch.kernel_name;
    finding.Hint(
        "round the global size up to {} and let the surplus work-items return, or pass NULL as the local "
        "size",
        (range.global[i] / range.local[i] + 1) * range.local[i]);
  }
}

void CheckGroup(Call& call, const Launch& launch) {
  const Range& range = launch.range;
  const DeviceInfo& device = launch.device->info();
  const Triple required = launch.info ? TripleAt(launch.info->required_group.data()) : Triple{};
  if (!range.has_local) {
    if (required[0])
      call.Suspect(kGroupSize, "local_work_size is NULL, but kernel {} requires {}", launch.kernel_name,
                   fmt::join(required, " x "));
    return;
  }
  const size_t items = Product(range.local[0], Product(range.local[1], range.local[2]));
  if (items == 0 || items > launch.max_group) {
    Report(call, launch, kGroupSize, "local_work_size ({}) makes {} work-items, but the device takes 1 to {}",
           Sizes(range, range.local), items, launch.max_group);
    return;
  }
  for (size_t i = 0; i < std::min<size_t>(range.dimensions, device.max_items.size()); ++i) {
    if (range.local[i] <= device.max_items[i]) continue;
    Report(call, launch, kGroupSize,
           "local_work_size[{}] ({}) exceeds CL_DEVICE_MAX_WORK_ITEM_SIZES[{}] ({})", i, range.local[i], i,
           device.max_items[i]);
  }
  if (required[0] && required != range.local) {
    Report(call, launch, kGroupSize, "the local size is {}, but reqd_work_group_size is {}",
           Sizes(range, range.local), fmt::join(required, " x "));
  }
  CheckDivides(call, launch);
}

void CheckHostAlignment(Call& call, const Launch& launch) {
  for (const Touch& touch : launch.touches) {
    const Memory& memory = *touch.memory;
    const uint32_t index = touch.parameter.value_or(0);
    const size_t excess = launch.HostMisalignment(index);
    if (excess == 0) continue;
    Report(call, launch, kHostPointerAlignment,
           "{} is {}, whose CL_MEM_USE_HOST_PTR memory is not aligned to the {} bytes that its accesses "
           "need, but starts {} bytes off",
           launch.ArgumentName(index), memory, launch.AlignmentNeeded(index), excess)
        .Add(History(*memory.storage))
        .Hint("a CPU uses that memory as it is, and may crash; align it, or use CL_MEM_COPY_HOST_PTR")
        .subject = std::to_string(index);
  }
}

// The compiler may have dropped some of the arrays, so the driver has the last word.
void CheckDeclaredLocalMemory(Call& call, const Launch& launch, size_t argument_bytes) {
  const DeviceInfo& device = launch.device->info();
  if (!launch.info || Sum(argument_bytes, launch.info->local_bytes) <= device.local_memory) return;
  const auto needed = Query<cl_ulong>(Next().clGetKernelWorkGroupInfo, call.ArgumentAt<cl_kernel>(1),
                                      launch.device->cl(), CL_KERNEL_LOCAL_MEM_SIZE);
  if (needed <= device.local_memory) return;
  Report(call, launch, kLaunchResources,
         "it needs {} bytes of local memory, {} of them for the arrays that it declares, but "
         "CL_DEVICE_LOCAL_MEM_SIZE is {}",
         needed, needed - std::min<size_t>(argument_bytes, needed), device.local_memory);
  // PoCL would abort.
  if (device.compiles_at_launch) call.Refuse(CL_OUT_OF_RESOURCES);
}

void CheckResources(Call& call, const Launch& launch) {
  const DeviceInfo& device = launch.device->info();
  size_t local_bytes = 0;
  for (size_t i = 0; launch.parameters && i < launch.arguments.size(); ++i) {
    const ParameterKind kind = (*launch.parameters)[i].kind;
    if (kind == ParameterKind::kLocal) local_bytes = Sum(local_bytes, launch.arguments[i].size);
    const Memory* buffer = launch.MemoryAt(i);
    if (kind != ParameterKind::kConstant || !buffer || buffer->size <= device.constant_memory) continue;
    call.Suspect(kLaunchResources,
                 "constant {} of kernel {} has {} bytes, but CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE is {}",
                 launch.ArgumentName(i), launch.kernel_name, buffer->size, device.constant_memory);
  }
  if (local_bytes <= device.local_memory) return CheckDeclaredLocalMemory(call, launch, local_bytes);
  Report(call, launch, kLaunchResources,
         "its local arguments take {} bytes, but CL_DEVICE_LOCAL_MEM_SIZE is {}", local_bytes,
         device.local_memory);
  // PoCL accepts this, and then aborts.
  call.Refuse(CL_OUT_OF_RESOURCES);
}

void CheckDimensions(Call& call, const Kernel& kernel, cl_uint dimensions) {
  if (dimensions >= 1 && dimensions <= 3) return;
  if (const size_t most = call.queue->device->info().max_items.size(); dimensions == 0 || dimensions > most) {
    call.Report(kWorkDimensions, "work_dim is {} for kernel {}, but must be 1 to {}", dimensions, kernel.name,
                most)
        .kernel = kernel.name;
  }
  call.Stop();
}

}  // namespace

void CheckArgumentsAreAlive(Call& call, const Launch& launch) {
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    if (!argument.object) continue;
    if (argument.object->dead()) {
      Report(call, launch, kArgReleased, "{} is {}, which was released after it was set",
             launch.ArgumentName(i), *argument.object)
          .Add(History(*argument.object))
          .Hint(
              "clSetKernelArg keeps no reference; in Python, keep the buffer in a variable until the launch");
      return call.Refuse(CL_INVALID_KERNEL_ARGS);
    }
    if (argument.object->kind == Kind::kMemory)
      CheckUsableOnQueue(call, static_cast<const Memory&>(*argument.object));
  }
}

void CheckLaunch(Call& call, const Launch& launch) {
  CheckAllSet(call, launch);
  CheckPointers(call, launch);
  CheckGlobalSize(call, launch);
  CheckGroup(call, launch);
  CheckResources(call, launch);
  CheckHostAlignment(call, launch);
  CheckAliases(call, launch);
}

void ExplainLaunch(Call& call, const Kernel& kernel, const Launch& launch, cl_int status) {
  if (call.has_findings()) return;
  const auto query = [&]<class T>(T, cl_kernel_work_group_info name) {
    return Query<T>(Next().clGetKernelWorkGroupInfo, kernel.cl(), launch.device->cl(), name);
  };
  const Range& range = launch.range;
  const size_t most = query(size_t{}, CL_KERNEL_WORK_GROUP_SIZE);
  const Triple required = query(Triple{}, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  const cl_ulong local_bytes = query(cl_ulong{}, CL_KERNEL_LOCAL_MEM_SIZE);
  if (status == CL_INVALID_PROGRAM_EXECUTABLE || !kernel.program->BuildFor(launch.device)) {
    Report(call, launch, kProgramState, "{} was not built for {}", *kernel.program,
           launch.device->info().name);
  } else if (range.has_local && most && range.local[0] * range.local[1] * range.local[2] > most) {
    Report(call, launch, kGroupSize, "local_work_size ({}) exceeds its CL_KERNEL_WORK_GROUP_SIZE ({})",
           Sizes(range, range.local), most)
        .Hint("a kernel that needs many registers allows smaller groups than the device does");
  } else if (range.has_local && required[0] && required != range.local) {
    Report(call, launch, kGroupSize, "the local size is {}, but reqd_work_group_size is {}",
           Sizes(range, range.local), fmt::join(required, " x "));
  } else if (local_bytes > launch.device->info().local_memory) {
    Report(call, launch, kLaunchResources,
           "it needs {} bytes of local memory, but CL_DEVICE_LOCAL_MEM_SIZE is {}", local_bytes,
           launch.device->info().local_memory);
  }
}

void AddLaunchChecks() {
  On<Phase::kCheck, &Api::clEnqueueNDRangeKernel>(
      [](Call& call, auto, cl_kernel kernel, cl_uint dimensions, auto...) {
        CheckDimensions(call, call.Get<Kernel>(kernel), dimensions);
      });
}

}  // namespace clsan
