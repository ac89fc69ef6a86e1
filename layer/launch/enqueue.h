// Decides between the original and a twin, and enqueues it.
#pragma once

#include <absl/functional/function_ref.h>

#include "layer/hook/call.h"
#include "layer/launch/harvest.h"

namespace clsan {

struct LaunchEvents {
  cl_uint count;
  const cl_event* wait_list;
  cl_event* out;
};

// The program's call, in a form that can launch another kernel object too.
struct LaunchRequest {
  cl_command_queue queue;
  cl_kernel kernel;
  LaunchEvents events;
  // In the program's own groups, unless it is given others.
  absl::FunctionRef<cl_int(cl_kernel, const std::optional<Triple>& groups, const LaunchEvents&)> enqueue;
};

struct Enqueued {
  cl_int status = CL_SUCCESS;
  std::optional<PendingLaunch> twin;   // Nothing if the original runs.
  std::optional<Unchecked> unchecked;  // Why it does, though it needed checks.
  std::optional<Unchecked> unaudited;
  std::vector<Unchecked> skipped;  // Checks of checks=all.
};

Enqueued EnqueueChecked(Call& call, const LaunchRequest& given, const std::shared_ptr<const Launch>& launch);
cl_int EnqueueUnchecked(Call& call, const LaunchRequest& request);

}  // namespace clsan
