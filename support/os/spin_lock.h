#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace clsan {

// For a few instructions' work that is seldom contended: half the atomic operations of a std::mutex.
class SpinLock {
 public:
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) Await();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold, gnu::noinline]] void Await() {
    for (int tries = 0; locked_.exchange(true, std::memory_order_acquire); ++tries) {
      // Sleeping lets a holder of lower priority run.
      tries < 100 ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  std::atomic<bool> locked_ = false;
};

}  // namespace clsan
