#pragma once

#include <fmt/format.h>

#include <memory>
#include <span>
#include <vector>

#include "layer/hook/signature.h"
#include "layer/state/memory.h"
#include "layer/state/program.h"
#include "layer/state/queue.h"
#include "layer/state/registry.h"
#include "layer/state/usage.h"
#include "support/report/finding.h"

namespace clsan {

// One call of the program on its way through the layer.
class Call : public LookupScope {
 public:
  Call(const Signature& function, const uintptr_t* arguments, const void* program_stack)
      : signature(function), caller_stack(program_stack), words_(arguments) {}

  uintptr_t word(const Param& param) const { return words_[param.index]; }
  template <class T>
  T As(const Param& param) const {
    return reinterpret_cast<T>(word(param));
  }
  template <class T>
  T ArgumentAt(size_t index) const {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(words_[index]);
    } else {
      return static_cast<T>(words_[index]);
    }
  }
  template <class Handle>
  std::span<const Handle> List(const Param& param) const {
    const auto* first = As<const Handle*>(param);
    return {first, first ? static_cast<cl_uint>(words_[param.index - 1]) : 0};
  }
  template <class T>
  T result() const {
    return reinterpret_cast<T>(result_word);
  }
  bool is_blocking() const { return signature.blocking && static_cast<cl_bool>(word(*signature.blocking)); }
  // Whether the program waits for the device in this call.
  bool waits() const { return signature.always_waits || is_blocking(); }

  // Inlined, each function has branches of its own for the processor to predict.
  [[gnu::always_inline]] void RunBeforeDriver() try {
    if (signature.may_name_hardware || this_process.unseen_creations.any())
      RunUnlessStopped(Stretch::kLookUp);
    RunUnlessStopped(Stretch::kBefore);
    // A launch may yet be refused by its pipeline.
    if (refusal || !signature.is_launch) Flush();
  } catch (const std::exception&) {
    GiveUp();
  }
  [[gnu::always_inline]] void RunAfterDriver() {
    forwarded = !refusal;
    if (succeeded()) RunAfterSuccess();
    if (stopped || !succeeded()) HandleMishap();
  }
  void RunCompletionSteps();
  // If the layer itself throws, the call goes on without it.
  void Attempt(const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      GiveUp();
    }
  }

  // The record of a handle that the common checks have passed. It may have died since.
  template <class T>
  const T& Get(const void* handle) const {
    for (size_t i = 0; i < pinned_count_; ++i) {
      if (pinned_[i]->handle == handle) return static_cast<const T&>(*pinned_[i]);
    }
    return static_cast<const T&>(Require(handle, T::kKind));
  }
  void Pin(const Object& object) {
    if (pinned_count_ < pinned_.size()) pinned_[pinned_count_++] = &object;
  }

  // A certain fault.
  template <class... Args>
  Finding& Report(const Rule& rule, fmt::format_string<Args...> format, Args&&... args) {
    return Add(true, rule, format, fmt::make_format_args(args...));
  }
  // A fault unless an extension or the driver allows it: reported only if the driver rejects the call.
  template <class... Args>
  Finding& Suspect(const Rule& rule, fmt::format_string<Args...> format, Args&&... args) {
    return Add(false, rule, format, fmt::make_format_args(args...));
  }
  // Ends the checks, since the arguments cannot be trusted any further.
  void Stop() { stopped = true; }
  // Keeps a call that would crash or corrupt memory from the driver.
  void Refuse(cl_int error) {
    if (unknown_part) return;
    if (!refusal) refusal = error;
    Stop();
  }
  // Something that we do not know may make anything legal: from here on, nothing is certain or refused.
  void MeetUnknown(const char* part) { unknown_part = part; }
  bool succeeded() const { return forwarded && status == CL_SUCCESS; }
  bool has_findings() const { return explained_ || !certain_.empty(); }
  bool has_suspicions() const { return !suspected_.empty(); }

  // Emits the certain findings so far. Hold no lock.
  void Flush() {
    if (!certain_.empty()) EmitAll(certain_);
  }
  // For a handler of an exception that the layer itself threw.
  void GiveUp();

  // Captures the stack, so hold no lock.
  Caller caller() {
    if (!stack_) stack_ = CaptureStack();
    return {signature.name, stack_};
  }
  // What the command's check returned. A launch has none: its pipeline passes values on by itself.
  const Usage& usage() { return usage_ ? *usage_ : usage_.emplace(); }
  std::string DescribeArguments() const;

  const Signature& signature;
  const void* const caller_stack;
  const Platform* platform = nullptr;
  const Context* context = nullptr;
  const Queue* queue = nullptr;
  bool stopped = false, forwarded = false;
  const char* unknown_part = nullptr;  // Such as "flag".
  cl_int refusal = CL_SUCCESS;
  cl_int status = CL_SUCCESS;
  uintptr_t result_word = 0;

  enum class Progress : uint8_t { kNotTaken, kInDriver, kTaken };
  Progress progress = Progress::kNotTaken;
  uintptr_t driver_result = 0;
  void* bound_target = nullptr;

 private:
  template <auto, class>
  friend struct Hook;
  using Findings = std::vector<std::unique_ptr<Finding>>;
  Finding& Add(bool certain, const Rule& rule, fmt::string_view format, fmt::format_args args);
  void EmitAll(Findings& findings);
  [[gnu::always_inline]] void RunUnlessStopped(Stretch stretch) {
    for (const Step& step : signature.StepsOf(stretch)) {
      if (stopped) return;
      step(*this);
    }
  }
  [[gnu::always_inline]] void RunAfterSuccess() try {
    if (unjudged_) CountUnjudged();
    RunUnlessStopped(Stretch::kSuccess);
    Flush();
  } catch (const std::exception&) {
    GiveUp();
  }
  void HandleMishap();
  // Emits what explains the driver's error, or the error itself if nothing does.
  void ExplainFailure();
  // The driver took the call, so what an unknown part made uncertain stays unjudged.
  void CountUnjudged() const;
  const Object& Require(const void* handle, Kind kind) const;

  const uintptr_t* words_;
  const Stack* stack_ = nullptr;
  std::array<const Object*, 4> pinned_;
  size_t pinned_count_ = 0;
  bool explained_ = false;
  Findings certain_, suspected_;
  const Rule* unjudged_ = nullptr;
  std::optional<Usage> usage_;
};

// Where an object was created and, if it was, released.
std::vector<Finding::Detail> History(const Object& object);

}  // namespace clsan
