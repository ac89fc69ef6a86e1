// The stack of a Python interpreter in this process, reached without linking to it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "support/os/symbols.h"

namespace clsan {

bool HoldsPythonLock();

// Holds the interpreter's lock while it lives. It is empty on a thread that runs no Python.
class PythonStack {
 public:
  struct Place {
    void* code;
    intptr_t instruction;
  };

  PythonStack();
  ~PythonStack();
  PythonStack(const PythonStack&) = delete;
  PythonStack& operator=(const PythonStack&) = delete;

  std::span<const Place> places() const { return {places_.data(), depth_}; }
  // Keeps the code objects alive for good, so that their addresses go on identifying these places.
  std::vector<Frame> Frames() const;

 private:
  static constexpr size_t kMaxDepth = 16;
  std::array<Place, kMaxDepth> places_;
  std::array<void*, kMaxDepth> frames_;
  size_t depth_ = 0;
  bool active_ = false;
  int lock_state_ = 0;
  void* pending_error_[3] = {};
};

}  // namespace clsan
