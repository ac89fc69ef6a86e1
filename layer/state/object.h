#pragma once

#include <CL/cl.h>
#include <fmt/format.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "layer/state/doubt.h"
#include "support/os/spin_lock.h"

namespace clsan {

struct Context;
struct Platform;
struct Stack;

enum class Kind : uint8_t {
  kPlatform,
  kDevice,
  kContext,
  kQueue,
  kMemory,
  kSampler,
  kProgram,
  kKernel,
  kEvent
};
inline constexpr size_t kKindCount = 9;

inline bool IsHardware(Kind kind) { return kind == Kind::kPlatform || kind == Kind::kDevice; }
const char* Noun(Kind kind);

// A call that the program made.
struct Caller {
  const char* api = nullptr;
  const Stack* stack = nullptr;
};

// Our record of an OpenCL object. It outlives the object, so that a stale handle can be explained.
class Object : public std::enable_shared_from_this<Object> {
 public:
  explicit Object(Kind object_kind) : kind(object_kind) {}
  virtual ~Object() = default;

  // Keeps `parent` alive for as long as this object lives, and inherits its context and platform.
  void BelongTo(const Object& parent);

  void Retain();
  void Release(Caller caller);
  // A hold keeps an object alive without being one of the program's references.
  void Hold() { keepers_.fetch_add(1, std::memory_order_relaxed); }
  void Unhold();

  bool dead() const { return dead_.load(std::memory_order_acquire); }
  bool released() const { return references_.load(std::memory_order_relaxed) <= 0; }
  void MarkDead() {
    died_at.store(Now(), std::memory_order_relaxed);
    dead_.store(true, std::memory_order_release);
  }
  Caller releaser() const { return {released_api_, released_stack_}; }

  void SetLabel(std::string label);
  // buffer #7 "histogram"
  std::string Name() const;
  virtual const char* noun() const { return Noun(kind); }
  // What to say about it beside where it was created.
  virtual std::string Traits() const { return ""; }

  const Kind kind;
  bool permanent = false;  // Platforms and root devices have no reference count.
  std::atomic<int> pending_callbacks = 0;
  void* handle = nullptr;
  uint64_t serial = 0;
  Caller created;  // Empty if we only met it later.
  const Moment born_at = Now();
  std::atomic<Moment> died_at = 0;
  const Context* context = nullptr;
  const Platform* platform = nullptr;
  mutable SpinLock mutex;  // For whatever a kind of object can change after its creation.

 protected:
  // Drops what only a live object needs.
  virtual void OnDeath() {}

 private:
  std::shared_ptr<const Object> parent_;
  std::atomic<int> references_ = 1;
  std::atomic<int> keepers_ = 1;  // Holds, and one for all the references.
  std::atomic<bool> dead_ = false;
  std::atomic<const char*> released_api_ = nullptr;
  std::atomic<const Stack*> released_stack_ = nullptr;
  std::shared_ptr<const std::string> label_;
};

template <Kind TheKind, class Handle>
struct ObjectOf : Object {
  static constexpr Kind kKind = TheKind;
  ObjectOf() : Object(TheKind) {}
  Handle cl() const { return static_cast<Handle>(handle); }
};

template <class T>
std::shared_ptr<T> Share(T& object) {
  return std::static_pointer_cast<T>(object.shared_from_this());
}

}  // namespace clsan

template <std::derived_from<clsan::Object> T>
struct fmt::formatter<T> : fmt::formatter<std::string> {
  auto format(const T& object, format_context& out) const {
    return formatter<std::string>::format(object.Name(), out);
  }
};
