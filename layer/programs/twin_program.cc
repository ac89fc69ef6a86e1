#include "layer/programs/twin_program.h"

#include <filesystem>

#include "common/hash.h"
#include "common/text.h"
#include "layer/programs/analyzer_client.h"
#include "layer/programs/build.h"
#include "layer/programs/cache.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/sub_groups.h"
#include "support/os/files.h"

namespace clsan {
namespace {

TwinSource SourceOf(Build& build, TwinRequest request) {
  const std::string key = CacheKey("twin", {build.recipe().key, Encode(request)});
  if (const auto stored = CacheLoad(key)) return Decode<TwinSource>(*stored);
  request.units = build.Analyze()->units;
  TwinSource source = RunTwinWriter(request);
  if (source.failure.empty()) CacheStore(key, Encode(source));
  return source;
}

void Dump(const std::string& kernel, const TwinSource& source) {
  const std::string& folder = Config().dump_twins;
  if (folder.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  for (const std::string& text : source.units) {
    const std::string path =
        fmt::format("{}/{:.100}-{:08x}.cl", folder, kernel, static_cast<uint32_t>(Hash(text)));
    if (!ReplaceFile(path, text))
      WriteToStderr(fmt::format("clsan: cannot write {}: {}\n", Printable(path), std::strerror(errno)));
  }
}

// What to put before a twin's source, in the order of trial. Intel's vectorizer crashes on some pointers to
// private memory, and gives work-items each other's numbers for them. Sub-groups cannot do without it.
std::vector<std::string_view> Openings(const DeviceInfo& device,
                                       const std::vector<const KernelInfo*>& kernels) {
  if (!device.Has("cl_intel_vec_len_hint") || std::ranges::any_of(kernels, &KernelInfo::sees_sub_groups))
    return {""};
  if (std::ranges::any_of(kernels, &KernelInfo::sees_private_addresses)) return {kUnvectorizedTwin, ""};
  return {"", kUnvectorizedTwin};
}

}  // namespace

Unchecked OtherSubGroups() {
  return {"the driver gives its checked form sub-groups of another size",
          "give the kernel a required sub-group size, if the driver has such an attribute"};
}

std::shared_ptr<TwinProgram> TwinProgram::Make(Build& build, const std::vector<const KernelInfo*>& kernels,
                                               TwinChecks checks, const Range* range, Unchecked& obstacle) {
  TwinRequest request{.scope = build.Analyze()->scope,
                      .sites = checks.sites,
                      .checks_all = checks.checks_all,
                      .plain_extents = checks.plain_extents,
                      .forbidden_reads = checks.forbidden_reads,
                      .sub_group_size = checks.sub_group_size};
  for (const KernelInfo* kernel : kernels) {
    request.kernels.push_back(kernel->name);
    request.divergence |= checks.checks_all && kernel->may_split &&
                          DivergenceObstacle(*build.Analyze(), *kernel, build.device().info()).empty();
  }
  auto twin = std::make_shared<TwinProgram>();
  if (!twin->WriteAndCompile(build, kernels, request, range, obstacle)) {
    if (!std::exchange(request.divergence, false)) return nullptr;
    checks.without_divergence = obstacle;
    if (!twin->WriteAndCompile(build, kernels, request, range, obstacle)) return nullptr;
  }
  twin->checks_ = std::make_shared<TwinChecks>(std::move(checks));
  return twin;
}

bool TwinProgram::WriteAndCompile(Build& build, const std::vector<const KernelInfo*>& kernels,
                                  const TwinRequest& request, const Range* range, Unchecked& obstacle) {
  const TwinSource source = SourceOf(build, request);
  if (!source.failure.empty()) {
    obstacle = UnbuiltTwin(source.failure);
    return false;
  }
  Dump(kernels[0]->name, source);
  const DeviceInfo& device = build.device().info();
  // PoCL compiles again to give a binary: too slow for a twin of checks=all, and in 7.1 it spoils
  // program-scope variables.
  const bool may_keep_binary =
      !device.compiles_at_launch ||
      (!request.checks_all && source.units.size() == 1 && !build.Analyze()->has_mutable_globals);
  // What doubles at each barrier either ends soon or not at all.
  constexpr int kShareOfTheLimit = 4;
  const int seconds = request.divergence && device.doubles_at_barriers
                          ? (Config().build_seconds + kShareOfTheLimit - 1) / kShareOfTheLimit
                          : Config().build_seconds;
  for (const std::string_view opening : Openings(device, kernels)) {
    CompileJob job{source.units, build.recipe().options, build.recipe().link_options};
    for (std::string& unit : job.units) unit.insert(0, opening);
    compiler_.emplace(build.context(), build.device(), std::move(job), seconds);
    program_ =
        compiler_->Build(range ? std::optional<TwinCompiler::Use>({*kernels[0], *range}) : std::nullopt,
                         may_keep_binary, obstacle);
    if (program_) return true;
  }
  return false;
}

bool TwinProgram::HasSubGroupsOf(const Launch& launch) {
  if (!launch.sub_group_size) return true;
  auto kernel = Borrow(launch.kernel_name);
  if (!kernel) return false;
  const size_t own = SubGroupSize(kernel->handle(), *launch.device, launch.range);
  Return(std::move(kernel));
  return own == launch.sub_group_size;
}

std::optional<Unchecked> TwinProgram::ObstacleTo(const Launch& launch) {
  if (!HasSubGroupsOf(launch)) return OtherSubGroups();
  return compiler_->ObstacleTo({*launch.info, launch.range});
}

std::unique_ptr<TwinKernel> TwinProgram::Borrow(const std::string& kernel) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const auto& idle) { return idle->name() == kernel; });
    if (found != idle_.end()) {
      auto borrowed = std::move(*found);
      idle_.erase(found);
      return borrowed;
    }
  }
  Owned<cl_kernel> made(Next().clCreateKernel(program_.get(), kernel.c_str(), nullptr));
  return made ? std::make_unique<TwinKernel>(std::move(made), kernel) : nullptr;
}

void TwinProgram::Return(std::unique_ptr<TwinKernel> kernel) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(kernel));
}

}  // namespace clsan
