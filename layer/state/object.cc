#include "layer/state/object.h"

#include "layer/state/registry.h"
#include "layer/state/writable.h"
#include "support/os/process.h"

namespace clsan {
namespace {

// Not the object's own mutex, so that an object can be named while that is held.
std::mutex& LabelMutex() {
  static auto& mutex = *new ForkSafeMutex;
  return mutex;
}

}  // namespace

const char* Noun(Kind kind) {
  constexpr const char* kNouns[kKindCount] = {"platform", "device",  "context", "queue", "memory object",
                                              "sampler",  "program", "kernel",  "event"};
  return kNouns[static_cast<size_t>(kind)];
}

void Object::BelongTo(const Object& parent) {
  Writable(parent).Hold();
  parent_ = parent.shared_from_this();
  context = parent.context;
  platform = parent.platform;
}

void Object::Retain() {
  if (!permanent && references_.fetch_add(1, std::memory_order_relaxed) == 0) Hold();
}

void Object::Release(Caller caller) {
  if (permanent || references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  released_api_.store(caller.api, std::memory_order_relaxed);
  released_stack_.store(caller.stack, std::memory_order_release);
  Unhold();
}

void Object::Unhold() {
  if (keepers_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  MarkDead();
  OnDeath();
  if (parent_) Writable(*parent_).Unhold();
  Bury(*this);
}

void Object::SetLabel(std::string label) {
  const std::lock_guard lock(LabelMutex());
  label_ = std::make_shared<const std::string>(std::move(label));
}

std::string Object::Name() const {
  const std::lock_guard lock(LabelMutex());
  return label_ ? fmt::format("{} #{} \"{}\"", noun(), serial, *label_)
                : fmt::format("{} #{}", noun(), serial);
}

}  // namespace clsan
