#include "layer/programs/kernel_plan.h"

#include <set>

#include "common/text.h"
#include "layer/programs/build.h"
#include "layer/programs/twin_program.h"
#include "support/os/files.h"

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

template <class T>
void AppendBytes(fmt::memory_buffer& key, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
}

std::string OwnDivergenceObstacle(const KernelInfo& kernel, const DeviceInfo& device) {
  constexpr uint32_t kMaxDoublings = 8;
  if (kernel.may_split && device.doubles_at_barriers && kernel.conditional_barriers > kMaxDoublings)
    return "this driver would take minutes to compile the check for so many barriers";
  return kernel.divergence_obstacle;
}

// Where that happens depends on the compiled form, so it may strike a twin and spare its original.
bool MayRepeatWorkItem(const Launch& launch) {
  const Range& range = launch.range;
  const bool may_be_column = range.has_local ? range.local[0] == 1 && range.local != Triple{1, 1, 1}
                                             : range.global[1] > 1 || range.global[2] > 1;
  return may_be_column && launch.device->info().repeats_in_columns && !launch.info->barriers.empty();
}

}  // namespace

bool CanCheckAll(const Build& build) {
  return build.device().info().version >= 12 && build.device().info().Has("cl_khr_int64_base_atomics");
}

bool CanDemandSubGroups(const Build& build) {
  return build.device().info().Has("cl_intel_required_subgroup_size");
}

std::string DivergenceObstacle(const Analysis& analysis, const KernelInfo& kernel, const DeviceInfo& device) {
  std::string own = OwnDivergenceObstacle(kernel, device);
  if (!own.empty() || !kernel.may_split || !analysis.has_mutable_globals) return own;
  // All kernels of such a program share one twin.
  for (const KernelInfo& other : analysis.kernels) {
    if (const std::string why = OwnDivergenceObstacle(other, device); !why.empty()) {
      return fmt::format("it shares program-scope variables with {}, which cannot have that check: {}",
                         other.name, why);
    }
  }
  return "";
}

KernelPlan::KernelPlan(Build& build, const KernelInfo& info)
    : build_(build),
      info_(info),
      analysis_(build.Analyze()),
      is_chosen_(IsChosen(info.name)),
      has_lasting_objects_(std::ranges::any_of(analysis_->objects,
                                               [](const DeclaredObject& object) {
                                                 return object.space == Space::kGlobal ||
                                                        object.space == Space::kConstant;
                                               })),
      matters_(info.parameters.size()) {
  for (const std::string& options : build.recipe().options) {
    const auto has = [&](std::string_view option) { return options.contains(option); };
    has_fast_math_ |= has("-cl-fast-relaxed-math") || has("-cl-unsafe-math-optimizations");
    may_allow_non_uniform_ |= (has("-cl-std=CL2") || has("-cl-std=CL3") || has("-cl-arm-non-uniform")) &&
                              !has("-cl-uniform-work-group-size");
  }
}

std::vector<const SourceFinding*> KernelPlan::TakeFindings() {
  std::vector<const SourceFinding*> news;
  if (info_.findings.empty() || !is_chosen_ || findings_taken_.exchange(true)) return news;
  for (const SourceFinding& found : info_.findings) {
    if (build_.TakeFinding(found)) news.push_back(&found);
  }
  return news;
}

const std::shared_ptr<const KernelInfo>& KernelPlan::Summarized() {
  has_summarized_.Run([this] {
    summarized_ = build_.Summarize(info_);
    if (!summarized_->summary) return;
    for (const Instruction& instruction : summarized_->summary->code) {
      if (instruction.op == Op::kArgument) matters_[instruction.value >> 32] = true;
    }
  });
  return summarized_;
}

bool KernelPlan::always_needs_twin() const {
  if (Config().checks == Checks::kAll && !info_.barriers.empty()) return true;
  return analysis_->has_mutable_globals ||
         ((Config().proofs != Proofs::kOn || Config().checks == Checks::kAll) && !info_.sites.empty());
}

std::shared_ptr<const Verdict> KernelPlan::Judge(LaunchFacts facts) {
  constexpr size_t kMaxVerdicts = 1024;
  const KernelInfo& kernel = *Summarized();
  fmt::memory_buffer key;
  for (const Triple& sizes : {facts.range.offset, facts.range.global, facts.range.local})
    AppendBytes(key, sizes);
  AppendBytes(key, facts.range.dimensions * 2 + facts.range.has_local);
  for (size_t i = 0; i < facts.arguments.size(); ++i) {
    const ArgumentFacts& argument = facts.arguments[i];
    const ParameterKind kind = info_.parameters[i].kind;
    if (kind != ParameterKind::kValue) AppendBytes(key, argument.extent);
    if (kind == ParameterKind::kSampler) AppendBytes(key, argument.sampler_bits);
    if (kind == ParameterKind::kImage) {
      AppendBytes(key, argument.pixel_class);
      AppendBytes(key, argument.image_size);
    }
    AppendBytes(key, static_cast<char>(argument.is_null));
    if (matters_[i]) key.append(argument.bytes);
  }
  std::unique_lock lock(verdicts_mutex_);
  if (const auto known = verdicts_.find(std::string_view(key.data(), key.size())); known != verdicts_.end())
    return known->second;
  const auto start = ProofBudget::Clock::now();
  const bool may_prove = budget_.Allows(start) || Config().proofs == Proofs::kVerify;
  lock.unlock();
  if (!may_prove) return LeaveUnproved(*analysis_, kernel, std::move(facts));
  auto verdict = Prove(*analysis_, kernel, std::move(facts));
  lock.lock();
  budget_.Spend(ProofBudget::Clock::now() - start);
  if (verdicts_.size() == kMaxVerdicts) verdicts_.erase(verdicts_.begin());
  verdicts_.emplace(fmt::to_string(key), verdict);
  return verdict;
}

std::shared_ptr<TwinProgram> KernelPlan::TwinCheckingAll(const Launch& launch,
                                                         const std::vector<uint32_t>& sites,
                                                         Unchecked& obstacle) {
  if (!analysis_->has_mutable_globals && CanCheckAll(build_))
    return Fitting(twin_checking_all_, launch, sites, false, obstacle);
  obstacle = {"the device lacks 64-bit atomics or OpenCL 1.2", "use another device"};
  if (!analysis_->has_mutable_globals) return nullptr;
  auto whole = build_.whole_twin.Get(build_, *launch.program, obstacle);
  return whole && whole->checks()->checks_all ? whole : nullptr;
}

std::shared_ptr<TwinProgram> KernelPlan::TwinFor(const Launch& launch, const std::vector<uint32_t>& sites,
                                                 Unchecked& obstacle) {
  const Verdict& verdict = *launch.verdict;
  return analysis_->has_mutable_globals ? build_.whole_twin.Get(build_, *launch.program, obstacle)
                                        : Fitting(twin_, launch, sites, verdict.has_plain_extents, obstacle);
}

std::shared_ptr<TwinProgram> KernelPlan::TwinForCopies(const Launch& launch, Unchecked& obstacle) {
  return Fitting(twin_for_copies_, launch, launch.verdict->unproved, launch.verdict->has_plain_extents,
                 obstacle);
}

std::shared_ptr<TwinProgram> KernelPlan::Fitting(GrowingTwin& growing, const Launch& launch,
                                                 const std::vector<uint32_t>& sites, bool plain_extents,
                                                 Unchecked& obstacle) {
  if (MayRepeatWorkItem(launch)) {
    obstacle = {"this driver may run a work-item twice in groups whose first local size is 1",
                "name a local size that is larger in its first dimension, or use PoCL 7"};
    return nullptr;
  }
  auto twin = Grow(growing, launch, sites, plain_extents, 0, obstacle);
  // A size is only demanded once the driver has chosen another: on PoCL it follows each launch's groups.
  if (twin && !twin->HasSubGroupsOf(launch) && CanDemandSubGroups(build_))
    twin = Grow(growing, launch, sites, plain_extents, launch.sub_group_size, obstacle);
  const auto misfit = twin ? twin->ObstacleTo(launch) : std::nullopt;
  if (!misfit) return twin;
  obstacle = *misfit;
  return nullptr;
}

std::shared_ptr<TwinProgram> KernelPlan::Grow(GrowingTwin& growing, const Launch& launch,
                                              const std::vector<uint32_t>& sites, bool plain_extents,
                                              uint32_t sub_group_size, Unchecked& obstacle) {
  // Each twin costs a build, so a kernel whose launches keep needing more gets all checks at last.
  constexpr int kMaxPartialTwins = 2;
  const std::lock_guard lock(growing.mutex);
  const TwinChecks none{.plain_extents = true};
  const TwinChecks& had = growing.twin ? *growing.twin->checks() : none;
  if (had.sub_group_size) sub_group_size = had.sub_group_size;
  const bool forbidden_reads = had.forbidden_reads || launch.verdict->may_read_write_only;
  if (growing.twin && had.sub_group_size == sub_group_size && (!had.plain_extents || plain_extents) &&
      had.forbidden_reads == forbidden_reads && std::ranges::includes(had.sites, sites))
    return growing.twin;
  if (!growing.obstacle) {
    const bool takes_all = growing.builds++ >= kMaxPartialTwins || Config().proofs != Proofs::kOn;
    TwinChecks checks{.checks_all = growing.checks_all,
                      .plain_extents = had.plain_extents && plain_extents,
                      .forbidden_reads = forbidden_reads,
                      .sub_group_size = sub_group_size};
    std::set<uint32_t> all(had.sites.begin(), had.sites.end());
    all.insert(sites.begin(), sites.end());
    const auto needs_scope = [&](uint32_t site) { return NeedsScope(analysis_->sites[site].kind); };
    const bool takes_values = !has_fast_math_ || std::ranges::any_of(all, needs_scope);
    for (const uint32_t site : info_.sites) {
      if (takes_all && (takes_values || !needs_scope(site))) all.insert(site);
    }
    if (checks.checks_all) all.insert(info_.barriers.begin(), info_.barriers.end());
    checks.sites.assign(all.begin(), all.end());
    if (auto twin = TwinProgram::Make(build_, {&info_}, checks, &launch.range, obstacle))
      return growing.twin = std::move(twin);
    growing.obstacle = obstacle;
  }
  obstacle = *growing.obstacle;
  return nullptr;
}

}  // namespace clsan
