// Hooks that keep layer/state up to date. They never report.
#pragma once

#include "layer/hook/call.h"

namespace clsan {

void AddObjectRecords();
void AddMemoryRecords();
void AddProgramRecords();
void AddCommandRecords();

// The events that a call waits for, less those that we have not seen created.
std::vector<const Event*> WaitList(const Call& call);

// The user events that the call waits behind, and that are unset or cancelled.
std::vector<std::shared_ptr<const Event>> GatesAhead(const Call& call);
// For a command that may wait for, and write, anything. The queue is null if the call does not say.
void RecordUnseenCommand(const char* function, Queue* queue);
// Gives a record to an object that a function we do not understand has made. Null if the driver does not know
// it.
Object* AdoptByQuery(const LookupScope& scope, void* handle, Kind kind);
// For objects whose creation does not show what they are.
void DescribeByQuery(Memory& memory, cl_mem handle);
void DescribeByQuery(Sampler& sampler, cl_sampler handle);

// Gives a command that the driver took its place among the others, and its event a record.
std::shared_ptr<const Command> RecordCommand(Call& call, std::shared_ptr<const Launch> launch);

// Notes that the call to set an argument failed, and that this was reported.
void MarkArgumentRejected(Kernel& kernel, cl_uint index);

// Sets up a record for the object that the call returned.
template <class T, class Fill>
T& RecordResult(Call& call, Object& parent, const Fill& fill) {
  auto object = std::make_shared<T>();
  T& record = *object;
  record.BelongTo(parent);
  fill(record);
  Register(std::move(object), call.result<void*>(), call.origin());
  return record;
}

}  // namespace clsan
