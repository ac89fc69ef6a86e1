#include "layer/state/registry.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "support/os/process.h"
#include "support/os/self.h"

namespace clsan {
namespace {

struct alignas(64) Shard {
  struct Grave {
    const void* handle;
    uint64_t serial;
  };
  ForkSafeMutex mutex;
  std::unordered_map<const void*, std::shared_ptr<Object>> objects;
  std::array<Grave, 256> graves{};
  size_t next_grave = 0;
};

// ThreadSanitizer follows at most 64 locks held at once, as they all are across a fork.
constexpr size_t kShardBits = 5;

auto& Shards() {
  static auto& shards = *new std::array<Shard, 1 << kShardBits>;
  return shards;
}

Shard& ShardOf(const void* handle) { return Shards()[Scatter(handle, kShardBits)]; }

std::array<std::atomic<uint64_t>, kKindCount> serials;
// In a forked child, the objects up to these serial numbers are the parent's.
std::array<uint64_t, kKindCount> inherited;
[[maybe_unused]] const bool watches_forks = [] {
  InEachForkedChild([] { std::ranges::copy(serials, inherited.begin()); });
  return true;
}();

}  // namespace

void Register(std::shared_ptr<Object> object, void* handle, Caller created) {
  object->handle = handle;
  object->created = created;
  object->serial = serials[static_cast<size_t>(object->kind)].fetch_add(1, std::memory_order_relaxed) + 1;
  Shard& shard = ShardOf(handle);
  const std::lock_guard lock(shard.mutex);
  std::shared_ptr<Object>& entry = shard.objects[handle];
  if (entry && entry->permanent && entry->kind == object->kind) return;
  if (entry) entry->MarkDead();
  entry.swap(object);
}

void Bury(Object& object) {
  std::shared_ptr<Object> forgotten;  // Destroyed after the lock is given up.
  Shard& shard = ShardOf(object.handle);
  const std::lock_guard lock(shard.mutex);
  // An address that keeps being reused needs only one grave.
  Shard::Grave& latest = shard.graves[(shard.next_grave - 1) % shard.graves.size()];
  if (latest.handle == object.handle) {
    latest.serial = object.serial;
    return;
  }
  Shard::Grave& grave = shard.graves[shard.next_grave++ % shard.graves.size()];
  const auto oldest = shard.objects.find(grave.handle);
  if (oldest != shard.objects.end() && oldest->second->serial == grave.serial && oldest->second->dead()) {
    forgotten = std::move(oldest->second);
    shard.objects.erase(oldest);
  }
  grave = {object.handle, object.serial};
}

std::vector<std::shared_ptr<const Object>> UnreleasedObjects() {
  std::vector<std::shared_ptr<const Object>> objects;
  for (Shard& shard : Shards()) {
    const std::lock_guard lock(shard.mutex);
    for (const auto& [handle, object] : shard.objects) {
      if (object->serial <= inherited[std::to_underlying(object->kind)]) continue;
      if (!object->permanent && !object->dead() && !object->released()) objects.push_back(object);
    }
  }
  return objects;
}

LookupScope::Cache* LookupScope::MakeThreadCache() {
  AtThreadEnd([] { delete std::exchange(thread_cache, nullptr); });
  static constinit std::atomic<uint64_t> count = 0;
  return thread_cache = new Cache{.serial = ++count};
}

Object* LookupScope::Refill(std::shared_ptr<Object>& slot, const void* handle) const {
  Shard& shard = ShardOf(handle);
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.objects.find(handle);
  if (found == shard.objects.end()) return nullptr;
  if (slot) cache_->evicted.push_back(std::move(slot));
  slot = found->second;
  return slot.get();
}

}  // namespace clsan
