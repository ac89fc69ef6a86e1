// Events, and the commands that move no data.
#include "layer/checks/shared.h"

namespace clsan {
namespace {

void CheckUserEventStatus(Call& call, cl_event handle, cl_int status) {
  const auto& event = call.Get<Event>(handle);
  if (!event.is_user) {
    call.Report(kWrongHandleType, "{} belongs to a command, but must be a user event", event)
        .Add(History(event));
  } else if (status > CL_COMPLETE) {
    call.Report(kInvalidValue, "execution_status ({}) is neither CL_COMPLETE nor negative", status);
  } else if (event.status_set) {
    call.Report(kUserEventSetTwice, "the status of {} was already set", event).Add(History(event));
  }
}

Usage CheckNativeKernel(Call& call, cl_command_queue, void (*)(void*), void* args, size_t size, cl_uint count,
                        const cl_mem* buffers, const void** places, cl_uint, const cl_event*, cl_event*) {
  const auto abilities = Query<cl_device_exec_capabilities>(Next().clGetDeviceInfo, call.queue->device->cl(),
                                                            CL_DEVICE_EXECUTION_CAPABILITIES);
  if (!(abilities & CL_EXEC_NATIVE_KERNEL)) {
    call.Report(kUnsupportedFeature, "{} cannot run native kernels", call.queue->device->info().name);
  } else if ((args != nullptr) != (size != 0) || (!args && count)) {
    call.Report(kListMismatch, "args is {}, cb_args is {} and num_mem_objects is {}", args, size, count);
  } else if ((places != nullptr) != (count != 0)) {
    call.Report(kListMismatch, "num_mem_objects is {} and args_mem_loc is {}", count, fmt::ptr(places));
  }
  for (cl_mem handle : std::span(buffers, count)) {
    const auto& memory = call.Get<Memory>(handle);
    if (!memory.is_buffer())
      call.Report(kWrongHandleType, "mem_list holds {}, but takes only buffers", memory);
  }
  // The function may change any of the host's memory.
  return Usage::Of(HostUse{.box = Box::Line(0, SIZE_MAX), .written = true, .is_copy = false});
}

}  // namespace

void AddEventChecks() {
  On<Phase::kCheck, &Api::clSetUserEventStatus>(CheckUserEventStatus);
  On<Phase::kCheck, &Api::clSetEventCallback>([](Call& call, auto, cl_int type, auto...) {
    if (IsOneOf(type, {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE})) return;
    call.Report(kInvalidValue,
                "command_exec_callback_type ({}) is none of CL_SUBMITTED, CL_RUNNING and CL_COMPLETE", type);
  });
  On<Phase::kCheck, &Api::clEnqueueNativeKernel>(CheckNativeKernel);
  On<Phase::kCheck, &Api::clEnqueueMigrateMemObjects>([](Call& call, auto, auto, auto,
                                                         cl_mem_migration_flags flags,
                                                         auto...) { CheckMigrationFlags(call, flags); });
}

}  // namespace clsan
