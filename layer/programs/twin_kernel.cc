#include "layer/programs/twin_kernel.h"

namespace clsan {
namespace {

template <class T>
cl_int SetValue(cl_kernel kernel, size_t index, const T& value) {
  return Next().clSetKernelArg(kernel, index, sizeof(T), static_cast<const void*>(&value));
}

}  // namespace

cl_int TwinKernel::SetOwnArguments(const Launch& launch) {
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < launch.arguments.size() && status == CL_SUCCESS; ++i) {
    const Argument& argument = launch.arguments[i];
    const Argument* before = launch_ ? &launch_->arguments[i] : nullptr;
    if (argument.form == Argument::Form::kSvm) {
      status = Next().clSetKernelArgSVMPointer(handle(), i, argument.pointer());
    } else if (argument.form == Argument::Form::kUsm) {
      const auto own = launch.device->platform->extensions.clSetKernelArgMemPointerINTEL;
      status = (own ? own : this_process.extensions.clSetKernelArgMemPointerINTEL)(handle(), i,
                                                                                   argument.pointer());
    } else if (argument.form == Argument::Form::kDeviceAddress) {
      const auto own = launch.device->platform->extensions.clSetKernelArgDevicePointerEXT;
      status = (own ? own : this_process.extensions.clSetKernelArgDevicePointerEXT)(
          handle(), i, reinterpret_cast<uintptr_t>(argument.pointer()));
    } else if (!before || *before != argument) {
      status = Next().clSetKernelArg(handle(), i, argument.size,
                                     argument.bytes.empty() ? nullptr : argument.bytes.data());
    }
  }
  for (const auto& [name, value] : launch.exec_info) {
    if (status == CL_SUCCESS) status = Next().clSetKernelExecInfo(handle(), name, value.size(), value.data());
  }
  return status;
}

template <class Set>
cl_int TwinKernel::SetHidden(const Launch& launch, const Set& set) {
  if (hidden_.empty()) hidden_ = HiddenArguments(launch.info->parameters, true);
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < hidden_.size() && status == CL_SUCCESS; ++i)
    set(hidden_[i],
        [&](const auto& value) { status = SetValue(handle(), launch.arguments.size() + i, value); });
  return status;
}

cl_int TwinKernel::SetArguments(const std::shared_ptr<const Launch>& launch, cl_mem log, TwinLaunch header) {
  cl_int status = launch == launch_ ? CL_SUCCESS : SetOwnArguments(*launch);
  const auto set = [&](const HiddenArgument& hidden, const auto& give) {
    // A log's handle may be a released one's, reused, so it is always set.
    if (hidden.what == Hidden::kLog) give(log);
    if (hidden.what == Hidden::kLaunch) give(header);
    if (launch == launch_) return;
    const auto give_if_new = [&](const auto& value_of) {
      const auto value = value_of(launch->verdict->facts.arguments[hidden.parameter]);
      if (!launch_ || value != value_of(launch_->verdict->facts.arguments[hidden.parameter])) give(value);
    };
    if (hidden.what == Hidden::kExtent) give_if_new([](const ArgumentFacts& facts) { return facts.extent; });
    if (hidden.what == Hidden::kImage)
      give_if_new(
          [](const ArgumentFacts& facts) { return TwinImage{facts.pixel_class, facts.image_size[0]}; });
    if (hidden.what == Hidden::kSampler)
      give_if_new([](const ArgumentFacts& facts) { return TwinSampler{facts.sampler_bits}; });
  };
  if (status == CL_SUCCESS) status = SetHidden(*launch, set);
  launch_ = status == CL_SUCCESS ? launch : nullptr;
  return status;
}

cl_int TwinKernel::SetShadow(const Launch& launch, const Shadow& shadow) {
  return SetHidden(launch, [&](const HiddenArgument& hidden, const auto& give) {
    if (hidden.what == Hidden::kCells) give(shadow.cells);
    if (hidden.what == Hidden::kGroupCells) give(shadow.group_cells);
    if (hidden.what == Hidden::kPlace) give(shadow.arguments[hidden.parameter].place);
    if (hidden.what == Hidden::kDefined) give(shadow.arguments[hidden.parameter].defined.get());
  });
}

}  // namespace clsan
