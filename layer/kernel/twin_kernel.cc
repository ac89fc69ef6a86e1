#include "layer/kernel/twin_kernel.h"

#include "layer/intercept/hook.h"

namespace clsan {
namespace {

template <class T>
cl_int SetValue(cl_kernel kernel, size_t index, const T& value) {
  return Next().clSetKernelArg(kernel, index, sizeof(T), static_cast<const void*>(&value));
}

}  // namespace

cl_int TwinKernel::SetOwnArguments(const Launch& launch) {
  cl_int status = CL_SUCCESS;
  size_t hidden = launch.arguments.size() + 2;
  for (size_t i = 0; i < launch.arguments.size() && status == CL_SUCCESS; ++i) {
    const Argument& argument = launch.arguments[i];
    const Argument* before = launch_ ? &launch_->arguments[i] : nullptr;
    if (argument.form == Argument::Form::kSvm) {
      status = Next().clSetKernelArgSVMPointer(handle(), i, argument.pointer());
    } else if (argument.form == Argument::Form::kUsm) {
      const auto own = launch.device->platform->extensions.clSetKernelArgMemPointerINTEL;
      status = (own ? own : any_platform_extensions.clSetKernelArgMemPointerINTEL)(handle(), i,
                                                                                   argument.pointer());
    } else if (!before || *before != argument) {
      status = Next().clSetKernelArg(handle(), i, argument.size,
                                     argument.bytes.empty() ? nullptr : argument.bytes.data());
    }
    if (status != CL_SUCCESS || !HasExtent(launch.info->parameters[i].kind)) continue;
    const TwinExtent& extent = launch.verdict->facts.arguments[i].extent;
    if (!launch_ || launch_->verdict->facts.arguments[i].extent != extent)
      status = SetValue(handle(), hidden, extent);
    ++hidden;
  }
  for (const auto& [name, value] : launch.exec_info) {
    if (status == CL_SUCCESS) status = Next().clSetKernelExecInfo(handle(), name, value.size(), value.data());
  }
  return status;
}

cl_int TwinKernel::SetArguments(const std::shared_ptr<const Launch>& launch, cl_mem log, TwinLaunch header) {
  cl_int status = launch == launch_ ? CL_SUCCESS : SetOwnArguments(*launch);
  launch_ = status == CL_SUCCESS ? launch : nullptr;
  // A log's handle may be a released one's, reused, so it is always set.
  if (status == CL_SUCCESS) status = SetValue(handle(), launch->arguments.size(), log);
  return status == CL_SUCCESS ? SetValue(handle(), launch->arguments.size() + 1, header) : status;
}

cl_int TwinKernel::SetShadow(const Launch& launch, const Shadow& shadow) {
  const std::vector<Parameter>& parameters = launch.info->parameters;
  size_t next = parameters.size() + 2 + std::ranges::count_if(parameters, HasExtent, &Parameter::kind);
  cl_int status = CL_SUCCESS;
  const auto set = [&](const auto& value) {
    status = status == CL_SUCCESS ? SetValue(handle(), next++, value) : status;
  };
  set(shadow.cells);
  set(shadow.group_cells);
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer() && parameters[i].kind != ParameterKind::kLocal) continue;
    const Shadow::Argument& argument = shadow.arguments[i];
    set(argument.defined ? argument.defined->buffer.get() : nullptr);
    set(argument.place);
  }
  return status;
}

}  // namespace clsan
