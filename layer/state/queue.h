// Queues, and the events and samplers that need no file of their own.
#pragma once

#include "layer/state/context.h"
#include "layer/state/timeline.h"

namespace clsan {

struct TwinLaunchState;

struct Queue : ObjectOf<Kind::kQueue, cl_command_queue> {
  bool in_order() const { return !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }
  bool on_device() const { return properties & CL_QUEUE_ON_DEVICE; }

  std::shared_ptr<const Device> device;
  std::atomic<cl_command_queue_properties> properties = 0;
  Timeline timeline;
  std::atomic<uint64_t> enqueued = 0, flushed = 0;  // Numbers of commands.
  Command last_unseen;                              // Its position and function alone.
  std::shared_ptr<TwinLaunchState> twin_launches;

 protected:
  void OnDeath() override;
};

struct Event : ObjectOf<Kind::kEvent, cl_event> {
  const char* noun() const override { return is_user ? "user event" : "event"; }

  const Queue* queue = nullptr;
  std::shared_ptr<const Command> command;  // Null unless we saw it enqueued.
  bool is_user = false;
  std::atomic<bool> status_set = false, is_cancelled = false;
  // Of a user event: the commands that use memory which is freed once it is set.
  std::vector<std::shared_ptr<const Command>> must_follow;
  std::atomic<int> layer_references = 0;  // Those that the layer has in the driver.
};

struct Sampler : ObjectOf<Kind::kSampler, cl_sampler> {
  uint8_t bits = 0;  // SamplerBits
};

}  // namespace clsan
