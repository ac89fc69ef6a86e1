#pragma once

#include <atomic>
#include <mutex>

namespace clsan {

// For the path of every launch: std::call_once sets two thread-local variables and calls into libc each time.
class Once {
 public:
  void Run(const auto& function) {
    if (is_done_.load(std::memory_order_acquire)) return;
    std::call_once(flag_, function);
    is_done_.store(true, std::memory_order_release);
  }

 private:
  std::atomic<bool> is_done_ = false;
  std::once_flag flag_;
};

}  // namespace clsan
