#include "layer/hook/signature.h"

#include <algorithm>

#include "common/text.h"

namespace clsan {
namespace {

Fence FenceOf(std::string_view name) {
  if (name.starts_with("clEnqueueMarker")) return Fence::kMarker;
  return name.starts_with("clEnqueueBarrier") || name == "clEnqueueWaitForEvents" ? Fence::kBarrier
                                                                                  : Fence::kNone;
}

Stretch StretchOf(Phase phase) {
  if (phase == Phase::kLookUp) return Stretch::kLookUp;
  if (phase <= Phase::kCommit) return Stretch::kBefore;
  if (phase <= Phase::kReview) return Stretch::kSuccess;
  if (phase == Phase::kFailure) return Stretch::kFailure;
  return phase == Phase::kMishap ? Stretch::kMishap : Stretch::kCompletion;
}

}  // namespace

Signature::Signature(const char* function, int added_in, std::string_view names, std::span<const Param> types,
                     std::optional<Kind> result)
    : name(function), version(added_in), creates(result), params(types.begin(), types.end()) {
  const std::vector<std::string_view> words = Split(names, ',');
  for (size_t i = 0; i < params.size(); ++i) {
    Param& param = params[i];
    param.index = static_cast<uint8_t>(i);
    param.name = Trim(words[i]);
    param.nullable = param.name.ends_with('?');
    param.required = param.name.ends_with('!');
    param.name.remove_suffix(param.nullable || param.required);
    if (param.name.ends_with("buffer")) param.memory_use = Param::MemoryUse::kBuffer;
    if (param.name.ends_with("image")) param.memory_use = Param::MemoryUse::kImage;
    if (param.name == "pipe") param.memory_use = Param::MemoryUse::kPipe;

    const bool is_list = param.type == Param::Type::kHandleList;
    if (param.required || is_list || param.type == Param::Type::kHandle) guarded.push_back(param);
    may_name_hardware |= (is_list || param.type == Param::Type::kHandle) && IsHardware(param.kind);
    if (is_list && param.kind == Kind::kEvent) wait_list = &param;
    if (param.type == Param::Type::kEventOut) event_out = &param;
    if (param.name.starts_with("blocking")) blocking = &param;
  }
  is_command = std::string_view(name).starts_with("clEnqueue");
  is_retain = std::string_view(name).starts_with("clRetain");
  is_release = std::string_view(name).starts_with("clRelease");
  names_queue = is_command && FindParam("command_queue");
  may_name_hardware |= creates == Kind::kContext;
  fence = FenceOf(name);
  is_launch = names_queue && FindParam("kernel");
  map_flags = FindParam("map_flags");
  ends_mapping = std::string_view(name).contains("Unmap") || std::string_view(name).contains("Free");
  always_waits = std::string_view(name) == "clFinish" || std::string_view(name) == "clWaitForEvents";
  AllSignatures().push_back(this);
}

void Signature::Add(const Step& step) {
  std::vector<Step>& steps = steps_[std::to_underlying(StretchOf(step.phase))];
  steps.insert(std::ranges::upper_bound(steps, step.phase, {}, &Step::phase), step);
}

const Param* Signature::FindParam(std::string_view param_name) const {
  const auto found = std::ranges::find(params, param_name, &Param::name);
  return found == params.end() ? nullptr : &*found;
}

std::vector<Signature*>& AllSignatures() {
  static auto& signatures = *new std::vector<Signature*>;
  return signatures;
}

}  // namespace clsan
