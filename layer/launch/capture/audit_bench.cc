#include "layer/launch/capture/audit_bench.h"

namespace clsan {
namespace {

Owned<cl_program> BuildWitness(cl_context context, cl_device_id device, const ProgramText& text) {
  Owned<cl_program> program =
      CreateProgram(context, "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n" + *text.source);
  const std::string options = text.options + " -w -cl-opt-disable";
  if (program &&
      Next().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
    program.reset();
  return program;
}

}  // namespace

AuditBench::AuditBench(const Queue& queue)
    : context_(queue.context->cl()),
      device_(queue.device),
      queue_(Next().clCreateCommandQueue(context_, device_->cl(), 0, nullptr)) {}

Owned<cl_kernel> AuditBench::Witness(const ProgramText& text, const std::string& kernel) {
  constexpr size_t kKept = 32;
  if (!text.source) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(witnesses_, text, &decltype(witnesses_)::value_type::first);
  cl_program program =
      known != witnesses_.end()
          ? known->second.get()
          : witnesses_.emplace_back(text, BuildWitness(context_, device_->cl(), text)).second.get();
  Owned<cl_kernel> made(program ? Next().clCreateKernel(program, kernel.c_str(), nullptr) : nullptr);
  if (witnesses_.size() > kKept) witnesses_.pop_front();
  return made;
}

}  // namespace clsan
