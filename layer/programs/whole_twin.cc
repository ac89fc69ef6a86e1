#include "layer/programs/whole_twin.h"

#include <numeric>
#include <set>

#include "layer/programs/build.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/sub_groups.h"
#include "layer/programs/twin_program.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

std::atomic<bool> has_whole_twin = false;
std::atomic<const std::string*> unrouted_function;  // The first.

Unchecked BecauseOfVariables(const std::string& circumstance, std::string remedy) {
  return {"its program has program-scope variables, and " + circumstance, std::move(remedy)};
}

// Each has a twin of its own, but drivers give the parts of one device one copy of the variables.
bool HasBuildsForPartsOfOneDevice(const Program& program) {
  const std::lock_guard lock(program.mutex);
  std::set<const Device*> wholes;
  for (const auto& [device, build] : program.builds) {
    const Device* whole = device;
    while (whole->parent) whole = whole->parent;
    wholes.insert(whole);
  }
  return wholes.size() < program.builds.size();
}

}  // namespace

WholeTwin::Limits::Limits(cl_kernel kernel, const Device& device)
    : arguments(Query<cl_uint>(Next().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS)),
      group(Query<size_t>(Next().clGetKernelWorkGroupInfo, kernel, device.cl(), CL_KERNEL_WORK_GROUP_SIZE)),
      sub_group(SubGroupSize(kernel, device, {})),
      local_bytes(
          Query<cl_ulong>(Next().clGetKernelWorkGroupInfo, kernel, device.cl(), CL_KERNEL_LOCAL_MEM_SIZE)) {}

void WholeTwin::Survey(const Program& original, const Device& device) {
  const std::lock_guard lock(mutex_);
  cl_uint count = 0;
  if (!originals_.empty() || Next().clCreateKernelsInProgram(original.cl(), 0, nullptr, &count) != CL_SUCCESS)
    return;
  std::vector<cl_kernel> handles(count);
  if (Next().clCreateKernelsInProgram(original.cl(), count, handles.data(), nullptr) != CL_SUCCESS) return;
  for (cl_kernel handle : handles) {
    const Owned<cl_kernel> kernel(handle);
    originals_.try_emplace(QueryText(Next().clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME), handle,
                           device);
  }
}

std::optional<Unchecked> WholeTwin::ObstacleToAny(Build& build, const Program& original) const {
  if (!Config().looks_into_kernels()) return Unchecked{};
  if (const std::string* function = unrouted_function)
    return BecauseOfVariables(*function + " could reach them unseen",
                              "do not fetch that function while checking");
  if (HasBuildsForPartsOfOneDevice(original))
    return BecauseOfVariables("it is built for several parts of one device",
                              "build it for one while checking");
  const auto is_analyzed = [&](const auto& entry) {
    const KernelPlan* plan = build.PlanFor(entry.first);
    return plan && plan->info().parameters.size() == entry.second.arguments;
  };
  if (originals_.size() != build.Analyze()->kernels.size() || !std::ranges::all_of(originals_, is_analyzed))
    return BecauseOfVariables("the analyzer sees other kernels than the driver",
                              "please report this as a bug in clsan");
  for (const KernelInfo& kernel : build.Analyze()->kernels) {
    if (!kernel.obstacle.empty() || !build.PlanFor(kernel.name)->is_chosen()) {
      return Unchecked{"it shares program-scope variables with a kernel that is not checked",
                       "check all of the program's kernels"};
    }
  }
  return std::nullopt;
}

// Every launch that the original would take must fit the twin.
std::optional<Unchecked> WholeTwin::Shortfall(TwinProgram& twin, Build& build) const {
  for (const KernelInfo& info : build.Analyze()->kernels) {
    const auto kernel = twin.Borrow(info.name);
    if (!kernel) return UnbuiltTwin("it lacks the kernel " + info.name);
    const Limits own(kernel->handle(), build.device());
    const Limits& wanted = originals_.at(info.name);
    const bool takes_local = std::ranges::contains(info.parameters, ParameterKind::kLocal, &Parameter::kind);
    const cl_ulong local_room = takes_local ? wanted.local_bytes : build.device().info().local_memory;
    if (own.group < wanted.group || own.local_bytes > std::max(local_room, wanted.local_bytes)) {
      return BecauseOfVariables(
          fmt::format("the checked form of {} allows smaller work-groups or less local memory", info.name),
          "keep the variables in a buffer while checking");
    }
    if (info.sees_sub_groups && wanted.sub_group && own.sub_group != wanted.sub_group)
      return OtherSubGroups();
  }
  return std::nullopt;
}

std::shared_ptr<TwinProgram> WholeTwin::Attempt(Build& build, bool checks_all, uint32_t sub_group_size) {
  std::vector<const KernelInfo*> kernels;
  for (const KernelInfo& kernel : build.Analyze()->kernels) kernels.push_back(&kernel);
  TwinChecks checks{.checks_all = checks_all, .forbidden_reads = true, .sub_group_size = sub_group_size};
  checks.sites.resize(build.Analyze()->sites.size());
  std::iota(checks.sites.begin(), checks.sites.end(), 0);
  auto twin = TwinProgram::Make(build, kernels, std::move(checks), nullptr, obstacle_.emplace());
  if (twin) obstacle_ = Shortfall(*twin, build);
  return obstacle_ ? nullptr : twin;
}

void WholeTwin::Decide(Build& build, const Program& original) {
  Survey(original, build.device());
  obstacle_ = ObstacleToAny(build, original);
  if (obstacle_) return;
  // One request fixes the sub-groups of all kernels, so it can only serve where the originals agree.
  std::set<size_t> sub_groups;
  for (const KernelInfo& kernel : build.Analyze()->kernels) {
    if (kernel.sees_sub_groups) sub_groups.insert(originals_.at(kernel.name).sub_group);
  }
  const bool may_demand = sub_groups.size() == 1 && CanDemandSubGroups(build);
  const auto attempt = [&](bool checks_all) {
    twin_ = Attempt(build, checks_all, 0);
    if (!twin_ && may_demand && obstacle_->reason == OtherSubGroups().reason)
      twin_ = Attempt(build, checks_all, *sub_groups.begin());
  };
  if (Config().checks == Checks::kAll && CanCheckAll(build)) attempt(true);
  // It stays the reason why the twin does not check all.
  const std::optional<Unchecked> obstacle_to_all = obstacle_;
  if (!twin_) attempt(false);
  if (!twin_) return;
  obstacle_ = obstacle_to_all;
  has_whole_twin = true;
}

std::shared_ptr<TwinProgram> WholeTwin::Get(Build& build, const Program& original, Unchecked& obstacle) {
  const std::lock_guard lock(mutex_);
  try {
    if (!twin_ && !obstacle_) Decide(build, original);
  } catch (const std::exception& error) {
    obstacle_ = UnbuiltTwin(error.what());
  }
  if (obstacle_) obstacle = *obstacle_;
  return twin_;
}

std::shared_ptr<TwinProgram> WholeTwin::Forgo(const Unchecked& why) {
  const std::lock_guard lock(mutex_);
  if (!twin_ && !obstacle_) obstacle_ = BecauseOfVariables(why.reason, why.remedy);
  return twin_;
}

void WholeTwin::Reset() {
  const std::lock_guard lock(mutex_);
  twin_.reset();
  obstacle_.reset();
  unread_log_ = nullptr;
}

cl_mem WholeTwin::UnreadLog(const Context& context) {
  const std::lock_guard lock(mutex_);
  if (unread_log_ || !twin_) return unread_log_;
  std::vector<char> zeros(twin_->checks()->layout().bytes());
  unread_log_ =
      Next().clCreateBuffer(context.cl(), CL_MEM_COPY_HOST_PTR, zeros.size(), zeros.data(), nullptr);
  Writable(context).KeepUntilDeath(Owned<cl_mem>(unread_log_));
  return unread_log_;
}

void WholeTwin::NoteUnroutedFunction(std::string_view name) {
  auto copy = std::make_unique<const std::string>(name);
  const std::string* none = nullptr;
  if (unrouted_function.compare_exchange_strong(none, copy.get())) std::ignore = copy.release();
  if (has_whole_twin) CountSplitVariables(fmt::format("clsan does not know {}", name));
}

void CountSplitVariables(const std::string& cause) {
  CountGap(
      {cause + ", so it may have seen program-scope variables without what checked kernels wrote to them",
       "leave that program's kernels out with the option kernels"},
      "call");
}

}  // namespace clsan
