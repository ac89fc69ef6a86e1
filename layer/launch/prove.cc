#include "layer/launch/prove.h"

#include "layer/programs/build.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/sub_groups.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

uint64_t AccessBits(cl_mem_flags flags) {
  return flags & (CL_MEM_READ_ONLY | kMemImmutable) ? kExtentReadOnly
         : flags & CL_MEM_WRITE_ONLY                ? kExtentWriteOnly
                                                    : 0;
}

// Nothing for an object whose bounds we do not know.
std::optional<ArgumentFacts> FactsOf(const Launch& launch, size_t index, const Context& context) {
  const Argument& argument = launch.arguments[index];
  ArgumentFacts facts;
  if (argument.form == Argument::Form::kBytes) {
    facts.bytes = argument.bytes;
  } else if (argument.form == Argument::Form::kLocal) {
    facts.extent.size = argument.size;
  } else if (argument.is_pointer() && argument.pointer()) {
    const auto allocation = context.AllocationAt(argument.pointer());
    if (!allocation || allocation->freed.api) {
      const bool may_be_valid = argument.form == Argument::Form::kSvm ||
                                launch.device->info().takes_host_pointers() || context.unseen_allocator ||
                                (allocation && allocation->awaits_user_event());
      // Otherwise it points to no bytes.
      return may_be_valid ? std::nullopt : std::optional(facts);
    }
    facts.extent = {allocation->size - allocation->RoomAt(argument.pointer()),
                    allocation->size | AccessBits(allocation->flags)};
  } else if (argument.form != Argument::Form::kObject && !argument.is_pointer()) {
    return std::nullopt;
  } else if (const Memory* memory = launch.MemoryAt(index); memory && memory->image) {
    facts.pixel_class = ClassOf(memory->image->format);
    facts.image_size = memory->image->size;
  } else if (memory) {
    facts.extent.size = memory->used_size | AccessBits(memory->flags);
  } else if (argument.object && argument.object->kind == Kind::kSampler) {
    facts.sampler_bits = static_cast<const Sampler&>(*argument.object).bits;
  } else {
    facts.is_null = !argument.object;
  }
  return facts;
}

// A CPU may crash on misaligned host memory. If its objects seem to start where they would be aligned, a twin
// moves their bytes one by one.
void AllowForMisalignment(Launch& launch) {
  std::optional<LaunchFacts> facts;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const size_t excess = launch.HostMisalignment(i);
    if (excess == 0) continue;
    if (!facts) facts = launch.verdict->facts;
    facts->arguments[i].extent.before += excess;
    facts->arguments[i].extent.size += excess;
  }
  if (facts) launch.verdict = launch.plan->Judge(std::move(*facts));
}

void Judge(Launch& launch, const Kernel& kernel, Build& build) {
  KernelPlan* plan = build.PlanFor(kernel.name);
  if (!plan || plan->info().parameters.size() != launch.arguments.size()) {
    launch.unchecked = build.Analyze() ? Unchecked{"the analyzer sees another kernel than the driver",
                                                   "please report this as a bug in clsan"}
                                       : build.obstacle();
    return;
  }
  launch.program = kernel.program;
  launch.plan = plan;
  launch.analysis = build.Analyze();
  launch.info = &plan->info();
  launch.parameters = {launch.analysis, &launch.info->parameters};
  // A kernel may have stored a variable's address: that of the original's copy, or for another program to
  // find.
  launch.has_foreign_pointers |= plan->has_lasting_objects();
  if (launch.analysis->has_mutable_globals) Writable(*kernel.context).reveals_addresses = true;
  launch.may_allow_non_uniform = plan->may_allow_non_uniform();
  if (launch.info->sees_sub_groups)
    launch.sub_group_size = SubGroupSize(kernel.cl(), *launch.device, launch.range);
  LaunchFacts facts{launch.range, launch.max_group};
  facts.arguments.reserve(launch.arguments.size());
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    auto argument = FactsOf(launch, i, *kernel.context);
    if (!argument && launch.info->parameters[i].is_buffer() && launch.arguments[i].is_set()) {
      argument = {.extent = kUnboundedExtent};
      launch.partly_unchecked = {
          "an argument is memory whose size clsan has not seen, such as a system SVM pointer; accesses to "
          "other objects were checked",
          "pass buffers or clSVMAlloc memory"};
    }
    if (!argument) {
      launch.unchecked = {"an argument was not set, or is an object that clsan has not seen created",
                          "create and set the arguments with core functions while checking"};
      return;
    }
    facts.arguments.push_back(std::move(*argument));
  }
  launch.summarized = plan->Summarized();
  launch.verdict = plan->Judge(std::move(facts));
  if (launch.device->info().is_cpu()) AllowForMisalignment(launch);
  if (!Config().looks_into_kernels()) {
    launch.unchecked = {"checks=api leaves the inside of kernels alone", "use checks=kernel"};
  } else if (!plan->is_chosen()) {
    launch.unchecked = {"the option kernels leaves it out", "name it there"};
  } else if (const char* setter = launch.unseen_setter) {
    launch.unchecked = {
        fmt::format("its arguments may have been set with {}, which clsan does not know", setter),
        "do without that call while checking"};
  } else if (!launch.info->obstacle.empty()) {
    launch.unchecked = {launch.info->obstacle, "none yet; clsan cannot rewrite such kernels"};
  }
}

// ROCm names its preferred size as the device's limit, and lets some kernels exceed that.
size_t LargestGroup(const Kernel& kernel, const Device& device, const Range& range) {
  const size_t usual = device.info().max_group;
  if (range.has_local && Product(range.local[0], Product(range.local[1], range.local[2])) <= usual)
    return usual;
  return std::max(usual, Query<size_t>(Next().clGetKernelWorkGroupInfo, kernel.cl(), device.cl(),
                                       CL_KERNEL_WORK_GROUP_SIZE));
}

void FindTouches(Launch& launch, const Context& context) {
  for (uint32_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    const auto allocation = argument.is_pointer() ? context.AllocationAt(argument.pointer()) : std::nullopt;
    if (allocation && !allocation->freed.api && allocation->RoomAt(argument.pointer()) > 0)
      launch.allocations[i] = Share(*allocation->storage);
    const auto [memory, offset] = launch.PlacementOf(i);
    if (!memory || memory->type == CL_MEM_OBJECT_PIPE) continue;
    ArgumentUse use = launch.verdict ? launch.verdict->uses[i] : ArgumentUse{true, true, 0, UINT64_MAX};
    if (launch.parameters) use.writes &= (*launch.parameters)[i].writable;
    if (!use.reads && !use.writes) continue;
    const size_t end = memory->image ? memory->size : std::min(Sum(offset, use.end), memory->size);
    // A use that starts at 0 may start before the pointer.
    const size_t begin = memory->image || use.begin == 0 ? 0 : std::min(Sum(offset, use.begin), end);
    launch.touches.push_back(memory->Use(Box::Line(begin, end - begin), use.reads, use.writes));
    launch.touches.back().parameter = i;
  }
}

}  // namespace

std::shared_ptr<const Launch> PrepareLaunch(Kernel& kernel, const Device& device, const Range& range) {
  const Context& context = *kernel.context;
  const bool shares_addresses = context.reveals_addresses;
  const char* unseen_setter = kernel.unseen_setter;
  const uint64_t allocation_changes = context.allocation_changes.load(std::memory_order_relaxed);
  const uint64_t stamp = allocation_changes + this_process.used_size_changes.load(std::memory_order_relaxed) +
                         shares_addresses + (unseen_setter != nullptr);
  std::unique_lock lock(kernel.mutex);
  ++kernel.launches;
  if (const auto& last = kernel.last_launch; last && !kernel.arguments_changed && last->device == &device &&
                                             last->range == range && last->bounds_stamp == stamp) {
    return last;
  }
  const auto launch = std::make_shared<Launch>();
  launch->arguments = kernel.arguments;
  launch->exec_info = kernel.exec_info;
  kernel.arguments_changed = false;
  const auto previous = std::move(kernel.last_launch);
  lock.unlock();

  launch->kernel_name = kernel.name;
  launch->device = &device;
  launch->range = range;
  launch->max_group = LargestGroup(kernel, device, range);
  launch->parameters = kernel.parameters;
  launch->bounds_stamp = stamp;
  Writable(*launch).unseen_setter = unseen_setter;
  launch->has_foreign_pointers = allocation_changes || shares_addresses ||
                                 device.info().takes_host_pointers() || !launch->exec_info.empty();
  if (const auto build = kernel.program->BuildFor(&device)) {
    Judge(*launch, kernel, *build);
  } else {
    launch->unchecked = {"the program was not built for the device",
                         "build it for every device that runs it"};
  }
  FindTouches(*launch, context);
  lock.lock();
  return kernel.last_launch = launch;
}

}  // namespace clsan
