#pragma once

#include <memory>

#include "support/driver/builder_messages.h"

namespace clsan {

// Fills the table of Next() from an ICD loader. Returns false if it does not load.
bool OpenLoader(const char* path);

// The builder's own context on one of the program's devices. It lasts as long as the process.
class Workshop {
 public:
  // Null if no CPU device has this identity.
  static std::unique_ptr<Workshop> Open(const std::string& identity);
  Workshop(cl_context context, cl_device_id device);

  // Whether launches really run no code here.
  bool CanRehearse();
  BuilderReply Build(const BuilderRequest& request);

 private:
  void SetPlaceholder(cl_kernel kernel, cl_uint index, ParameterKind kind);
  void Rehearse(cl_program program, const Rehearsal& rehearsal);

  cl_context context_;
  cl_device_id device_;
  cl_command_queue queue_;
  cl_mem image_ = nullptr;
  cl_sampler sampler_ = nullptr;
  std::optional<bool> can_rehearse_;
};

}  // namespace clsan
