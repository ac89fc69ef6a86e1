#include "layer/trackers/shadow.h"

#include <set>

#include "layer/programs/kernel_plan.h"
#include "layer/programs/twin_program.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

constexpr uint64_t kCellBytes = kCellWords * sizeof(uint64_t);

void Skip(Shadow& shadow, std::string_view what, std::string_view remedy) {
  Unchecked& skipped = shadow.skipped.emplace_back();
  skipped.reason = what;
  skipped.remedy = remedy;
}

uint64_t Granules(uint64_t bytes, uint64_t granule) { return bytes / granule + (bytes % granule != 0); }

// A parameter may be cast to a wider type.
size_t ElementSizeOf(const Launch& launch, uint32_t index) {
  size_t size = launch.info->parameters[index].size;
  for (const auto& [site, parameter] : launch.verdict->reaches) {
    if (parameter == index) size = std::max<size_t>(size, launch.analysis->sites[site].size);
  }
  return size;
}

// Arguments that share storage share its cells.
struct Section {
  uint64_t begin = UINT64_MAX, end = 0;
  uint32_t granule = kLocalPadding;
  bool written = false;
  std::vector<std::pair<size_t, uint64_t>> arguments;  // With where their objects start in the storage.
};

std::map<uintptr_t, Section> SectionsOf(const Launch& launch) {
  std::map<uintptr_t, Section> sections;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const ArgumentUse& use = launch.verdict->uses[i];
    const TwinExtent& extent = launch.verdict->facts.arguments[i].extent;
    const uint64_t size = extent.bytes();
    if (launch.info->parameters[i].kind != ParameterKind::kGlobal || size == 0 || (!use.reads && !use.writes))
      continue;
    if (extent == kUnboundedExtent) continue;
    const Memory* memory = launch.MemoryAt(i);
    Section& section =
        sections[memory ? reinterpret_cast<uintptr_t>(memory->storage)
                        : reinterpret_cast<uintptr_t>(launch.arguments[i].pointer()) - extent.before];
    const uint64_t start = memory ? memory->storage_offset : 0;
    const bool knows_range = memory && extent.before == 0 && !launch.info->may_split;
    section.begin = std::min(section.begin, start + (knows_range ? std::min(use.begin, size) : 0));
    section.end = std::max(section.end, start + (knows_range ? std::min(use.end, size) : size));
    section.granule = std::min(section.granule, use.granule);
    section.written |= use.writes;
    section.arguments.emplace_back(i, start);
  }
  return sections;
}

void PlaceGlobalCells(const Launch& launch, uint64_t room, Shadow& shadow) {
  for (const auto& [storage, section] : SectionsOf(launch)) {
    const uint64_t first = section.begin / section.granule;
    const uint64_t count = Granules(section.end, section.granule) - first;
    if (!section.written) continue;
    if (count > room - shadow.cell_count) {
      Skip(shadow, "races in a buffer too large for the shadow memory",
           "raise shadow_mb, or launch a smaller range");
      continue;
    }
    for (const auto& [index, start] : section.arguments) {
      shadow.arguments[index].place.cells =
          (shadow.cell_count + start / section.granule - first) * 4 + std::countr_zero(section.granule);
    }
    shadow.cell_count += count;
  }
}

void PlaceLocalCells(const Launch& launch, uint32_t granule, uint64_t room, Shadow& shadow) {
  uint64_t bytes = launch.info->local_bytes;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.info->parameters[i].kind != ParameterKind::kLocal) continue;
    shadow.arguments[i].place.cells = bytes / granule * 4;
    bytes += Granules(launch.arguments[i].size, kLocalPadding) * kLocalPadding;
  }
  const Range& range = launch.range;
  GroupCells& cells = shadow.group_cells;
  cells = {shadow.cell_count, bytes / granule, 0,
           range.has_local ? range.local[0] * range.local[1] * range.local[2] : 0};
  if (bytes == 0) return;
  uint64_t groups = 1;
  for (size_t i = 0; i < 3; ++i) groups = Product(groups, Granules(range.global[i], range.local[i]));
  // A driver that chooses the groups makes them large. The twin says so if it did not.
  if (!range.has_local) groups = std::min(groups, std::max<uint64_t>(groups / 16, 1024));
  cells.groups = std::min(groups, (room - shadow.cell_count) / cells.granules);
  if (cells.groups == 0)
    Skip(shadow, "races and uninitialized reads in local memory, for want of shadow memory",
         "raise shadow_mb");
  shadow.cell_count += cells.groups * cells.granules;
}

}  // namespace

std::vector<uint32_t> SitesForAllChecks(const Launch& launch) {
  const KernelInfo& kernel = *launch.info;
  // A vote may send work-items a way that no proof has followed.
  if (kernel.may_split || !kernel.blind_spot.empty() || Config().proofs != Proofs::kOn) return kernel.sites;
  std::vector<bool> is_shadowed(launch.arguments.size());
  for (const auto& [storage, section] : SectionsOf(launch)) {
    for (const auto& [index, start] : section.arguments) {
      const Memory* memory = launch.MemoryAt(index);
      is_shadowed[index] = section.written || (memory && DefinednessOf(*memory, *launch.device));
    }
  }
  std::set<uint32_t> sites(launch.verdict->unproved.begin(), launch.verdict->unproved.end());
  for (const auto& [site, parameter] : launch.verdict->reaches) {
    if (is_shadowed[parameter]) sites.insert(site);
  }
  for (const uint32_t number : kernel.sites) {
    const Site& site = launch.analysis->sites[number];
    if (site.kind == SiteKind::kMemory && (site.space == Space::kLocal || site.space == Space::kGeneric))
      sites.insert(number);
  }
  return {sites.begin(), sites.end()};
}

Shadow PlanShadow(const Launch& launch, const TwinChecks& checks) {
  const std::vector<uint32_t>& sites = checks.sites;
  const KernelInfo& kernel = *launch.info;
  const DeviceInfo& device = launch.device->info();
  Shadow shadow{.arguments = std::vector<Shadow::Argument>(launch.arguments.size())};
  const auto skip = [&](std::string_view what, std::string_view why) {
    Skip(shadow, fmt::format("{}, since {}", what, why), "none yet");
  };
  if (const std::string why = DivergenceObstacle(*launch.analysis, kernel, device); !why.empty()) {
    skip("barrier divergence", why);
  } else if (const auto& failure = checks.without_divergence; failure && kernel.may_split) {
    Skip(shadow, "barrier divergence, since with that check " + failure->reason, failure->remedy);
  }
  if (launch.analysis->has_mutable_globals)
    skip("races on program-scope variables", "they have no shadow memory");
  if (!kernel.race_obstacle.empty()) {
    skip("races", kernel.race_obstacle);
  } else if (TagSiteBits(sites.size()) > kMaxTagSiteBits) {
    skip("races", "it has over 8191 accesses in its source");
  } else {
    shadow.flags |= kLaunchFindsRaces;
  }
  if (kernel.blind_spot.empty()) shadow.flags |= kLaunchFindsUninitialized;

  const uint64_t room = std::min({static_cast<uint64_t>(Config().shadow_mb) << 20, device.max_allocation,
                                  device.global_memory / 4}) /
                        kCellBytes;
  if (shadow.flags & kLaunchFindsRaces) PlaceGlobalCells(launch, room, shadow);
  PlaceLocalCells(launch, LocalGranule(launch.analysis->sites, sites), room, shadow);
  for (const Touch& touch : launch.touches) {
    const uint32_t index = touch.parameter.value_or(0);
    if (kernel.parameters[index].kind == ParameterKind::kGlobal && kernel.blind_spot.empty()) {
      if (const auto defined = DefinednessOf(*touch.memory, *launch.device)) {
        shadow.arguments[index].defined = {defined, defined->buffer.get()};
        if (touch.writes)
          defined->element_size = std::max(defined->element_size.load(), ElementSizeOf(launch, index));
      }
      shadow.arguments[index].place.defined_offset = touch.memory->storage_offset;
    } else if (touch.writes) {
      Writable(*touch.memory).CountAsDefined();
    }
  }
  return shadow;
}

Owned<cl_event> CellBuffer::Clear(const Queue& queue, Shadow& shadow) {
  const size_t bytes = shadow.cell_count * kCellBytes;
  if (bytes == 0) return nullptr;
  // Waiting for the last user could close a circle through a user event, so new cells are taken.
  if (bytes > bytes_ || (last_user_ && queue.context->unset_user_events > 0)) {
    last_user_.reset();
    buffer_.reset();
    buffer_.reset(Next().clCreateBuffer(queue.context->cl(), CL_MEM_READ_WRITE, bytes, nullptr, nullptr));
    bytes_ = buffer_ ? bytes : 0;
  }
  const std::array<uint64_t, kCellWords> empty{};
  cl_event last_user = last_user_.get();
  cl_event cleared = nullptr;
  if (buffer_)
    Next().clEnqueueFillBuffer(queue.cl(), buffer_.get(), &empty, sizeof empty, 0, bytes, last_user ? 1 : 0,
                               last_user ? &last_user : nullptr, &cleared);
  if (cleared) {
    shadow.cells = buffer_.get();
    return Owned<cl_event>(cleared);
  }
  shadow.group_cells.groups = 0;
  for (Shadow::Argument& argument : shadow.arguments) argument.place.cells = ShadowPlace::kNone;
  Skip(shadow, "races and uninitialized local memory, since the device had no room for their shadow memory",
       "lower shadow_mb, or use smaller buffers");
  return nullptr;
}

void CellBuffer::SetLastUser(cl_event launch) {
  Next().clRetainEvent(launch);
  last_user_.reset(launch);
}

}  // namespace clsan
