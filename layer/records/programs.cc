// Programs, their builds, kernels and their arguments.
#include <cstring>

#include "common/hash.h"
#include "layer/hook/hook.h"
#include "layer/programs/build.h"
#include "layer/programs/cache.h"
#include "layer/programs/parameters.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

using Devices = std::vector<std::shared_ptr<const Device>>;
using BuildCallback = void (*)(cl_program, void*);

Devices ChosenDevices(const Call& call, const Devices& all) {
  const Param* param = call.signature.FindParam("device_list");
  Devices devices;
  if (!param || !call.word(*param)) return all;
  for (cl_device_id handle : call.List<cl_device_id>(*param))
    devices.push_back(Share(call.Get<Device>(handle)));
  return devices;
}

template <class MakeBuild>
Program::Builds BuildsFor(const Devices& devices, const MakeBuild& make) {
  Program::Builds builds;
  for (const auto& device : devices) builds.emplace_back(device.get(), make(device, builds.size()));
  return builds;
}

template <class MakeBuild>
void RecordProgram(Call& call, Program::Made made, const MakeBuild& make) {
  RecordResult<Program>(call, *call.context, [&](Program& program) {
    program.made = made;
    program.devices = ChosenDevices(call, call.context->devices);
    program.builds = BuildsFor(program.devices, make);
  });
}

void RecordSource(Call& call, cl_context, cl_uint count, const char** strings, const size_t* lengths,
                  cl_int*) {
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    // Programs often count the terminator in a length.
    source.append(strings[i],
                  lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : std::strlen(strings[i]));
  }
  RecordResult<Program>(call, *call.context, [&](Program& program) {
    program.source = std::make_shared<std::string>(std::move(source));
    program.devices = call.context->devices;
  });
}

std::map<std::string, std::string> Headers(const Call& call) {
  std::map<std::string, std::string> headers;
  const Param* programs = call.signature.FindParam("input_headers");
  if (!programs) return headers;
  const auto* name = call.As<const char**>(*call.signature.FindParam("header_include_names"));
  for (cl_program handle : call.List<cl_program>(*programs)) {
    if (const auto source = call.Get<Program>(handle).source; source && name && *name)
      headers.emplace(*name, *source);
    if (name) ++name;
  }
  return headers;
}

// The build is in place before the driver starts, since its callback may already launch kernels.
template <auto Slot>
cl_int BuildProgram(Call& call, cl_program handle, cl_uint count, const cl_device_id* list,
                    const char* options, auto... rest) {
  if (call.stopped) return Hook<Slot>::Forward(call, handle, count, list, options, rest...);
  auto& program = Writable(call.Get<Program>(handle));
  const std::string option_text = options ? options : "";
  Program::Builds builds;
  if (program.source) {
    builds = BuildsFor(ChosenDevices(call, program.devices), [&](const auto& device, size_t) {
      return Build::FromSource(*call.context, device, program.source, option_text, Headers(call));
    });
  }
  std::unique_lock lock(program.mutex);
  for (const auto& earlier : program.builds) {
    if (std::ranges::find(builds, earlier.first, &Program::Builds::value_type::first) == builds.end())
      builds.push_back(earlier);
  }
  builds.swap(program.builds);
  lock.unlock();
  const cl_int status = Hook<Slot>::Forward(call, handle, count, list, options, rest...);
  lock.lock();
  if (status != CL_SUCCESS) builds.swap(program.builds);
  lock.unlock();
  program.failure_reported = false;
  // A program without source keeps its builds, but its variables start afresh.
  if (status == CL_SUCCESS && !program.source) {
    for (const auto& device : ChosenDevices(call, program.devices)) {
      if (const auto build = program.BuildFor(device.get())) build->whole_twin.Reset();
    }
  }
  return status;
}

// A link's callback may get the program before clLinkProgram returns it, or long after.
struct Link {
  std::shared_ptr<Program> program;
  Caller caller;
  BuildCallback notify;
  void* user_data;
  std::once_flag registered;

  void Register(cl_program handle) {
    if (!handle) return;
    std::call_once(registered, [&] {
      program->BelongTo(*program->context);
      clsan::Register(program, handle, caller);
    });
  }
  static void Notify(cl_program handle, void* data) {
    const std::unique_ptr<std::shared_ptr<Link>> link(static_cast<std::shared_ptr<Link>*>(data));
    (*link)->Register(handle);
    (*link)->notify(handle, (*link)->user_data);
  }
};

cl_program LinkProgram(Call& call, cl_context context, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint count, const cl_program* inputs, BuildCallback notify,
                       void* user_data, cl_int* error) {
  if (call.stopped)
    return Hook<&Api::clLinkProgram>::Forward(call, context, device_count, devices, options, count, inputs,
                                              notify, user_data, error);
  const auto link = std::make_shared<Link>(std::make_shared<Program>(), call.caller(), notify, user_data);
  Program& program = *link->program;
  program.made = Program::Made::kByLinking;
  program.context = call.context;
  program.devices = ChosenDevices(call, call.context->devices);
  program.builds = BuildsFor(program.devices, [&](const auto& device, size_t) {
    std::vector<std::shared_ptr<Build>> parts;
    for (cl_program input : std::span(inputs, count))
      parts.push_back(call.Get<Program>(input).BuildFor(device.get()));
    return Build::ByLinking(*call.context, device, parts, options ? options : "");
  });
  if (notify) user_data = new std::shared_ptr<Link>(link);
  cl_program handle =
      Hook<&Api::clLinkProgram>::Forward(call, context, device_count, devices, options, count, inputs,
                                         notify ? Link::Notify : nullptr, user_data, error);
  link->Register(handle);
  return handle;
}

void RememberBinaries(Call& call, cl_program handle, cl_program_info name, size_t size, void* value,
                      size_t*) {
  if (name != CL_PROGRAM_BINARIES || !value) return;
  const auto sizes = QueryList<size_t>(Next().clGetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES);
  const auto devices = QueryList<cl_device_id>(Next().clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  for (size_t i = 0; i < std::min({sizes.size(), devices.size(), size / sizeof(void*)}); ++i) {
    const char* binary = static_cast<char**>(value)[i];
    const auto build = call.Get<Program>(handle).BuildFor(&AdoptDevice(call, devices[i]));
    if (binary && sizes[i] && build) build->RememberBinary(Hash({binary, sizes[i]}));
  }
}

void RecordKernel(Call& call, const Program& program, cl_kernel handle, const Kernel* original) {
  auto kernel = std::make_shared<Kernel>();
  kernel->BelongTo(program);
  kernel->program = &program;
  ++Writable(program).kernels;
  kernel->name = QueryText(Next().clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
  kernel->arguments.resize(Query<cl_uint>(Next().clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS));
  kernel->setters.resize(kernel->arguments.size());
  kernel->parameters = original ? original->parameters : FindParameters(*kernel, handle);
  if (original) {
    const std::lock_guard lock(original->mutex);
    kernel->arguments = original->arguments;
    kernel->exec_info = original->exec_info;
  }
  Register(std::move(kernel), handle, call.caller());
}

// For an argument that another thread set last. It lets go of the kernel's lock for a moment.
[[gnu::cold, gnu::noinline]] void NoteNewSetter(Call& call, Kernel& kernel, std::unique_lock<SpinLock>& lock,
                                                cl_uint index, Kernel::Setter earlier, bool has_changed) {
  constexpr size_t kMostKept = 64;
  std::erase_if(kernel.lost_values, [&](const Kernel::LostValue& lost) {
    return lost.thread == call.thread_serial() && lost.index == index;
  });
  if (!has_changed || earlier.launches != kernel.launches) return;
  lock.unlock();
  const Caller caller = call.caller();
  lock.lock();
  if (kernel.lost_values.size() == kMostKept) kernel.lost_values.erase(kernel.lost_values.begin());
  kernel.has_lost_values = true;
  kernel.lost_values.push_back({earlier.thread, index, caller});
}

void SetArgument(Call& call, Kernel& kernel, cl_uint index, Argument::Form form, size_t size,
                 std::string_view bytes, const Object* object, uint64_t allocation = 0) {
  if (index >= kernel.arguments.size()) return;
  const uint64_t thread = call.thread_serial();
  std::unique_lock lock(kernel.mutex);
  Argument& argument = kernel.arguments[index];
  const bool is_same = argument.form == form && argument.size == size && argument.object.get() == object &&
                       argument.bytes == bytes && argument.allocation == allocation;
  const Kernel::Setter earlier = std::exchange(kernel.setters[index], {thread, kernel.launches});
  if (earlier.thread != thread && earlier.thread) NoteNewSetter(call, kernel, lock, index, earlier, !is_same);
  if (is_same) return;
  kernel.arguments_changed = true;
  argument.form = form;
  argument.size = size;
  argument.allocation = allocation;
  if (argument.bytes.size() != bytes.size()) argument.bytes.resize(bytes.size());
  std::ranges::copy(bytes, argument.bytes.data());
  if (argument.object.get() != object) argument.object = object ? Share(*object) : nullptr;
}

[[gnu::flatten]] void RecordArgument(Call& call, cl_kernel handle, cl_uint index, size_t size,
                                     const void* value) {
  using Form = Argument::Form;
  auto& kernel = Writable(call.Get<Kernel>(handle));
  const Parameter* parameter = kernel.ParameterAt(index);
  const std::string_view bytes(static_cast<const char*>(value), value ? size : 0);
  if (parameter && parameter->kind == ParameterKind::kValue)
    return SetArgument(call, kernel, index, Form::kBytes, size, bytes, nullptr);
  if (parameter ? parameter->kind == ParameterKind::kLocal : !value)
    return SetArgument(call, kernel, index, Form::kLocal, size, {}, nullptr);
  const void* given = HandleIn(size, value);
  const Object* object = given ? call.FindAny(given) : nullptr;
  if (object && object->dead()) object = nullptr;
  Form form = Form::kObject;
  if (!object && (given || !parameter)) form = parameter ? Form::kUnknown : Form::kBytes;
  SetArgument(call, kernel, index, form, size, bytes, object);
}

template <Argument::Form TheForm>
void RecordPointer(Call& call, cl_kernel handle, cl_uint index, const void* pointer) {
  const auto allocation = call.context->AllocationAt(pointer);
  const bool is_live = allocation && !allocation->freed.api && allocation->RoomAt(pointer) > 0;
  SetArgument(call, Writable(call.Get<Kernel>(handle)), index, TheForm, sizeof pointer,
              {reinterpret_cast<const char*>(&pointer), sizeof pointer}, nullptr,
              is_live ? allocation->storage->serial : 0);
}

// Programs key their caches of binaries by the driver's version, or as Boost.Compute does by the platform's,
// so a suffix makes them build from source.
template <auto Slot, cl_uint Version, class Subject>
cl_int GetInfoWithSuffix(Call& call, Subject subject, cl_uint name, size_t size, void* value,
                         size_t* size_ret) {
  const auto forward = [&] { return Hook<Slot>::Forward(call, subject, name, size, value, size_ret); };
  if (name != Version || !Config().rebuild_binaries || call.stopped) return forward();
  const std::string own = QueryText(Next().*Slot, subject, name);
  const std::string version = own + (Version == CL_DRIVER_VERSION ? "+clsan" : " clsan") + CacheId();
  if (own.empty() || (value && size <= version.size())) return forward();
  if (value) std::memcpy(value, version.c_str(), version.size() + 1);
  if (size_ret) *size_ret = version.size() + 1;
  return CL_SUCCESS;
}

// For a call to set an argument that leaves no record of its own.
void NoteUnrecordedSetting(Call& call) {
  const Kernel* found = call.Find<Kernel>(call.ArgumentAt<cl_kernel>(0));
  if (!found) return;
  Kernel& kernel = Writable(*found);
  const std::lock_guard lock(kernel.mutex);
  kernel.arguments_changed = true;
  if (call.succeeded()) {
    kernel.unseen_setter = call.signature.name;
    return;
  }
  // Drivers may keep an earlier value.
  const auto index = call.ArgumentAt<cl_uint>(1);
  if (index < kernel.arguments.size() && kernel.arguments[index].form == Argument::Form::kUnset)
    kernel.arguments[index].form = Argument::Form::kRejected;
}

}  // namespace

void AddProgramRecords() {
  using Made = Program::Made;
  On<Phase::kRecord, &Api::clCreateProgramWithSource>(RecordSource);
  On<Phase::kRecord, &Api::clCreateProgramWithBinary>(
      [](Call& call, auto, auto, auto, const size_t* sizes, const unsigned char** binaries, auto...) {
        RecordProgram(call, Made::kFromBinary, [&](const auto& device, size_t i) {
          return Build::FromBinary(*call.context, device,
                                   Hash({reinterpret_cast<const char*>(binaries[i]), sizes[i]}));
        });
      });
  On<Phase::kRecord, &Api::clCreateProgramWithIL, &Extension::clCreateProgramWithILKHR>(
      [](Call& call, auto...) {
        RecordProgram(call, Made::kFromIl, [&](const auto& device, size_t) {
          return Build::Opaque(*call.context, device, "the program is SPIR-V");
        });
      });
  On<Phase::kRecord, &Api::clCreateProgramWithBuiltInKernels>([](Call& call, auto...) {
    RecordProgram(call, Made::kBuiltIn, [&](const auto& device, size_t) {
      return Build::Opaque(*call.context, device, "the kernel is built into the device");
    });
  });
  Replace<&Api::clBuildProgram>(
      [](Call& call, auto... args) { return BuildProgram<&Api::clBuildProgram>(call, args...); });
  Replace<&Api::clCompileProgram>(
      [](Call& call, auto... args) { return BuildProgram<&Api::clCompileProgram>(call, args...); });
  Replace<&Api::clLinkProgram>(LinkProgram);
  On<Phase::kRecord, &Api::clGetProgramInfo>(RememberBinaries);
  Replace<&Api::clGetDeviceInfo>(GetInfoWithSuffix<&Api::clGetDeviceInfo, CL_DRIVER_VERSION, cl_device_id>);
  Replace<&Api::clGetPlatformInfo>(
      GetInfoWithSuffix<&Api::clGetPlatformInfo, CL_PLATFORM_VERSION, cl_platform_id>);

  On<Phase::kRecord, &Api::clCreateKernel>([](Call& call, cl_program program, auto...) {
    RecordKernel(call, call.Get<Program>(program), call.result<cl_kernel>(), nullptr);
  });
  On<Phase::kRecord, &Api::clCreateKernelsInProgram>(
      [](Call& call, cl_program program, cl_uint room, cl_kernel* kernels, cl_uint*) {
        cl_uint count = 0;
        if (kernels) Next().clCreateKernelsInProgram(program, 0, nullptr, &count);
        for (cl_kernel kernel : std::span(kernels, std::min(count, room)))
          RecordKernel(call, call.Get<Program>(program), kernel, nullptr);
      });
  On<Phase::kRecord, &Api::clCloneKernel>([](Call& call, cl_kernel handle, auto) {
    const auto& original = call.Get<Kernel>(handle);
    RecordKernel(call, *original.program, call.result<cl_kernel>(), &original);
  });
  OnEvery<Phase::kMishap>(
      [](const Signature& signature) {
        return std::string_view(signature.name).starts_with("clSetKernelArg");
      },
      NoteUnrecordedSetting);
  On<Phase::kRecord, &Api::clSetKernelArg>(RecordArgument);
  On<Phase::kRecord, &Api::clSetKernelArgSVMPointer>(RecordPointer<Argument::Form::kSvm>);
  On<Phase::kRecord, &Extension::clSetKernelArgMemPointerINTEL>(RecordPointer<Argument::Form::kUsm>);
  On<Phase::kRecord, &Extension::clSetKernelArgDevicePointerEXT>(
      [](Call& call, cl_kernel handle, cl_uint index, cl_ulong address) {
        RecordPointer<Argument::Form::kDeviceAddress>(call, handle, index,
                                                      reinterpret_cast<const void*>(address));
      });
  On<Phase::kRecord, &Api::clSetKernelExecInfo>(
      [](Call& call, cl_kernel handle, cl_kernel_exec_info name, size_t size, const void* value) {
        auto& kernel = Writable(call.Get<Kernel>(handle));
        const std::lock_guard lock(kernel.mutex);
        kernel.exec_info[name].assign(static_cast<const char*>(value), value ? size : 0);
        kernel.arguments_changed = true;
      });
}

}  // namespace clsan
