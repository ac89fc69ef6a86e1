// Records of objects that we first meet when they are used.
#include "layer/hook/hook.h"
#include "layer/programs/build.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

// `describe` returns whether the object can be understood.
template <class T, class Handle, class Function, class Describe>
void Adopt(const LookupScope& scope, void* handle, Function query, cl_uint context_name,
           const Describe& describe) {
  const auto* context =
      scope.Find<Context>(Query<cl_context>(query, static_cast<Handle>(handle), context_name));
  const auto object = std::make_shared<T>();
  if (!context || !describe(*object, static_cast<Handle>(handle), *context)) return;
  object->BelongTo(*context);
  Register(object, handle, {});
}

void AdoptByQuery(const LookupScope& scope, void* handle, Kind kind) {
  const auto by_query = [](auto& object, auto own, const Context&) {
    DescribeByQuery(object, own);
    return true;
  };
  switch (kind) {
    case Kind::kMemory:
      return Adopt<Memory, cl_mem>(scope, handle, Next().clGetMemObjectInfo, CL_MEM_CONTEXT, by_query);
    case Kind::kSampler:
      return Adopt<Sampler, cl_sampler>(scope, handle, Next().clGetSamplerInfo, CL_SAMPLER_CONTEXT, by_query);
    case Kind::kEvent:
      return Adopt<Event, cl_event>(scope, handle, Next().clGetEventInfo, CL_EVENT_CONTEXT,
                                    [](Event& event, cl_event own, const Context& context) {
                                      event.is_user =
                                          Query<cl_command_type>(Next().clGetEventInfo, own,
                                                                 CL_EVENT_COMMAND_TYPE) == CL_COMMAND_USER;
                                      Writable(context).unset_user_events += event.is_user;
                                      return true;
                                    });
    case Kind::kQueue:
      return Adopt<Queue, cl_command_queue>(
          scope, handle, Next().clGetCommandQueueInfo, CL_QUEUE_CONTEXT,
          [&](Queue& queue, cl_command_queue own, const Context&) {
            const auto* device =
                scope.Find<Device>(Query<cl_device_id>(Next().clGetCommandQueueInfo, own, CL_QUEUE_DEVICE));
            if (!device) return false;
            queue.device = Share(*device);
            Writable(*device).Hold();
            queue.properties =
                Query<cl_command_queue_properties>(Next().clGetCommandQueueInfo, own, CL_QUEUE_PROPERTIES);
            return true;
          });
    case Kind::kProgram:
      return Adopt<Program, cl_program>(
          scope, handle, Next().clGetProgramInfo, CL_PROGRAM_CONTEXT,
          [](Program& program, cl_program, const Context& context) {
            program.made = Program::Made::kFromIl;
            program.devices = context.devices;
            for (const auto& device : program.devices)
              program.builds.emplace_back(device.get(),
                                          Build::Opaque(context, device, "an extension made the program"));
            return true;
          });
    default:
      return;
  }
}

std::vector<cl_platform_id> AllPlatforms() {
  cl_uint count = 0;
  Next().clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count && Next().clGetPlatformIDs(count, platforms.data(), nullptr) != CL_SUCCESS) platforms.clear();
  return platforms;
}

void AdoptAllDevices(const LookupScope& scope) {
  cl_uint count = 0;
  for (cl_platform_id platform : AllPlatforms()) {
    AdoptPlatform(scope, platform);
    if (Next().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    if (Next().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr) != CL_SUCCESS)
      continue;
    for (cl_device_id device : devices) AdoptDevice(scope, device);
  }
}

// Only then is it safe to ask the driver about it.
bool HasDispatchTableOf(const void* handle, const Platform* platform) {
  const auto fits = [&](const void* own) { return FirstWordOf(handle) == FirstWordOf(own); };
  return platform ? fits(platform->handle) : std::ranges::any_of(AllPlatforms(), fits);
}

void AdoptIfUnseen(const Call& call, const void* handle, Kind kind) {
  if (!handle) return;
  const Object* record = call.FindAny(handle);
  if (IsHardware(kind)) {
    if (!record) AdoptAllDevices(call);
    return;
  }
  const Object* subject = call.FindAny(call.ArgumentAt<const void*>(0));
  if (PossibleMaker(handle, record) && HasDispatchTableOf(handle, subject ? subject->platform : nullptr))
    AdoptByQuery(call, const_cast<void*>(handle), kind);
}

void AdoptParameters(Call& call) {
  for (const Param& param : call.signature.guarded) {
    if (param.type == Param::Type::kHandle) AdoptIfUnseen(call, call.As<const void*>(param), param.kind);
    if (param.type != Param::Type::kHandleList) continue;
    for (const void* handle : call.List<const void*>(param)) AdoptIfUnseen(call, handle, param.kind);
  }
}

void AdoptArgument(const Call& call, const Kernel& kernel, cl_uint index, const void* handle) {
  const Parameter* parameter = kernel.ParameterAt(index);
  if (!parameter) {
    if (const Object* former = call.FindAny(handle); former && former->kind == Kind::kMemory)
      AdoptIfUnseen(call, handle, Kind::kMemory);
  } else if (parameter->kind == ParameterKind::kSampler) {
    AdoptIfUnseen(call, handle, Kind::kSampler);
  } else if (parameter->kind == ParameterKind::kQueue) {
    AdoptIfUnseen(call, handle, Kind::kQueue);
  } else if (parameter->kind != ParameterKind::kValue && parameter->kind != ParameterKind::kLocal) {
    AdoptIfUnseen(call, handle, Kind::kMemory);
  }
}

void AdoptBacking(const Call& call, const cl_image_desc* desc) {
  if (desc) AdoptIfUnseen(call, desc->buffer, Kind::kMemory);
}

}  // namespace

const Platform& AdoptPlatform(const LookupScope& scope, cl_platform_id handle) {
  if (const auto* known = scope.Find<Platform>(handle)) return *known;
  auto platform = std::make_shared<Platform>();
  platform->permanent = true;
  platform->platform = platform.get();
  platform->version = VersionOf(handle);
  Register(platform, handle, {});
  return *scope.Find<Platform>(handle);
}

const Device& AdoptDevice(const LookupScope& scope, cl_device_id handle) {
  if (const auto* known = scope.Find<Device>(handle)) return *known;
  auto device = std::make_shared<Device>();
  device->permanent = true;
  device->BelongTo(
      AdoptPlatform(scope, Query<cl_platform_id>(Next().clGetDeviceInfo, handle, CL_DEVICE_PLATFORM)));
  Register(device, handle, {});
  return *scope.Find<Device>(handle);
}

void AddAdoption() {
  OnEvery<Phase::kLookUp>(AnyFunction, AdoptParameters);
  On<Phase::kLookUp, &Api::clCreateContext, &Api::clCreateContextFromType>(
      [](Call& call, const cl_context_properties* properties, auto...) {
        // What follows any other property cannot be read.
        for (; properties &&
               (*properties == CL_CONTEXT_PLATFORM || *properties == CL_CONTEXT_INTEROP_USER_SYNC);
             properties += 2) {
          if (*properties == CL_CONTEXT_PLATFORM)
            AdoptIfUnseen(call, reinterpret_cast<const void*>(properties[1]), Kind::kPlatform);
        }
      });
  On<Phase::kLookUp, &Api::clCreateImage>(
      [](Call& call, auto, auto, auto, auto* desc, auto...) { AdoptBacking(call, desc); });
  On<Phase::kLookUp, &Api::clCreateImageWithProperties>(
      [](Call& call, auto, auto, auto, auto, auto* desc, auto...) { AdoptBacking(call, desc); });
  On<Phase::kLookUp, &Api::clSetKernelArg>(
      [](Call& call, cl_kernel handle, cl_uint index, size_t size, const void* value) {
        if (const Kernel* kernel = call.Find<Kernel>(handle))
          AdoptArgument(call, *kernel, index, HandleIn(size, value));
      });
}

}  // namespace clsan
