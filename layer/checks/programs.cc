// Creating and building programs, and creating their kernels.
#include "common/text.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

using Made = Program::Made;

void CheckCallback(Call& call, bool has_callback, const void* user_data) {
  if (!has_callback && user_data) call.Report(kNullPointer, "pfn_notify is NULL, but user_data is not");
}

void CheckProgramDevice(Call& call, const Program& program, cl_device_id handle) {
  const auto& device = call.Get<Device>(handle);
  if (!program.Includes(device))
    call.Report(kDeviceMismatch, "{} is not one of the devices of {}", device, program).Add(History(program));
}

void CheckBuild(Call& call, const Program& program, std::span<const cl_device_id> devices,
                bool takes_binaries) {
  for (cl_device_id device : devices) CheckProgramDevice(call, program, device);
  if (program.kernels > 0) {
    call.Report(kProgramState, "{} cannot be built again while it has {}", program,
                Count(program.kernels, "kernel"))
        .Add(History(program));
  } else if (program.made != Made::kFromSource && program.made != Made::kFromIl &&
             !(takes_binaries && program.made == Made::kFromBinary)) {
    call.Suspect(kProgramState, "{} was made by {}, so it has nothing to compile", program,
                 program.created.api);
  }
}

void CheckContextDevices(Call& call, cl_uint count, const cl_device_id* devices) {
  for (cl_device_id device : std::span(devices, count)) CheckDeviceInContext(call, device);
}

template <class T>
void CheckEntries(Call& call, std::string_view name, std::span<T> entries) {
  const auto empty = std::ranges::find(entries, std::remove_const_t<T>{});
  if (empty == entries.end()) return;
  call.Report(std::is_pointer_v<T> ? kNullPointer : kZeroSize, "{}[{}] is {}", name, empty - entries.begin(),
              std::is_pointer_v<T> ? "NULL" : "0");
  call.Stop();
}

void CheckIl(Call& call, cl_context, const void* il, size_t length, cl_int*) {
  const auto takes_il = [](const auto& device) {
    return !QueryText(Next().clGetDeviceInfo, device->cl(), CL_DEVICE_IL_VERSION).empty();
  };
  if (length == 0) {
    call.Report(kZeroSize, "length is 0");
  } else if (std::ranges::none_of(call.context->devices, takes_il)) {
    call.Suspect(kUnsupportedFeature, "no device of {} takes an intermediate language", *call.context);
  } else {
    call.Suspect(kInvalidValue, "the {} bytes at il ({}) are no module that the driver takes", length, il);
  }
}

}  // namespace

void AddProgramChecks() {
  On<Phase::kCheck, &Api::clCreateProgramWithSource>(
      [](Call& call, auto, cl_uint count, const char** strings, auto...) {
        if (count == 0) call.Report(kListMismatch, "count is 0");
        CheckEntries(call, "strings", std::span(strings, count));
      });
  On<Phase::kCheck, &Api::clCreateProgramWithBinary>([](Call& call, auto, cl_uint count,
                                                        const cl_device_id* devices, const size_t* lengths,
                                                        auto* binaries, auto...) {
    CheckContextDevices(call, count, devices);
    CheckEntries(call, "lengths", std::span(lengths, count));
    CheckEntries(call, "binaries", std::span(binaries, count));
  });
  On<Phase::kFailure, &Api::clCreateProgramWithBinary>([](Call& call, auto...) {
    if (call.status == CL_INVALID_BINARY) call.Report(kFailedProbe, "the driver does not take this binary");
  });
  On<Phase::kCheck, &Api::clCreateProgramWithBuiltInKernels>(
      [](Call& call, auto, cl_uint count, const cl_device_id* devices, const char* names, auto) {
        CheckContextDevices(call, count, devices);
        call.Suspect(kKernelName, "\"{}\" is not among the device's built-in kernels, \"{}\"", names,
                     QueryText(Next().clGetDeviceInfo, devices[0], CL_DEVICE_BUILT_IN_KERNELS));
      });
  On<Phase::kCheck, &Api::clCreateProgramWithIL, &Extension::clCreateProgramWithILKHR>(CheckIl);
  On<Phase::kCheck, &Api::clSetProgramSpecializationConstant>(
      [](Call& call, cl_program handle, cl_uint id, size_t size, auto) {
        const auto& program = call.Get<Program>(handle);
        if (program.made != Made::kFromIl)
          call.Report(kProgramState, "{} was not made from an intermediate language", program);
        call.Suspect(kInvalidValue, "{} has no specialization constant {} of {} bytes", program, id, size);
      });

  On<Phase::kCheck, &Api::clBuildProgram>([](Call& call, cl_program program, cl_uint count,
                                             const cl_device_id* devices, auto, auto notify,
                                             void* user_data) {
    CheckCallback(call, notify, user_data);
    CheckBuild(call, call.Get<Program>(program), {devices, count}, true);
  });
  On<Phase::kCheck, &Api::clCompileProgram>([](Call& call, cl_program program, cl_uint count,
                                               const cl_device_id* devices, auto, cl_uint headers, auto,
                                               const char** names, auto notify, void* user_data) {
    CheckCallback(call, notify, user_data);
    CheckBuild(call, call.Get<Program>(program), {devices, count}, false);
    if (headers && !names)
      call.Report(kListMismatch, "num_input_headers is {} and header_include_names is NULL", headers);
    if (!headers && names)
      call.Suspect(kListMismatch, "num_input_headers is 0, so header_include_names must be NULL");
  });
  On<Phase::kCheck, &Api::clLinkProgram>([](Call& call, auto, cl_uint count, const cl_device_id* devices,
                                            auto, auto, auto, auto notify, void* user_data, auto) {
    CheckCallback(call, notify, user_data);
    CheckContextDevices(call, count, devices);
  });
  On<Phase::kCheck, &Api::clGetProgramBuildInfo>(
      [](Call& call, cl_program program, cl_device_id device, auto...) {
        CheckProgramDevice(call, call.Get<Program>(program), device);
      });

  On<Phase::kFailure, &Api::clCreateKernelsInProgram>(
      [](Call& call, cl_program program, cl_uint room, auto...) {
        cl_uint count = 0;
        if (Next().clCreateKernelsInProgram(program, 0, nullptr, &count) == CL_SUCCESS && room < count) {
          call.Report(kListMismatch, "num_kernels ({}) is less than the program's {}", room,
                      Count(count, "kernel"));
        }
      });
}

}  // namespace clsan
