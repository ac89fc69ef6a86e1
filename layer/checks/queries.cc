// The driver is the judge of which queries exist, so these only explain its refusals.
#include "layer/checks/shared.h"

namespace clsan {
namespace {

// Asks again, this time only for the size of the answer.
template <auto Slot, class... A>
std::optional<size_t> AnswerSize(Call& call, A... args) {
  constexpr size_t kCount = sizeof...(A);
  size_t needed = 0;
  std::tuple<A...> again(args...);
  std::get<kCount - 3>(again) = 0;
  std::get<kCount - 2>(again) = nullptr;
  std::get<kCount - 1>(again) = &needed;
  const cl_int status = std::apply([&](A... own) { return Hook<Slot>::Forward(call, own...); }, again);
  return status == CL_SUCCESS ? std::optional(needed) : std::nullopt;
}

std::string QueryName(const Call& call) {
  return ConstantName(static_cast<cl_uint>(call.word(*call.signature.FindParam("param_name"))));
}

void ExplainQuery(Call& call, std::optional<size_t> needed) {
  const size_t room = call.word(*call.signature.FindParam("param_value_size"));
  if (needed && *needed > room) {
    call.Report(kQuerySize, "param_value_size ({}) is less than the {} bytes of {}", room, *needed,
                QueryName(call))
        .Hint("pass a NULL param_value first to learn the size");
  } else if (call.status == CL_INVALID_VALUE || call.status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
    call.Suspect(kFailedProbe, "the driver has no answer to {} here", QueryName(call));
  }
}

template <auto Slot>
void ExplainFailuresOf() {
  On<Phase::kFailure, Slot>([](Call& call, auto... args) {
    ExplainQuery(call, call.status == CL_INVALID_VALUE ? AnswerSize<Slot>(call, args...) : std::nullopt);
  });
}

template <auto... Slots>
void ExplainQueries() {
  (ExplainFailuresOf<Slots>(), ...);
}

void CheckKernelDevice(Call& call, cl_kernel kernel, cl_device_id handle) {
  const Program& program = *call.Get<Kernel>(kernel).program;
  if (!handle && program.devices.size() > 1) {
    call.Suspect(kDeviceMismatch, "device is NULL, but {} has {} devices to choose from", program,
                 program.devices.size());
  } else if (handle && !program.Includes(call.Get<Device>(handle))) {
    call.Report(kDeviceMismatch, "{} is not one of the devices of {}", call.Get<Device>(handle), program);
  }
}

void ExplainProfiling(Call& call, cl_event handle, cl_profiling_info, size_t, void*, size_t*) {
  if (call.status != CL_PROFILING_INFO_NOT_AVAILABLE) return;
  const auto& event = call.Get<Event>(handle);
  if (!event.queue) {
    call.Report(kProfilingUnavailable, "{} belongs to no command, so it has no times", event);
  } else if (!(event.queue->properties & CL_QUEUE_PROFILING_ENABLE)) {
    call.Report(kProfilingUnavailable, "{} was created without CL_QUEUE_PROFILING_ENABLE", *event.queue)
        .Add(History(*event.queue));
  } else if (!event.command->position.complete()) {
    call.Report(kProfilingUnavailable, "the command of {} is not complete yet", event)
        .Hint("wait for the event first");
  }
}

}  // namespace

void AddQueryChecks() {
  ExplainQueries<
      &Api::clGetPlatformInfo, &Api::clGetDeviceInfo, &Api::clGetContextInfo, &Api::clGetCommandQueueInfo,
      &Api::clGetMemObjectInfo, &Api::clGetImageInfo, &Api::clGetPipeInfo, &Api::clGetSamplerInfo,
      &Api::clGetProgramInfo, &Api::clGetProgramBuildInfo, &Api::clGetKernelInfo, &Api::clGetKernelArgInfo,
      &Api::clGetKernelWorkGroupInfo, &Api::clGetKernelSubGroupInfo, &Api::clGetKernelSubGroupInfoKHR,
      &Api::clGetEventInfo, &Api::clGetEventProfilingInfo, &Api::clGetGLTextureInfo>();
  On<Phase::kFailure, &Api::clGetGLContextInfoKHR, &Api::clGetGLObjectInfo>([](Call& call, auto...) {
    call.Report(kFailedProbe, "there is no matching OpenGL context or object");
  });
  On<Phase::kFailure, &Api::clGetCommandQueueInfo>([](Call& call, auto, cl_command_queue_info name, auto...) {
    if (name == CL_QUEUE_SIZE && !call.queue->on_device())
      call.Suspect(kFailedProbe, "only a device-side queue has a CL_QUEUE_SIZE");
  });
  On<Phase::kFailure, &Api::clGetEventProfilingInfo>(ExplainProfiling);
  On<Phase::kCheck, &Api::clGetKernelWorkGroupInfo, &Api::clGetKernelSubGroupInfo,
     &Api::clGetKernelSubGroupInfoKHR>([](Call& call, cl_kernel kernel, cl_device_id device, auto...) {
    CheckKernelDevice(call, kernel, device);
  });
  On<Phase::kCheck, &Api::clGetKernelSubGroupInfo>(
      [](Call& call, auto, auto, cl_kernel_sub_group_info name, size_t size, const void* input, auto...) {
        const bool takes_range =
            IsOneOf(name, {CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE});
        if (!takes_range && name != CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT) return;
        if (!input || size == 0 || size % sizeof(size_t) || size > (takes_range ? 3 : 1) * sizeof(size_t)) {
          call.Report(kInvalidValue,
                      "{} needs size_t values as input, but input_value is {} and input_value_size is {}",
                      ConstantName(name), input, size);
        }
      });
}

}  // namespace clsan
