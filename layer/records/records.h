// Steps that keep layer/state up to date. They never report.
#pragma once

#include <absl/container/inlined_vector.h>

#include "layer/hook/call.h"

namespace clsan {

void AddAdoption();
void AddObjectRecords();
void AddMemoryRecords();
void AddProgramRecords();
void AddCommandRecords();
// `own_functions` finds those that the layer adds to every platform.
using FunctionFinder = void* (*)(std::string_view name);
void AddExtensionFunctionRecords(FunctionFinder own_functions);

// The events that a call waits for, less those that we have not seen created.
using EventList = absl::InlinedVector<const Event*, 8>;
EventList WaitList(const Call& call);

// The user events that the call waits behind, and that are unset or cancelled.
std::vector<std::shared_ptr<const Event>> GatesAhead(const Call& call);
// For a command that may wait for, and write, anything. The queue is null if the call does not say.
void RecordUnseenCommand(const char* function, const Queue* queue);
// For handles that the driver itself returned.
const Platform& AdoptPlatform(const LookupScope& scope, cl_platform_id handle);
const Device& AdoptDevice(const LookupScope& scope, cl_device_id handle);
// For objects whose creation does not show what they are.
void DescribeByQuery(Memory& memory, cl_mem handle);
void DescribeByQuery(Sampler& sampler, cl_sampler handle);

// Gives a command that the driver took its place among the others, and its event a record.
std::shared_ptr<const Command> RecordCommand(Call& call, std::shared_ptr<const Launch> launch);

// Sets up a record for the object that the call returned.
template <class T, class Fill>
T& RecordResult(Call& call, const Object& parent, const Fill& fill) {
  auto object = std::make_shared<T>();
  T& record = *object;
  record.BelongTo(parent);
  fill(record);
  Register(std::move(object), call.result<void*>(), call.caller());
  return record;
}

}  // namespace clsan
