// Records of objects that we first meet when they are used.
#include "layer/programs/build.h"
#include "layer/records/records.h"

namespace clsan {
namespace {

// `describe` returns whether the object can be understood.
template <class T, class Handle, class Function, class Describe>
Object* Adopt(const LookupScope& scope, void* handle, Function query, cl_uint context_name,
              const Describe& describe) {
  auto* context = scope.Find<Context>(Query<cl_context>(query, static_cast<Handle>(handle), context_name));
  const auto object = std::make_shared<T>();
  if (!context || !describe(*object, static_cast<Handle>(handle), *context)) return nullptr;
  object->BelongTo(*context);
  Register(object, handle, {});
  return scope.FindAny(handle);
}

}  // namespace

Object* AdoptByQuery(const LookupScope& scope, void* handle, Kind kind) {
  const auto by_query = [](auto& object, auto own, Context&) {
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
                                    [](Event& event, cl_event own, Context& context) {
                                      event.is_user =
                                          Query<cl_command_type>(Next().clGetEventInfo, own,
                                                                 CL_EVENT_COMMAND_TYPE) == CL_COMMAND_USER;
                                      context.unset_user_events += event.is_user;
                                      return true;
                                    });
    case Kind::kQueue:
      return Adopt<Queue, cl_command_queue>(
          scope, handle, Next().clGetCommandQueueInfo, CL_QUEUE_CONTEXT,
          [&](Queue& queue, cl_command_queue own, Context&) {
            auto* device =
                scope.Find<Device>(Query<cl_device_id>(Next().clGetCommandQueueInfo, own, CL_QUEUE_DEVICE));
            if (!device) return false;
            queue.device = Share(*device);
            device->Hold();
            queue.properties =
                Query<cl_command_queue_properties>(Next().clGetCommandQueueInfo, own, CL_QUEUE_PROPERTIES);
            return true;
          });
    case Kind::kProgram:
      return Adopt<Program, cl_program>(
          scope, handle, Next().clGetProgramInfo, CL_PROGRAM_CONTEXT,
          [](Program& program, cl_program, Context& context) {
            program.made = Program::Made::kFromIl;
            program.devices = context.devices;
            for (const auto& device : program.devices)
              program.builds.emplace_back(device.get(),
                                          Build::Opaque(context, device, "an extension made the program"));
            return true;
          });
    default:
      return nullptr;
  }
}

}  // namespace clsan
