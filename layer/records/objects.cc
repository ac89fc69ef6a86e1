// Devices, contexts, queues and samplers, and the reference counts of all objects.
#include "layer/hook/hook.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

// What the driver wrote to an output list, where the program may not have asked for the count.
template <auto Slot, class Subject, class Filter>
cl_int ListWithCount(Call& call, Subject subject, Filter filter, cl_uint room, cl_device_id* devices,
                     cl_uint* count) {
  cl_uint found = 0;
  if (!count && devices) count = &found;
  const cl_int status = Hook<Slot>::Forward(call, subject, filter, room, devices, count);
  if (status == CL_SUCCESS && devices) call.result_word = std::min(room, *count);
  return status;
}

void RecordSubDevices(Call& call, cl_device_id whole, auto, cl_uint, cl_device_id* devices, cl_uint*) {
  const auto& parent = call.Get<Device>(whole);
  for (cl_device_id handle : std::span(devices, call.result_word)) {
    // Some drivers have one object for each part, which every partition returns.
    if (const auto* same = call.Find<Device>(handle)) {
      Writable(*same).Retain();
      continue;
    }
    auto device = std::make_shared<Device>();
    device->BelongTo(parent);
    device->parent = &parent;
    Register(device, handle, call.caller());
  }
}

void RecordContext(Call& call) {
  std::vector<std::shared_ptr<const Device>> devices;
  for (cl_device_id handle :
       QueryList<cl_device_id>(Next().clGetContextInfo, call.result<cl_context>(), CL_CONTEXT_DEVICES)) {
    devices.push_back(Share(AdoptDevice(call, handle)));
  }
  const auto listed = devices;
  if (const Param* given = call.signature.FindParam("devices")) {
    devices.clear();
    for (cl_device_id handle : call.List<cl_device_id>(*given))
      devices.push_back(Share(call.Get<Device>(handle)));
  }
  for (const auto& device : devices) Writable(*device).Hold();
  call.context = &RecordResult<Context>(call, *devices.at(0)->platform, [&](Context& context) {
    context.context = &context;
    context.devices = devices;
    context.listed_devices = listed;
  });
}

// PoCL returns a context along with its error, and programs release it.
void RecordFailedContext(Call& call) {
  if (!call.result_word) return;
  const auto context = std::make_shared<Context>();
  context->context = context.get();
  Register(context, call.result<cl_context>(), call.caller());
}

void RecordQueue(Call& call, cl_context, cl_device_id device, auto...) {
  auto* handle = call.result<cl_command_queue>();
  const auto properties =
      Query<cl_command_queue_properties>(Next().clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  // Asking for the default device queue again returns the same one.
  if (const auto* same = call.Find<Queue>(handle); same && (properties & CL_QUEUE_ON_DEVICE_DEFAULT))
    return Writable(*same).Retain();
  RecordResult<Queue>(call, *call.context, [&](Queue& queue) {
    queue.device = Share(call.Get<Device>(device));
    Writable(*queue.device).Hold();
    queue.properties = properties;
  });
}

void RecordSampler(Call& call) {
  RecordResult<Sampler>(call, *call.context,
                        [&](Sampler& sampler) { DescribeByQuery(sampler, call.result<cl_sampler>()); });
}

void NoteCreation(Call& call) {
  // A failed link is only a warning, so using its NULL is the error.
  const bool is_probe = call.status == CL_LINK_PROGRAM_FAILURE || call.status == CL_INVALID_LINKER_OPTIONS;
  Writable(ThisThread()).failed_creations[std::to_underlying(*call.signature.creates)] =
      !call.succeeded() && !is_probe;
}

bool HasEffects(const Signature& signature) {
  return signature.creates || signature.is_command || signature.FindParam("kernels");
}

// The call succeeded without being checked, so its effects are unknown.
void LoseTrack(Call& call) {
  const Signature& signature = call.signature;
  if (signature.creates || signature.event_out || signature.FindParam("kernels"))
    Writable(this_process).unseen_creations.Note(signature.name);
  if (signature.is_command)
    Writable(call.context ? call.context->unseen : this_process.unseen_anywhere).Note(signature.name);
  if (signature.is_launch) {
    CountLaunch(false);
    CountUncheckedLaunch({"the launch call itself could not be checked", "see the findings and other gaps"},
                         "");
  }
}

Object& Subject(Call& call) { return Writable(*call.FindAny(call.ArgumentAt<void*>(0))); }

}  // namespace

void DescribeByQuery(Sampler& sampler, cl_sampler handle) {
  const auto query = [&](cl_sampler_info name) {
    return Query<cl_uint>(Next().clGetSamplerInfo, handle, name);
  };
  const cl_addressing_mode mode = query(CL_SAMPLER_ADDRESSING_MODE);
  sampler.bits = SamplerBitsOf(mode != CL_ADDRESS_NONE, query(CL_SAMPLER_NORMALIZED_COORDS),
                               query(CL_SAMPLER_FILTER_MODE) == CL_FILTER_LINEAR,
                               mode == CL_ADDRESS_REPEAT || mode == CL_ADDRESS_MIRRORED_REPEAT);
}

void AddObjectRecords() {
  On<Phase::kFailure, &Api::clCreateContext, &Api::clCreateContextFromType>(
      [](Call& call, auto...) { RecordFailedContext(call); });
  Replace<&Api::clGetDeviceIDs>(ListWithCount<&Api::clGetDeviceIDs, cl_platform_id, cl_device_type>);
  Replace<&Api::clCreateSubDevices>(
      [](Call& call, auto... args) { return ListWithCount<&Api::clCreateSubDevices>(call, args...); });
  Replace<&Api::clCreateSubDevicesEXT>(
      [](Call& call, auto... args) { return ListWithCount<&Api::clCreateSubDevicesEXT>(call, args...); });
  On<Phase::kRecord, &Api::clGetPlatformIDs>(
      [](Call& call, cl_uint room, cl_platform_id* platforms, cl_uint*) {
        cl_uint count = 0;
        if (platforms) Hook<&Api::clGetPlatformIDs>::Forward(call, 0, nullptr, &count);
        for (cl_platform_id handle : std::span(platforms, std::min(room, count))) AdoptPlatform(call, handle);
      });
  On<Phase::kRecord, &Api::clGetDeviceIDs>([](Call& call, auto, auto, auto, cl_device_id* devices, auto) {
    for (cl_device_id handle : std::span(devices, call.result_word)) AdoptDevice(call, handle);
  });
  On<Phase::kRecord, &Api::clCreateSubDevices, &Api::clCreateSubDevicesEXT>(
      [](Call& call, auto... args) { RecordSubDevices(call, args...); });
  On<Phase::kRecord, &Api::clCreateCommandQueue, &Api::clCreateCommandQueueWithProperties,
     &Extension::clCreateCommandQueueWithPropertiesKHR>(
      [](Call& call, auto... args) { RecordQueue(call, args...); });
  On<Phase::kRecord, &Api::clSetCommandQueueProperty>(
      [](Call& call, auto, cl_command_queue_properties changed, cl_bool enable, auto) {
        Writable(*call.queue).properties =
            enable ? call.queue->properties | changed : call.queue->properties & ~changed;
      });
  OnEvery<Phase::kRecord>([](const Signature& signature) { return signature.creates == Kind::kContext; },
                          RecordContext);
  OnEvery<Phase::kRecord>([](const Signature& signature) { return signature.creates == Kind::kSampler; },
                          RecordSampler);
  OnEvery<Phase::kRecord>(&Signature::is_retain, [](Call& call) { Subject(call).Retain(); });
  // The driver may give the address to another thread's new object at once.
  OnEvery<Phase::kCommit>(&Signature::is_release, [](Call& call) { Subject(call).Release(call.caller()); });
  const auto creates = [](const Signature& signature) { return signature.creates.has_value(); };
  OnEvery<Phase::kRecord>(creates, NoteCreation);
  OnEvery<Phase::kMishap>(creates, NoteCreation);
  OnEvery<Phase::kMishap>(HasEffects, [](Call& call) {
    if (call.succeeded()) LoseTrack(call);
  });
}

}  // namespace clsan
