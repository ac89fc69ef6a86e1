// Commands and events, and every way in which the program can learn that a command is complete.
#include "layer/hook/hook.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

// For a query or a callback, neither of which waits.
void EventCompleted(Call& call, const Event& event) {
  if (event.command) Writable(*event.command).MarkComplete();
  call.RunCompletionSteps();
}

// The queue's lock is held.
void NoteUnseenAhead(Queue& queue, Command& command, std::span<const Event* const> wait_list) {
  const auto is_pending = [](const Command& other) {
    return other.unseen_function && !other.position.complete();
  };
  for (const Event* event : wait_list) {
    if (event->command && is_pending(*event->command))
      command.unseen_function = event->command->unseen_function;
    if (!event->command && !event->is_user) command.unseen_function = "the command of an extension's event";
  }
  if (command.unseen_function)
    queue.last_unseen = {.position = command.position, .unseen_function = command.unseen_function};
  if (is_pending(queue.last_unseen)) command.unseen_function = queue.last_unseen.unseen_function;
}

// A command buffer names its queues only if they differ from those that it was recorded for.
void RecordCommandBuffer(Call& call, cl_uint count, cl_command_queue* queues, auto, auto, auto,
                         cl_event* handle) {
  RecordUnseenCommand(call.signature.name, count && queues ? call.Find<Queue>(queues[0]) : nullptr);
  if (handle) Register(std::make_shared<Event>(), *handle, call.caller());
  CountLaunch(false);
  CountUncheckedLaunch({"it ran from a command buffer, which counts as one launch",
                        "enqueue the kernels directly while checking"},
                       "");
}

struct EventCallback {
  std::shared_ptr<const Event> event;
  void (*notify)(cl_event, cl_int, void*);
  void* user_data;
  bool on_completion;

  // The driver keeps an event for its callbacks, even after the program's last release.
  void Begin() const {
    Writable(*event).Hold();
    ++Writable(*event).pending_callbacks;
  }
  void End() const {
    --Writable(*event).pending_callbacks;
    Writable(*event).Unhold();
  }
};

void RunEventCallback(cl_event handle, cl_int status, void* data) {
  const std::unique_ptr<EventCallback> callback(static_cast<EventCallback*>(data));
  if (callback->on_completion) {
    const uintptr_t words[4] = {};
    Call call(*Hook<&Api::clSetEventCallback>::signature, words, nullptr);
    call.context = callback->event->context;
    call.forwarded = true;
    call.Attempt([&] {
      EventCompleted(call, *callback->event);
      call.Flush();
    });
  }
  ++Writable(ThisThread()).open_callbacks;
  callback->notify(handle, status, callback->user_data);
  --Writable(ThisThread()).open_callbacks;
  callback->End();
}

cl_int SetEventCallback(Call& call, cl_event handle, cl_int type, void (*notify)(cl_event, cl_int, void*),
                        void* user_data) {
  if (call.stopped) return Hook<&Api::clSetEventCallback>::Forward(call, handle, type, notify, user_data);
  auto* callback = new EventCallback{Share(call.Get<Event>(handle)), notify, user_data, type == CL_COMPLETE};
  callback->Begin();
  const cl_int status =
      Hook<&Api::clSetEventCallback>::Forward(call, handle, type, RunEventCallback, callback);
  if (status != CL_SUCCESS) std::unique_ptr<EventCallback>(callback)->End();
  return status;
}

void RecordEventQuery(Call& call, cl_event handle, cl_event_info name, size_t, void* value, size_t*) {
  const auto& event = call.Get<Event>(handle);
  if (!value) return;
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && *static_cast<cl_int*>(value) <= CL_COMPLETE)
    EventCompleted(call, event);
  if (name == CL_EVENT_REFERENCE_COUNT) *static_cast<cl_uint*>(value) -= event.layer_references;
}

void RecordWait(Call& call) {
  for (const Event* event : WaitList(call)) {
    if (event->command) Writable(*event->command).MarkComplete();
  }
  call.RunCompletionSteps();
}

}  // namespace

EventList WaitList(const Call& call) {
  EventList events;
  if (!call.signature.wait_list) return events;
  for (cl_event handle : call.List<cl_event>(*call.signature.wait_list)) {
    if (const Event* event = call.Find<Event>(handle)) events.push_back(event);
  }
  return events;
}

std::vector<std::shared_ptr<const Event>> GatesAhead(const Call& call) {
  std::vector<std::shared_ptr<const Event>> gates;
  const auto add = [&](const Command& command) {
    if (command.past) gates.append_range(command.past->user_events);
  };
  for (const Event* event : WaitList(call)) {
    if (event->is_user) gates.push_back(Share(*event));
    if (event->command) add(*event->command);
  }
  if (call.queue) {
    const std::lock_guard lock(call.queue->mutex);
    add(call.queue->timeline.Ahead(call.queue->in_order() || !call.signature.is_command));
  }
  std::erase_if(gates, [](const auto& gate) { return gate->status_set && !gate->is_cancelled; });
  return gates;
}

void RecordUnseenCommand(const char* function, const Queue* queue) {
  Writable(queue ? queue->context->unseen : this_process.unseen_anywhere).Note(function);
  if (!queue) return;
  Command command{.unseen_function = function};
  const std::lock_guard lock(queue->mutex);
  Writable(*queue).timeline.Append(command, {}, Fence::kNone, queue->in_order());
  NoteUnseenAhead(Writable(*queue), command, {});
}

std::shared_ptr<const Command> RecordCommand(Call& call, std::shared_ptr<const Launch> launch) {
  Queue& queue = Writable(*call.queue);
  auto command = std::make_shared<Command>(Command{.caller = call.caller(),
                                                   .queue_serial = queue.serial,
                                                   .launch = std::move(launch),
                                                   .enqueued_at = Now()});
  const EventList wait_list = WaitList(call);
  std::unique_lock lock(queue.mutex);
  command->number = queue.enqueued.load(std::memory_order_relaxed) + 1;
  queue.enqueued.store(command->number, std::memory_order_relaxed);
  const bool exact = queue.timeline.Append(*command, wait_list, call.signature.fence, queue.in_order());
  NoteUnseenAhead(queue, *command, wait_list);
  lock.unlock();
  if (!exact) {
    CountGap(
        {"an out-of-order queue had over 64 independent commands in flight, so their order was not compared",
         "wait for events or finish the queue more often"},
        "command");
  }
  if (const Param* out = call.signature.event_out; out && call.word(*out)) {
    auto event = std::make_shared<Event>();
    event->BelongTo(queue);
    event->queue = &queue;
    event->command = command;
    Register(std::move(event), *call.As<cl_event*>(*out), call.caller());
  }
  return command;
}

void AddCommandRecords() {
  On<Phase::kRecord, &Extension::clEnqueueCommandBufferKHR>(
      [](Call& call, auto... args) { RecordCommandBuffer(call, args...); });

  On<Phase::kRecord, &Api::clCreateUserEvent>([](Call& call, auto...) {
    ++Writable(*call.context).unset_user_events;
    RecordResult<Event>(call, *call.context, [](Event& event) { event.is_user = true; });
  });
  On<Phase::kRecord, &Api::clCreateEventFromGLsyncKHR, &Api::clCreateEventFromEGLSyncKHR>(
      [](Call& call, auto...) {
        Writable(*call.context).unseen.Note(call.signature.name);
        RecordResult<Event>(call, *call.context, [](Event&) {});
      });
  // Before the driver, which may wake a waiting thread at once.
  On<Phase::kCommit, &Api::clSetUserEventStatus>([](Call& call, cl_event handle, cl_int status) {
    if (auto& event = Writable(call.Get<Event>(handle)); status < 0 && !event.status_set)
      event.is_cancelled = true;
  });
  On<Phase::kRecord, &Api::clSetUserEventStatus>([](Call& call, cl_event handle, cl_int) {
    auto& event = Writable(call.Get<Event>(handle));
    if (event.is_user && !event.status_set.exchange(true)) --Writable(*call.context).unset_user_events;
  });

  On<Phase::kRecord, &Api::clFinish>([](Call& call, auto) {
    std::unique_lock lock(call.queue->mutex);
    Command end = call.queue->timeline.End();
    lock.unlock();
    end.MarkComplete();
    call.RunCompletionSteps();
  });
  On<Phase::kRecord, &Api::clWaitForEvents>([](Call& call, auto...) { RecordWait(call); });
  On<Phase::kFailure, &Api::clWaitForEvents>([](Call& call, auto...) {
    if (call.status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) RecordWait(call);
  });
  On<Phase::kRecord, &Api::clGetEventInfo>(RecordEventQuery);
  On<Phase::kRecord, &Api::clGetEventProfilingInfo>(
      [](Call& call, cl_event handle, cl_profiling_info name, auto...) {
        if (name >= CL_PROFILING_COMMAND_END) EventCompleted(call, call.Get<Event>(handle));
      });
  Replace<&Api::clSetEventCallback>(SetEventCallback);
}

}  // namespace clsan
