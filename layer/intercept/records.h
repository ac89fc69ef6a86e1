// Hooks that keep layer/state up to date. They never report.
#pragma once

#include "layer/intercept/call.h"

namespace clsan {

void AddObjectRecords();
void AddMemoryRecords();
void AddProgramRecords();
void AddCommandRecords();

// The events that a call waits for, less those that we have not seen created.
std::vector<const Event*> WaitList(const Call& call);

// Runs whenever the program has learnt that some commands are complete: after a wait; and, with `may_block`
// false, after a query that says so and before an event's callback.
using CompletionObserver = void (*)(Call& call, bool may_block);
void OnCompletion(CompletionObserver observer);
// Runs for each command once it has its place in the order of commands.
void OnCommand(Observer observer);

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
