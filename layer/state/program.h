#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/analysis.h"
#include "layer/state/context.h"

namespace clsan {

class Build;
struct Launch;

struct Program : ObjectOf<Kind::kProgram, cl_program> {
  enum class Made : uint8_t { kFromSource, kFromBinary, kFromIl, kBuiltIn, kByLinking };
  using Builds = std::vector<std::pair<const Device*, std::shared_ptr<Build>>>;

  bool Includes(const Device& device) const {
    return std::ranges::any_of(devices, [&](const auto& own) { return context->Equates(device, *own); });
  }
  // For `device`, or for any device if that is null.
  std::shared_ptr<Build> BuildFor(const Device* device) const {
    const std::lock_guard lock(mutex);
    for (const auto& [own, build] : builds) {
      if (!device || context->Equates(*device, *own)) return build;
    }
    return nullptr;
  }

  Made made = Made::kFromSource;
  std::shared_ptr<const std::string> source;
  std::vector<std::shared_ptr<const Device>> devices;
  Builds builds;
  std::atomic<bool> failure_reported = false;
  std::atomic<int> kernels = 0;

 protected:
  void OnDeath() override {
    Builds dropped;
    const std::lock_guard lock(mutex);
    dropped.swap(builds);
    source.reset();
  }
};

struct Argument {
  enum class Form : uint8_t {
    kUnset,
    kRejected,  // The call that set it failed, and that was reported.
    kBytes,
    kLocal,
    kObject,  // A memory object, a sampler or a queue; null for a NULL buffer.
    kSvm,
    kUsm,
    kDeviceAddress,
    kUnknown,  // A handle that we have not seen created.
  };

  Form form = Form::kUnset;
  size_t size = 0;
  std::string bytes;  // As given to the driver; for a pointer, the pointer.
  std::shared_ptr<const Object> object;
  uint64_t allocation = 0;  // The serial of the one that a pointer led into when it was set.

  bool operator==(const Argument&) const = default;
  bool is_set() const { return form != Form::kUnset && form != Form::kRejected; }
  bool is_pointer() const { return form == Form::kSvm || form == Form::kUsm; }
  void* pointer() const {
    void* value = nullptr;
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
};

struct Kernel : ObjectOf<Kind::kKernel, cl_kernel> {
  std::string Traits() const override { return name; }
  const Parameter* ParameterAt(size_t index) const {
    return parameters && index < parameters->size() ? &(*parameters)[index] : nullptr;
  }

  const Program* program = nullptr;
  std::string name;
  std::vector<Argument> arguments;
  std::map<cl_kernel_exec_info, std::string> exec_info;
  // Null if nothing is known of them.
  std::shared_ptr<const std::vector<Parameter>> parameters;
  // The last launch, for as long as no argument has changed since.
  std::shared_ptr<const Launch> last_launch;
  bool arguments_changed = true;
  // Who set each argument, and after how many launches.
  struct Setter {
    uint64_t thread = 0, launches = 0;
  };
  std::vector<Setter> setters;
  uint64_t launches = 0;
  // Values that one thread set for a launch, and that another replaced before there was any.
  struct LostValue {
    uint64_t thread;
    cl_uint index;
    Caller replaced;
  };
  std::vector<LostValue> lost_values;
  std::atomic<bool> has_lost_values = false;  // Or once had.
  std::atomic<const char*> unseen_setter =
      nullptr;  // A function that changed it in a way that we do not know.

 protected:
  void OnDeath() override;
};

// The handle that an argument's value holds, if it is the size of one.
inline const void* HandleIn(size_t size, const void* value) {
  const void* handle = nullptr;
  if (value && size == sizeof handle) std::memcpy(static_cast<void*>(&handle), value, sizeof handle);
  return handle;
}

}  // namespace clsan
