#include "layer/state/queue.h"

#include "layer/state/writable.h"

namespace clsan {

void Queue::OnDeath() {
  const std::shared_ptr<TwinLaunchState> released_outside_the_lock = [this] {
    const std::lock_guard lock(mutex);
    return std::move(twin_launches);
  }();
  Writable(*device).Unhold();
}

}  // namespace clsan
