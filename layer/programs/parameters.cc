#include "layer/programs/parameters.h"

#include "layer/programs/build.h"
#include "layer/programs/kernel_plan.h"
#include "layer/state/image_format.h"
#include "support/driver/driver.h"

namespace clsan {
namespace {

using Parameters = std::shared_ptr<const std::vector<Parameter>>;

// The driver gives names, but no size for a typedef or a struct.
std::optional<Parameter> AskDriver(cl_kernel kernel, cl_uint index) {
  Parameter parameter{.name = QueryText(Next().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME),
                      .type = QueryText(Next().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME)};
  const auto space =
      Query<cl_uint>(Next().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto access =
      Query<cl_uint>(Next().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  if (parameter.type.empty() || !space) return std::nullopt;
  if (parameter.type.ends_with('*')) {
    parameter.type.pop_back();
    parameter.kind = space == CL_KERNEL_ARG_ADDRESS_LOCAL      ? ParameterKind::kLocal
                     : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? ParameterKind::kConstant
                                                               : ParameterKind::kGlobal;
    parameter.writable = parameter.kind != ParameterKind::kConstant;
    return parameter;
  }
  for (int shape = 0; shape <= static_cast<int>(ImageShape::k3D); ++shape) {
    parameter.shape = static_cast<ImageShape>(shape);
    if (parameter.type != ImageTypeOf(parameter.shape).kernel_type) continue;
    parameter.kind = ParameterKind::kImage;
    parameter.readable = access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    parameter.writable = access != CL_KERNEL_ARG_ACCESS_READ_ONLY;
    return parameter;
  }
  if (parameter.type == "sampler_t") parameter.kind = ParameterKind::kSampler;
  const bool is_plain = space == CL_KERNEL_ARG_ADDRESS_PRIVATE && access == CL_KERNEL_ARG_ACCESS_NONE &&
                        parameter.type != "queue_t";
  return is_plain || parameter.kind == ParameterKind::kSampler ? std::optional(parameter) : std::nullopt;
}

}  // namespace

Parameters FindParameters(const Kernel& kernel, cl_kernel handle) {
  Parameters found;
  for (const auto& device : kernel.program->devices) {
    const auto build = kernel.program->BuildFor(device.get());
    const KernelPlan* plan = build ? build->PlanFor(kernel.name) : nullptr;
    if (!plan || plan->info().parameters.size() != kernel.arguments.size()) continue;
    const std::vector<Parameter>& own = plan->info().parameters;
    // Where devices disagree, no size is the true one.
    if (found && !std::ranges::equal(*found, own, {}, &Parameter::size, &Parameter::size)) return nullptr;
    found = Parameters(build->Analyze(), &own);
  }
  if (found || kernel.program->platform->version < 12) return found;
  std::vector<Parameter> parameters;
  for (cl_uint i = 0; i < kernel.arguments.size(); ++i) {
    const auto parameter = AskDriver(handle, i);
    if (!parameter) return nullptr;
    parameters.push_back(*parameter);
  }
  return std::make_shared<std::vector<Parameter>>(std::move(parameters));
}

}  // namespace clsan
