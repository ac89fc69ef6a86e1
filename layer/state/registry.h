// From handles to records, without ever reading through a handle.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "layer/state/object.h"
#include "support/os/page_guard.h"

namespace clsan {

// Gives the object its serial number, and replaces whatever had that address before.
void Register(std::shared_ptr<Object> object, void* handle, Caller created);
// Keeps a dead object's record for a while.
void Bury(Object& object);
// Those that this process made.
std::vector<std::shared_ptr<const Object>> UnreleasedObjects();

inline size_t Scatter(const void* handle, size_t bits) {
  return reinterpret_cast<uintptr_t>(handle) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

// A record that FindAny returns stays valid until the thread's outermost LookupScope ends. So long, page
// guards leave the thread alone.
class LookupScope {
 public:
  LookupScope() : cache_(thread_cache ? thread_cache : MakeThreadCache()) {
    ++cache_->depth;
    if (has_had_page_guards.load(std::memory_order_relaxed)) [[unlikely]]
      SuspendGuards();
  }
  ~LookupScope() {
    if (--cache_->depth != 0) return;
    cache_->evicted.clear();
    if (has_had_page_guards.load(std::memory_order_relaxed)) [[unlikely]]
      ResumeGuards();
  }
  // Otherwise the thread is inside an outer call, or a callback of one.
  bool is_outermost() const { return cache_->depth == 1; }
  // Unlike a thread's own id, it is never reused.
  uint64_t thread_serial() const { return cache_->serial; }
  LookupScope(const LookupScope&) = delete;
  LookupScope& operator=(const LookupScope&) = delete;

  // Also finds the recently dead.
  [[gnu::always_inline]] const Object* FindAny(const void* handle) const {
    std::shared_ptr<Object>& slot = cache_->slots[Scatter(handle, Cache::kSlotBits)];
    return slot && slot->handle == handle && !slot->dead() ? slot.get() : Refill(slot, handle);
  }

  template <class T>
  const T* Find(const void* handle) const {
    const Object* object = FindAny(handle);
    return object && object->kind == T::kKind && !object->dead() ? static_cast<const T*>(object) : nullptr;
  }

 private:
  // Recent look-ups of one thread. A hit costs no lock and no atomic write.
  struct Cache {
    static constexpr size_t kSlotBits = 6;
    std::array<std::shared_ptr<Object>, 1 << kSlotBits> slots;
    std::vector<std::shared_ptr<Object>> evicted;  // Possibly still in use by this call.
    int depth = 0;
    uint64_t serial = 0;
  };
  static Cache* MakeThreadCache();
  Object* Refill(std::shared_ptr<Object>& slot, const void* handle) const;

  // A plain pointer: C++ would destroy a thread_local object before the main thread's last calls.
  static inline thread_local Cache* thread_cache = nullptr;
  Cache* cache_;
};

}  // namespace clsan
