// clSetKernelArg and its relatives, against the kernel's true parameters.
#include <cmath>
#include <cstring>

#include "common/text.h"
#include "layer/checks/handles.h"
#include "layer/checks/shared.h"
#include "support/os/memory.h"

namespace clsan {
namespace {

// "global float* values"
std::string Declaration(const Parameter& parameter) {
  const char* space = parameter.kind == ParameterKind::kLocal      ? "local"
                      : parameter.kind == ParameterKind::kConstant ? "constant"
                                                                   : "global";
  const bool is_pointer = parameter.is_buffer() || parameter.kind == ParameterKind::kLocal;
  return is_pointer ? fmt::format("{} {}* {}", space, parameter.type, parameter.name)
                    : fmt::format("{} {}", parameter.type, parameter.name);
}

struct Setting {
  Call& call;
  const Kernel& kernel;
  cl_uint index;
  const Parameter& parameter;
  size_t size;
  const void* value;

  std::string Name() const {
    return fmt::format("argument {} of kernel {}, `{}`,", index, kernel.name, Declaration(parameter));
  }
  template <class... Args>
  Finding& Report(const Rule& rule, fmt::format_string<Args...> format, Args&&... args) const {
    Finding& finding = call.Report(rule, "{} {}", Name(), fmt::format(format, std::forward<Args>(args)...));
    finding.kernel = kernel.name;
    finding.subject = std::to_string(index);
    return finding;
  }
};

const Object* ObjectIn(const Setting& setting) {
  const void* handle = HandleIn(setting.size, setting.value);
  return handle ? setting.call.FindAny(handle) : nullptr;
}

std::string SizeHint(const Setting& setting) {
  const Parameter& parameter = setting.parameter;
  if (const Object* object = ObjectIn(setting); object && !object->dead()) {
    return fmt::format(
        "the value is {}; should the parameter be a pointer, or are the arguments out of order?", *object);
  }
  if (parameter.lanes == 3) return "a 3-vector takes the room of a 4-vector, as cl_float3 does";
  if (!parameter.layout.empty()) {
    return fmt::format(
        "the kernel's layout is {}; vectors are aligned to their size, and a 3-vector is as large as a "
        "4-vector",
        parameter.layout);
  }
  if (parameter.number == Number::kNone || parameter.lanes > 1) return "";
  const char* family = parameter.number == Number::kFloat ? "float" : "int";
  return fmt::format("convert the value to a {}-bit {} first (numpy.{}{}{} in Python)", parameter.size * 8,
                     family, parameter.number == Number::kUnsigned ? "u" : "", family, parameter.size * 8);
}

// Small integers, of either sign, are denormals or NaNs with a payload when read as floats.
template <class Float, class Integer>
void CheckFloatBits(const Setting& setting) {
  // The fourth lane of a 3-vector is padding.
  for (size_t lane = 0; lane < setting.parameter.lanes; ++lane) {
    Integer bits = 0;
    std::memcpy(&bits, static_cast<const char*>(setting.value) + lane * sizeof bits, sizeof bits);
    // The bits of 1 and -1 are also the least denormal and a common NaN, which programs do mean.
    constexpr Integer kLargest = 1 << 20;
    if (bits == 0 || bits == -1 || bits > kLargest || bits < -kLargest) continue;
    setting
        .Report(kArgIntegerBits, "gets the bits of the integer {}, which as a {} mean {:g}", bits,
                setting.parameter.type, std::bit_cast<Float>(bits))
        .Hint(
            "clSetKernelArg copies bytes and converts nothing: pass {}.0 in a variable of the parameter's "
            "type",
            bits);
    return;
  }
}

void CheckValue(const Setting& setting) {
  const Parameter& parameter = setting.parameter;
  if (!setting.value) {
    setting.Report(kArgKind, "takes a value, but arg_value is NULL")
        .Hint("a size with NULL is only for local pointers");
    return setting.call.Refuse(CL_INVALID_ARG_VALUE);
  }
  if (parameter.size && setting.size != parameter.size) {
    setting.Report(kArgSize, "has {} bytes, but arg_size is {}", parameter.size, setting.size).hint =
        SizeHint(setting);
    return;
  }
  if (const Object* object = ObjectIn(setting);
      object && !object->dead() && parameter.number != Number::kNone) {
    setting.Report(kArgKind, "takes a number, but the value is the handle of {}", *object)
        .Hint("are the arguments out of order?");
  } else if (parameter.number == Number::kFloat) {
    const size_t lane_size = parameter.size / (parameter.lanes == 3 ? 4 : parameter.lanes);
    if (lane_size == sizeof(float)) CheckFloatBits<float, int32_t>(setting);
    if (lane_size == sizeof(double)) CheckFloatBits<double, int64_t>(setting);
  }
}

void CheckLocal(const Setting& setting) {
  if (setting.value) {
    setting.Report(kArgLocal, "is local memory, so arg_value must be NULL")
        .Hint(
            "pass only the size in bytes (pyopencl.LocalMemory in Python); the host cannot fill local "
            "memory");
  } else if (setting.size == 0 && setting.call.platform->version < 31) {
    setting.Report(kArgLocal, "is local memory, so arg_size must be above 0");
  }
}

// Returns the object that the value names, or nothing if the call cannot go on with it.
const Object* CheckHandleValue(const Setting& setting, Kind kind, cl_int error) {
  if (setting.size != sizeof(void*)) {
    setting.Report(kArgSize, "takes a handle of {} bytes, but arg_size is {}", sizeof(void*), setting.size);
    return nullptr;
  }
  const void* handle = HandleIn(setting.size, setting.value);
  const Object* object = setting.call.FindAny(handle);
  if (IsPlainlyValid(setting.call, object, kind)) return object;
  return CheckDoubtfulHandle(setting.call, setting.Name(), handle, kind, error);
}

void ReportNotBuffer(const Setting& setting, const void* handle) {
  Call& call = setting.call;
  if (const Object* object = call.FindAny(setting.value); object && object->kind == Kind::kMemory) {
    setting.Report(kArgNotBuffer, "takes the address of a cl_mem, but arg_value is {} itself", *object)
        .Hint("pass &buffer");
  } else if (!setting.value) {
    setting.Report(kArgNotBuffer, "takes a cl_mem, but got NULL with arg_size {}, as for local memory",
                   setting.size);
    return;
  } else if (setting.size != sizeof(cl_mem)) {
    const Object* first =
        setting.size > sizeof(cl_mem) ? call.FindAny(HandleIn(sizeof(cl_mem), setting.value)) : nullptr;
    if (first && first->kind == Kind::kMemory) {
      setting.Report(kArgSize, "takes a handle of {} bytes, but arg_size is {}", sizeof(cl_mem), setting.size)
          .Hint("pass sizeof(cl_mem), not the size of {}", *first);
    } else {
      setting.Report(kArgNotBuffer, "takes a cl_mem, but got {} bytes of host data", setting.size)
          .Hint(
              "copy the data into a buffer and pass that (a pyopencl.Buffer, or an Array's .data, in "
              "Python)");
    }
    return;
  } else if (call.context->AllocationAt(handle)) {
    setting.Report(kArgNotBuffer, "takes a cl_mem here, but got the SVM pointer {}", handle)
        .Hint("use clSetKernelArgSVMPointer");
  } else if (IsMapped(handle, 1)) {
    setting.Report(kArgNotBuffer, "takes a cl_mem, but got the host pointer {}", handle)
        .Hint("create a buffer from the array and pass that; if this was a cl_mem, it was released long ago");
  } else {
    setting.Report(kArgNotBuffer, "takes a cl_mem, but got the number {}", reinterpret_cast<intptr_t>(handle))
        .Hint("are the arguments out of order?");
  }
  call.Refuse(CL_INVALID_MEM_OBJECT);
}

void CheckBuffer(const Setting& setting) {
  const void* handle = HandleIn(setting.size, setting.value);
  const Object* object = ObjectIn(setting);
  if (!IsPlainlyValid(setting.call, object, Kind::kMemory)) {
    if (setting.size == sizeof(cl_mem) && !handle) return;
    if (!object && !PossibleMaker(handle, nullptr)) return ReportNotBuffer(setting, handle);
    object = CheckHandleValue(setting, Kind::kMemory, CL_INVALID_MEM_OBJECT);
  }
  if (!object || static_cast<const Memory*>(object)->is_buffer()) return;
  setting.Report(kArgKind, "takes a buffer, but got {}", *object).Add(History(*object));
  setting.call.Refuse(CL_INVALID_MEM_OBJECT);
}

void CheckImage(const Setting& setting, const Memory& memory) {
  const Parameter& parameter = setting.parameter;
  const Image& image = *memory.image;
  const cl_channel_order order = image.format.image_channel_order;
  if (image.type->shape != parameter.shape) {
    setting
        .Report(kArgImageType, "takes a {}, but {} is a {} of {}", ImageTypeOf(parameter.shape).description,
                memory, image.type->description, image.Dimensions())
        .Add(History(memory))
        .Hint("declare the parameter as {}, or create the image as {}", image.type->kernel_type,
              ConstantName(ImageTypeOf(parameter.shape).type));
  } else if (parameter.depth_image && order != CL_DEPTH && order != CL_DEPTH_STENCIL) {
    setting.Report(kArgImageType, "takes a depth image, but {} is {}", memory, FormatName(image.format))
        .Add(History(memory));
  } else if ((parameter.readable && (memory.flags & CL_MEM_WRITE_ONLY)) ||
             (parameter.writable && (memory.flags & (CL_MEM_READ_ONLY | kMemImmutable)))) {
    setting
        .Report(kArgImageAccess, "does not go with {}, which is {}", memory,
                memory.flags & kMemImmutable
                    ? "CL_MEM_IMMUTABLE_EXT"
                    : MemFlagNames(memory.flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)))
        .Add(History(memory))
        .Hint("the flags say what kernels may do; an image parameter without a qualifier is read_only");
  }
}

void CheckImageOrPipe(const Setting& setting) {
  const auto* memory =
      static_cast<const Memory*>(CheckHandleValue(setting, Kind::kMemory, CL_INVALID_MEM_OBJECT));
  if (!memory) return;
  const bool takes_image = setting.parameter.kind == ParameterKind::kImage;
  if (takes_image && memory->image) return CheckImage(setting, *memory);
  if (!takes_image && memory->type == CL_MEM_OBJECT_PIPE) return;
  setting.Report(kArgKind, "takes {}, but got {}", takes_image ? "an image" : "a pipe", *memory)
      .Add(History(*memory));
  setting.call.Refuse(CL_INVALID_MEM_OBJECT);
}

[[gnu::cold]] void ReportIndex(Call& call, const Kernel& kernel, cl_uint index) {
  call.Report(kArgIndex, "arg_index is {}, but kernel {} has {}", index, kernel.name,
              Count(kernel.arguments.size(), "parameter"))
      .Hint("indices count from 0")
      .kernel = kernel.name;
}

bool CheckIndex(Call& call, const Kernel& kernel, cl_uint index) {
  const bool exists = index < kernel.arguments.size();
  if (!exists) ReportIndex(call, kernel, index);
  return exists;
}

// Without its parameters, only a value that is a released buffer is sure to be a mistake.
void CheckBlindly(Call& call, const Kernel& kernel, cl_uint index, size_t size, const void* value) {
  const void* handle = HandleIn(size, value);
  if (const Object* object = call.FindAny(handle);
      object && object->kind == Kind::kMemory && !IsPlainlyValid(call, object, Kind::kMemory)) {
    CheckDoubtfulHandle(call, fmt::format("argument {} of kernel {}", index, kernel.name), handle,
                        Kind::kMemory, CL_INVALID_MEM_OBJECT);
  }
}

void CheckArgument(Call& call, cl_kernel handle, cl_uint index, size_t size, const void* value) {
  const auto& kernel = call.Get<Kernel>(handle);
  if (!CheckIndex(call, kernel, index)) return;
  const Parameter* parameter = kernel.ParameterAt(index);
  if (!parameter) return CheckBlindly(call, kernel, index, size, value);
  const Setting setting{call, kernel, index, *parameter, size, value};
  switch (parameter->kind) {
    case ParameterKind::kValue:
      CheckValue(setting);
      break;
    case ParameterKind::kGlobal:
    case ParameterKind::kConstant:
      CheckBuffer(setting);
      break;
    case ParameterKind::kLocal:
      CheckLocal(setting);
      break;
    case ParameterKind::kImage:
    case ParameterKind::kPipe:
      CheckImageOrPipe(setting);
      break;
    case ParameterKind::kSampler:
      CheckHandleValue(setting, Kind::kSampler, CL_INVALID_SAMPLER);
      break;
    case ParameterKind::kQueue:
      if (const Object* queue = CheckHandleValue(setting, Kind::kQueue, CL_INVALID_DEVICE_QUEUE);
          queue && !static_cast<const Queue*>(queue)->on_device()) {
        setting.Report(kArgKind, "takes a device-side queue, but {} is a host queue", *queue);
      }
      break;
  }
}

void CheckPointerArgument(Call& call, cl_kernel handle, cl_uint index, const void* pointer) {
  const auto& kernel = call.Get<Kernel>(handle);
  if (!CheckIndex(call, kernel, index)) return;
  const Parameter* parameter = kernel.ParameterAt(index);
  if (!parameter) return;
  const Setting setting{call, kernel, index, *parameter, sizeof pointer, static_cast<const void*>(&pointer)};
  if (!parameter->is_buffer()) {
    setting.Report(kArgKind, "is no global or constant pointer, so it cannot take SVM");
  } else if (const Object* object = call.FindAny(pointer); object && !object->dead()) {
    setting.Report(kArgKind, "takes an SVM pointer here, but got the handle of {}", *object)
        .Hint("use clSetKernelArg");
  }
}

void ExplainArgument(Call& call, const Kernel& kernel, cl_uint index, size_t size) {
  if (call.status == CL_INVALID_ARG_SIZE) {
    call.Suspect(kArgSize, "arg_size ({}) is not the size of argument {} of kernel {}", size, index,
                 kernel.name)
        .kernel = kernel.name;
  } else if (call.status == CL_INVALID_ARG_VALUE || call.status == CL_INVALID_MEM_OBJECT ||
             call.status == CL_INVALID_SAMPLER) {
    call.Suspect(kArgKind, "the value is not what argument {} of kernel {} takes", index, kernel.name)
        .kernel = kernel.name;
  } else if (call.status == CL_INVALID_OPERATION) {
    call.Suspect(kUnsupportedFeature, "no device of {} takes this kind of argument", *call.context);
  }
}

}  // namespace

void AddArgumentChecks() {
  On<Phase::kCheck, &Api::clSetKernelArg>(CheckArgument);
  On<Phase::kCheck, &Api::clSetKernelArgSVMPointer, &Extension::clSetKernelArgMemPointerINTEL>(
      CheckPointerArgument);
  On<Phase::kFailure, &Api::clSetKernelArg, &Api::clSetKernelArgSVMPointer,
     &Extension::clSetKernelArgMemPointerINTEL>(
      [](Call& call, cl_kernel kernel, cl_uint index, auto size_or_pointer, auto...) {
        size_t size = sizeof(void*);
        if constexpr (std::is_integral_v<decltype(size_or_pointer)>) size = size_or_pointer;
        ExplainArgument(call, call.Get<Kernel>(kernel), index, size);
      });
  On<Phase::kCheck, &Api::clGetKernelArgInfo>([](Call& call, cl_kernel kernel, cl_uint index, auto...) {
    CheckIndex(call, call.Get<Kernel>(kernel), index);
  });
}

}  // namespace clsan
