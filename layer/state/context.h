#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "layer/state/device.h"
#include "layer/state/intervals.h"
#include "layer/state/object.h"
#include "layer/state/process.h"

namespace clsan {

struct Event;
struct Mapping;
struct Memory;
struct Queue;
struct HostTransfers;

// An allocation of SVM or of Intel's USM.
struct SharedAllocation {
  uintptr_t start = 0;
  size_t size = 0;
  cl_svm_mem_flags flags = 0;
  Caller created;
  // What the trackers keep of it, as of a buffer. That dies with the last copy of this pointer; keep it by
  // Share.
  std::shared_ptr<const Memory> storage;
  Caller freed;  // Its api is null while the allocation lives.
  // Of a free that was enqueued.
  uint64_t freeing_queue = 0;
  std::vector<std::shared_ptr<const Event>> gates;

  bool awaits_user_event() const;
  // Whether a new command may come before its free. The queue is null for a call that has none.
  bool MayStillBeUsedOn(const Queue* queue) const;
  size_t RoomAt(const void* address) const { return start + size - reinterpret_cast<uintptr_t>(address); }
};

struct Context : ObjectOf<Kind::kContext, cl_context> {
  // Whether the program may name `device` where `own` is meant.
  bool Equates(const Device& device, const Device& own) const {
    return device.IsPartOf(own) ||
           (own.IsPartOf(device) &&
            std::ranges::any_of(listed_devices, [&](const auto& listed) { return listed.get() == &device; }));
  }
  bool Includes(const Device& device) const {
    return std::ranges::any_of(devices, [&](const auto& own) { return Equates(device, *own); });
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
  // Null unless a call that we do not understand may have used what existed at that moment.
  const char* UnseenSince(Moment moment) const {
    const char* own = unseen.Since(moment);
    return own ? own : this_process.unseen_anywhere.Since(moment);
  }

  bool MayHoldFreesBack() const { return allocation_changes > 0 && unset_user_events > 0; }

  void AddAllocation(const SharedAllocation& allocation);
  void FreeAllocation(const void* start, Caller freed, uint64_t queue = 0,
                      std::vector<std::shared_ptr<const Event>> gates = {});
  // Finds an allocation from any address in it or just past it; also the recently freed.
  std::optional<SharedAllocation> AllocationAt(const void* address) const;
  void KeepUntilDeath(std::shared_ptr<void> resource);

  std::vector<std::shared_ptr<const Device>> devices;
  // As the driver names them, which may be by the device that a sub-device was cut from.
  std::vector<std::shared_ptr<const Device>> listed_devices;
  std::atomic<uint64_t> allocation_changes = 0;  // Zero if there was never any SVM.
  // Whether the program may know the address of a buffer or of a program-scope variable.
  std::atomic<bool> reveals_addresses = false;
  UnseenCalls unseen;
  std::atomic<const char*> unseen_allocator = nullptr;
  std::atomic<int> unset_user_events = 0;
  std::atomic<int> pending_host_transfers = 0;
  std::shared_ptr<HostTransfers> host_transfers;
  std::vector<std::weak_ptr<const Mapping>> awaited_mappings;  // Those to hash once their map is complete.
  // The live CL_MEM_USE_HOST_PTR objects, by address.
  Intervals<const Memory*> host_backed;
  std::atomic<bool> shares_host_memory = false;  // Whether any two of them have overlapped.

 protected:
  void OnDeath() override;

 private:
  absl::btree_map<uintptr_t, SharedAllocation> allocations_;
  std::vector<SharedAllocation> recently_freed_;
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace clsan
