#include "layer/trackers/host_guards.h"

#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

struct HostGuards {
  std::mutex mutex;  // For the list, and for each guard's pages.
  std::vector<std::weak_ptr<HostGuard>> all;
};

HostGuards& TheHostGuards() {
  static auto& guards = *new HostGuards;
  return guards;
}

void CountUnguarded(const GuardObstacle& why) {
  CountGap({fmt::format("the host's own accesses to memory that OpenCL is using, since {}", why.reason),
            why.remedy},
           "range");
}

}  // namespace

std::shared_ptr<HostGuard> GuardHostMemory(const Box& box, HostGuard::Accusation accuse) {
  const size_t span = box.end() - box.offset;
  const bool is_solid = span == box.extent[0] * box.extent[1] * box.extent[2];
  const bool has_even_rows = box.extent[2] == 1 || box.slice_pitch == box.row_pitch * box.extent[1];
  if (box.empty()) return nullptr;
  if (!is_solid && !has_even_rows) CountUnguarded(kUnevenSlices);
  auto pages = PageGuard::Place(is_solid ? GuardedBytes{box.offset, span}
                                         : GuardedBytes{box.offset, box.extent[0], box.row_pitch,
                                                        box.extent[1] * (has_even_rows ? box.extent[2] : 1)});
  if (!pages) {
    CountUnguarded(*pages.error());
    return nullptr;
  }
  WatchForFree(reinterpret_cast<const void*>(box.offset));
  const auto guard = std::make_shared<HostGuard>(box, std::move(accuse), std::move(*pages));
  HostGuards& guards = TheHostGuards();
  const std::lock_guard lock(guards.mutex);
  std::erase_if(guards.all, [](const auto& old) { return old.expired(); });
  guards.all.push_back(guard);
  return guard;
}

void LiftHostGuards(const Box& box) {
  HostGuards& guards = TheHostGuards();
  const std::lock_guard lock(guards.mutex);
  for (const auto& entry : guards.all) {
    if (const auto guard = entry.lock(); guard && guard->box.Overlaps(box)) guard->pages.reset();
  }
}

void ReportStrayAccesses() {
  if (!TakeGuardNews()) return;
  if (const GuardObstacle* obstacle = TakeGuardObstacle()) CountUnguarded(*obstacle);
  std::vector<std::pair<std::shared_ptr<HostGuard>, StrayAccess>> strays;
  HostGuards& guards = TheHostGuards();
  std::unique_lock lock(guards.mutex);
  for (const auto& entry : guards.all) {
    const auto guard = entry.lock();
    if (!guard || !guard->pages) continue;
    if (const auto access = guard->pages->access()) {
      strays.emplace_back(guard, *access);
      guard->pages.reset();
    } else if (guard->pages->DropBusyPages()) {
      CountUnguarded(kBusyPages);
    }
  }
  lock.unlock();
  for (const auto& [guard, access] : strays) {
    auto finding = guard->accuse(access.address - guard->box.offset, access.writes);
    if (!finding) continue;
    finding->details.insert(finding->details.begin(), {access.writes ? "written" : "read", "",
                                                       StackOf({access.frames.data(), access.frame_count})});
    finding->values["offset"] = static_cast<int64_t>(access.address - guard->box.offset);
    finding->result = "the access went through";
    Emit(*finding);
  }
}

}  // namespace clsan
