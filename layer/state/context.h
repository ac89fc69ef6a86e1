#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "layer/state/device.h"
#include "layer/state/object.h"

namespace clsan {

struct Memory;
struct HostTransfers;

// An allocation of SVM or of Intel's USM.
struct SharedAllocation {
  uintptr_t start = 0;
  size_t size = 0;
  bool read_only = false;
  Origin created;
  Origin freed;  // Its api is null while the allocation lives.

  size_t RoomAt(const void* address) const { return start + size - reinterpret_cast<uintptr_t>(address); }
};

struct Context : ObjectOf<Kind::kContext, cl_context> {
  bool Includes(const Device& device) const {
    return std::ranges::any_of(devices, [&](const auto& own) { return device.IsPartOf(*own); });
  }
  template <class Predicate>
  bool AnyDevice(const Predicate& holds) const {
    return std::ranges::any_of(devices, [&](const auto& device) { return holds(device->info()); });
  }
  template <class Projection>
  size_t Largest(const Projection& limit) const {
    size_t largest = 0;
    for (const auto& device : devices)
      largest = std::max<size_t>(largest, std::invoke(limit, device->info()));
    return largest;
  }

  void AddAllocation(const SharedAllocation& allocation);
  void FreeAllocation(const void* start, Origin freed);
  // Finds an allocation from any address in it or just past it; also the recently freed.
  std::optional<SharedAllocation> AllocationAt(const void* address) const;
  void KeepUntilDeath(std::shared_ptr<void> resource);

  std::vector<std::shared_ptr<Device>> devices;
  std::atomic<uint64_t> allocation_changes = 0;  // Zero if there was never any SVM.
  // Whether the program may know the address of a buffer or of a program-scope variable.
  std::atomic<bool> reveals_addresses = false;
  std::atomic<int> unset_user_events = 0;
  std::atomic<int> pending_host_transfers = 0;
  std::shared_ptr<HostTransfers> host_transfers;
  std::vector<std::weak_ptr<Memory>> awaited_mappings;  // Objects with a map that is not complete yet.
  // The live CL_MEM_USE_HOST_PTR objects, by address.
  std::multimap<uintptr_t, Memory*> host_backed;

 protected:
  void OnDeath() override;

 private:
  std::map<uintptr_t, SharedAllocation> allocations_;
  std::vector<SharedAllocation> recently_freed_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace clsan
