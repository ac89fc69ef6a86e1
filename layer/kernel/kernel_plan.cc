#include "layer/kernel/kernel_plan.h"

#include <numeric>

#include "common/text.h"
#include "layer/kernel/build.h"
#include "layer/kernel/twin_program.h"

namespace clsan {
namespace {

bool IsChosen(const std::string& kernel) {
  if (Config().kernels == "*") return true;
  const auto globs = Split(Config().kernels, ',');
  bool chosen = std::ranges::all_of(globs, [](std::string_view glob) { return Trim(glob).starts_with('-'); });
  for (std::string_view glob : globs) {
    glob = Trim(glob);
    const bool excludes = glob.starts_with('-');
    if (MatchesGlob(std::string(glob.substr(excludes)), kernel)) chosen = !excludes;
  }
  return chosen;
}

bool CanRunDeepTwins(const Build& build) {
  return build.device().info().version >= 12 && build.device().info().Has("cl_khr_int64_base_atomics");
}

template <class T>
void AppendBytes(std::string& key, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

KernelPlan::KernelPlan(Build& build, const KernelInfo& info)
    : build_(build),
      info_(info),
      analysis_(build.Analyze()),
      is_chosen_(IsChosen(info.name)),
      matters_(info.parameters.size()) {
  for (const std::string& options : build.recipe().options) {
    const auto has = [&](std::string_view option) { return options.find(option) != std::string::npos; };
    may_allow_non_uniform_ |=
        (has("-cl-std=CL2") || has("-cl-std=CL3")) && !has("-cl-uniform-work-group-size");
  }
  if (!info.summary) return;
  for (const Instruction& instruction : info.summary->code) {
    if (instruction.op == Op::kArgument) matters_[instruction.value >> 32] = true;
  }
}

bool KernelPlan::always_needs_twin() const {
  if (Config().checks == Checks::kAll && !info_.barriers.empty()) return true;
  return analysis_->has_mutable_globals ||
         ((Config().proofs != Proofs::kOn || Config().checks == Checks::kAll) && !info_.sites.empty());
}

std::shared_ptr<const Verdict> KernelPlan::Judge(LaunchFacts facts) {
  constexpr size_t kMaxVerdicts = 1024;
  std::string key;
  key.reserve(128 + 48 * facts.arguments.size());
  for (const Triple& sizes : {facts.range.offset, facts.range.global, facts.range.local})
    AppendBytes(key, sizes);
  AppendBytes(key, facts.range.dimensions * 2 + facts.range.has_local);
  for (size_t i = 0; i < facts.arguments.size(); ++i) {
    const ArgumentFacts& argument = facts.arguments[i];
    const ParameterKind kind = info_.parameters[i].kind;
    if (kind != ParameterKind::kValue) AppendBytes(key, argument.extent);
    if (kind == ParameterKind::kImage) AppendBytes(key, argument.image_size);
    AppendBytes(key, static_cast<char>(argument.is_null));
    if (matters_[i]) key += argument.bytes;
  }
  {
    const std::lock_guard lock(verdicts_mutex_);
    if (const auto known = verdicts_.find(key); known != verdicts_.end()) return known->second;
  }
  auto verdict = Prove(*analysis_, info_, std::move(facts));
  const std::lock_guard lock(verdicts_mutex_);
  if (verdicts_.size() == kMaxVerdicts) verdicts_.erase(verdicts_.begin());
  verdicts_.emplace(std::move(key), verdict);
  return verdict;
}

// The original and the twin each have their own variables, so all launches must go to one of them.
std::shared_ptr<TwinProgram> KernelPlan::WholeTwin(Unchecked& obstacle) {
  std::call_once(build_.whole_twin_made, [this] {
    std::vector<const KernelInfo*> kernels;
    for (const KernelInfo& kernel : analysis_->kernels) kernels.push_back(&kernel);
    std::vector<uint32_t> sites(analysis_->sites.size());
    std::iota(sites.begin(), sites.end(), 0);
    if (std::ranges::all_of(kernels, [](const KernelInfo* kernel) {
          return kernel->obstacle.empty() && IsChosen(kernel->name);
        })) {
      if (Config().checks == Checks::kAll && CanRunDeepTwins(build_))
        build_.whole_twin = TwinProgram::Make(build_, kernels, {sites, true}, build_.whole_twin_obstacle);
      if (!build_.whole_twin)
        build_.whole_twin = TwinProgram::Make(build_, kernels, {sites}, build_.whole_twin_obstacle);
    } else {
      build_.whole_twin_obstacle = {"it shares program-scope variables with a kernel that is not checked",
                                    "check all of the program's kernels"};
    }
  });
  if (!build_.whole_twin) obstacle = build_.whole_twin_obstacle;
  return build_.whole_twin;
}

std::shared_ptr<TwinProgram> KernelPlan::DeepTwin(Unchecked& obstacle) {
  std::call_once(deep_twin_made_, [this] {
    deep_obstacle_ = {"the device lacks 64-bit atomics or OpenCL 1.2", "use another device"};
    if (analysis_->has_mutable_globals) {
      if (auto whole = WholeTwin(deep_obstacle_); whole && whole->checks()->deep)
        deep_twin_ = std::move(whole);
    } else if (CanRunDeepTwins(build_)) {
      TwinChecks checks{.deep = true};
      std::ranges::merge(info_.sites, info_.barriers, std::back_inserter(checks.sites));
      deep_twin_ = TwinProgram::Make(build_, {&info_}, std::move(checks), deep_obstacle_);
    }
  });
  if (!deep_twin_) obstacle = deep_obstacle_;
  return deep_twin_;
}

std::shared_ptr<TwinProgram> KernelPlan::TwinFor(const Verdict& verdict, Unchecked& obstacle) {
  // Each twin costs a build, so a kernel whose launches keep needing more gets all checks at last.
  constexpr int kMaxPartialTwins = 2;
  if (analysis_->has_mutable_globals) return WholeTwin(obstacle);
  const std::lock_guard lock(twin_mutex_);
  const bool was_plain = !twin_ || twin_->checks()->plain_extents;
  if (twin_ && (!was_plain || verdict.has_plain_extents) &&
      std::ranges::includes(twin_->checks()->sites, verdict.unproved))
    return twin_;
  if (!twin_obstacle_) {
    std::vector<uint32_t> sites;
    std::ranges::set_union(twin_ ? twin_->checks()->sites : std::vector<uint32_t>(), verdict.unproved,
                           std::back_inserter(sites));
    if (twins_built_++ >= kMaxPartialTwins || Config().proofs != Proofs::kOn) sites = info_.sites;
    const TwinChecks checks{.sites = sites, .plain_extents = was_plain && verdict.has_plain_extents};
    if (auto twin = TwinProgram::Make(build_, {&info_}, checks, obstacle)) return twin_ = std::move(twin);
    twin_obstacle_ = obstacle;
  }
  obstacle = *twin_obstacle_;
  return nullptr;
}

}  // namespace clsan
