#include "layer/state/context.h"

#include "layer/state/queue.h"
#include "layer/state/writable.h"

namespace clsan {

bool SharedAllocation::awaits_user_event() const {
  return std::ranges::any_of(gates, [](const auto& gate) { return !gate->status_set; });
}

bool SharedAllocation::MayStillBeUsedOn(const Queue* queue) const {
  const bool follows_free = queue && queue->in_order() && queue->serial == freeing_queue;
  return !follows_free && awaits_user_event();
}

void Context::AddAllocation(const SharedAllocation& allocation) {
  const std::lock_guard lock(mutex);
  // What it overlaps is gone by now.
  auto first = allocations_.lower_bound(allocation.start);
  if (first != allocations_.begin() &&
      allocation.start - std::prev(first)->first < std::prev(first)->second.size)
    --first;
  allocations_.erase(first, allocations_.lower_bound(allocation.start + allocation.size));
  allocations_[allocation.start] = allocation;
  ++allocation_changes;
}

void Context::FreeAllocation(const void* start, Caller freed, uint64_t queue,
                             std::vector<std::shared_ptr<const Event>> gates) {
  constexpr size_t kRemembered = 64;
  const std::lock_guard lock(mutex);
  const auto found = allocations_.find(reinterpret_cast<uintptr_t>(start));
  if (found == allocations_.end()) return;
  SharedAllocation& allocation = found->second;
  allocation.freed = freed;
  allocation.freeing_queue = queue;
  allocation.gates = std::move(gates);
  ++allocation_changes;
  // It may still be used, so it must not be forgotten.
  if (allocation.awaits_user_event()) return;
  if (recently_freed_.size() == kRemembered) recently_freed_.pop_back();
  recently_freed_.insert(recently_freed_.begin(), std::move(allocation));
  allocations_.erase(found);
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
  // Their events point back at the context.
  allocations_.clear();
  recently_freed_.clear();
  for (const auto& device : devices) Writable(*device).Unhold();
}

}  // namespace clsan
