// A function's parameters as data, so that checks and records common to many functions are written once.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "layer/hook/phase.h"
#include "layer/state/object.h"
#include "layer/state/timeline.h"

namespace clsan {

class Call;

struct Param {
  enum class Type : uint8_t {
    kNumber,
    kSigned,
    kPointer,
    kText,
    kSizes,
    kImageFormat,
    kImageDesc,
    kHandle,
    kHandleList,  // Its count is the parameter before it.
    kEventOut,
  };
  enum class MemoryUse : uint8_t { kAny, kBuffer, kImage, kPipe };

  Type type = Type::kNumber;
  Kind kind = Kind::kPlatform;
  std::string_view name;
  uint8_t index = 0;
  bool nullable = false, required = false;
  MemoryUse memory_use = MemoryUse::kAny;
};

template <class T>
constexpr std::optional<Kind> KindOfHandle() {
  if (std::is_same_v<T, cl_platform_id>) return Kind::kPlatform;
  if (std::is_same_v<T, cl_device_id>) return Kind::kDevice;
  if (std::is_same_v<T, cl_context>) return Kind::kContext;
  if (std::is_same_v<T, cl_command_queue>) return Kind::kQueue;
  if (std::is_same_v<T, cl_mem>) return Kind::kMemory;
  if (std::is_same_v<T, cl_sampler>) return Kind::kSampler;
  if (std::is_same_v<T, cl_program>) return Kind::kProgram;
  if (std::is_same_v<T, cl_kernel>) return Kind::kKernel;
  if (std::is_same_v<T, cl_event>) return Kind::kEvent;
  return std::nullopt;
}

template <class T>
consteval Param ParamOf() {
  using Type = Param::Type;
  using Pointee = std::remove_pointer_t<T>;
  if (const auto kind = KindOfHandle<T>()) return {Type::kHandle, *kind};
  if (const auto kind = KindOfHandle<std::remove_const_t<Pointee>>(); kind && std::is_const_v<Pointee>) {
    return {Type::kHandleList, *kind};
  }
  if (std::is_same_v<T, cl_event*>) return {Type::kEventOut};
  if (std::is_same_v<T, const char*>) return {Type::kText};
  if (std::is_same_v<T, const size_t*>) return {Type::kSizes};
  if (std::is_same_v<T, const cl_image_format*>) return {Type::kImageFormat};
  if (std::is_same_v<T, const cl_image_desc*>) return {Type::kImageDesc};
  if (std::is_pointer_v<T>) return {Type::kPointer};
  return {std::is_signed_v<T> ? Type::kSigned : Type::kNumber};
}

struct Step {
  using Function = void (*)();
  void operator()(Call& call) const {
    unpack ? unpack(call, function) : reinterpret_cast<void (*)(Call&)>(function)(call);
  }

  Phase phase;
  void (*unpack)(Call&, Function);  // It knows the function's type. Null if that takes the call alone.
  Function function = nullptr;
};

// The stretches of a call, each of which is one or more phases.
enum class Stretch : uint8_t { kLookUp, kBefore, kSuccess, kFailure, kMishap, kCompletion };

struct Signature {
  // `names` is the parameter list of entry_points.inc.
  Signature(const char* function, int added_in, std::string_view names, std::span<const Param> types,
            std::optional<Kind> result);

  const Param* FindParam(std::string_view param_name) const;
  void Add(const Step& step);
  const std::vector<Step>& StepsOf(Stretch stretch) const { return steps_[std::to_underlying(stretch)]; }

  const char* name;
  int version;
  std::optional<Kind> creates;
  std::vector<Param> params;
  std::vector<Param> guarded;  // Handles, lists of them, and required pointers.
  const Param* wait_list = nullptr;
  const Param* event_out = nullptr;
  const Param* blocking = nullptr;
  const Param* map_flags = nullptr;
  bool is_command = false, is_retain = false, is_release = false;
  bool names_queue = false;        // A command on one queue, unlike a command buffer.
  bool may_name_hardware = false;  // A platform or a device, which a program can get without our knowledge.
  Fence fence = Fence::kNone;
  bool ends_mapping = false;  // An unmap, or a free.
  bool is_launch = false, always_waits = false;

 private:
  std::array<std::vector<Step>, std::to_underlying(Stretch::kCompletion) + 1> steps_;
};

std::vector<Signature*>& AllSignatures();

}  // namespace clsan
