#include "layer/state/context.h"

namespace clsan {

void Context::AddAllocation(const SharedAllocation& allocation) {
  const std::lock_guard lock(mutex);
  allocations_[allocation.start] = allocation;
  ++allocation_changes;
}

void Context::FreeAllocation(const void* start, Origin freed) {
  constexpr size_t kRemembered = 64;
  const std::lock_guard lock(mutex);
  const auto node = allocations_.extract(reinterpret_cast<uintptr_t>(start));
  if (!node) return;
  if (recently_freed_.size() == kRemembered) recently_freed_.pop_back();
  recently_freed_.insert(recently_freed_.begin(), node.mapped())->freed = freed;
  ++allocation_changes;
}

std::optional<SharedAllocation> Context::AllocationAt(const void* address) const {
  if (allocation_changes == 0) return std::nullopt;
  const auto at = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(mutex);
  if (auto after = allocations_.upper_bound(at); after != allocations_.begin()) {
    const SharedAllocation& before = (--after)->second;
    if (at - before.start <= before.size) return before;
  }
  for (const SharedAllocation& freed : recently_freed_) {
    if (at - freed.start < freed.size) return freed;
  }
  return std::nullopt;
}

void Context::KeepUntilDeath(std::shared_ptr<void> resource) {
  const std::lock_guard lock(mutex);
  kept_.push_back(std::move(resource));
}

void Context::OnDeath() {
  kept_.clear();
  for (const auto& device : devices) device->Unhold();
}

}  // namespace clsan
