// One object behind two parameters of a launch.
#include <numeric>

#include "layer/checks/launches.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

// Whether the sampled accesses keep to different bytes of some common stride, as those to the two halves of
// complex numbers do.
bool Interleave(const std::vector<Touch>& first, const std::vector<Touch>& second) {
  size_t stride = 0;
  for (const auto* touches : {&first, &second}) {
    for (const Touch& touch : *touches) {
      const auto [low, high] = std::minmax(touch.box.offset, touches->front().box.offset);
      stride = std::gcd(stride, high - low);
    }
  }
  if (first.empty() || second.empty() || stride == 0) return false;
  const auto widest = [](const std::vector<Touch>& touches) {
    return std::ranges::max(touches, {}, [](const Touch& touch) { return touch.box.extent[0]; })
        .box.extent[0];
  };
  const size_t distance = (second[0].box.offset % stride + stride - first[0].box.offset % stride) % stride;
  return distance >= widest(first) && distance + widest(second) <= stride;
}

Doubt DoubtAboutOverlap(const Launch& launch, const Touch& written, const Touch& other) {
  const Verdict& verdict = *launch.verdict;
  const Doubt unknown("clsan cannot tell which bytes the kernel accesses through each parameter",
                      "use checks=all, which finds the races that follow");
  if (!verdict.knows_uses) return unknown;
  if (written.memory->image) return {};
  const std::vector<Touch> writes = CertainTouches(&launch, written);
  const std::vector<Touch> others = CertainTouches(&launch, other);
  for (const Touch& first : writes) {
    if (first.writes &&
        std::ranges::any_of(others, [&](const Touch& second) { return first.box.Overlaps(second.box); }))
      return {};
  }
  const auto is_bounded = [&](const Touch& touch) {
    return verdict.uses[touch.parameter.value_or(0)].end != UINT64_MAX;
  };
  return is_bounded(written) && is_bounded(other) && !Interleave(writes, others) ? Doubt() : unknown;
}

// Returns whether that is a finding, or a gap in place of one.
bool CheckPair(Call& call, const Launch& launch, const Touch& written, const Touch& other) {
  const uint32_t target = written.parameter.value_or(0), source = other.parameter.value_or(0);
  const Parameter& first = launch.info->parameters[target];
  const Parameter& second = launch.info->parameters[source];
  const bool are_images = first.kind == ParameterKind::kImage && second.kind == ParameterKind::kImage;
  if (are_images ? second.writable : !first.is_restrict && !second.is_restrict) return false;
  const Rule& rule = are_images ? kImageAliased : kRestrictAliased;
  if (DoubtAboutOverlap(launch, written, other).Excuses(rule, launch.kernel_name)) return true;
  Finding& finding =
      are_images
          ? call.Report(rule, "kernel {} reads {} and writes {}, but both are {}", launch.kernel_name,
                        launch.ArgumentName(source), launch.ArgumentName(target), *written.memory->storage)
                .Hint("reads go through a cache that does not see the writes; write to a second image")
          : call.Report(rule,
                        "kernel {} writes {} and accesses {}, which overlap from byte {} of {}, although {} "
                        "is restrict",
                        launch.kernel_name, launch.ArgumentName(target), launch.ArgumentName(source),
                        std::max(written.box.offset, other.box.offset), *written.memory->storage,
                        launch.ArgumentName(first.is_restrict ? target : source))
                .Hint(
                    "the compiler may reorder or drop these accesses; use a second buffer, or remove "
                    "restrict");
  finding.Add(History(*written.memory)).kernel = launch.kernel_name;
  return true;
}

}  // namespace

void CheckAliases(Call& call, const Launch& launch) {
  if (!launch.verdict || launch.unseen_setter) return;
  for (const Touch& written : launch.touches) {
    for (const Touch& other : launch.touches) {
      if (written.writes && &other != &written && other.memory->storage == written.memory->storage &&
          other.box.Overlaps(written.box) && CheckPair(call, launch, written, other))
        return;
    }
  }
}

}  // namespace clsan
