#include "layer/state/program.h"

#include "layer/state/writable.h"

namespace clsan {

void Kernel::OnDeath() {
  --Writable(*program).kernels;
  std::shared_ptr<const Launch> dropped;
  const std::lock_guard lock(mutex);
  dropped.swap(last_launch);
  for (Argument& argument : arguments) argument.object.reset();
}

}  // namespace clsan
