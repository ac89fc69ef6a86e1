// What a command reads and writes. Its check works that out, and the trackers go by it.
#pragma once

#include <absl/container/inlined_vector.h>

#include "layer/state/launch.h"

namespace clsan {

// The program's memory that a command reads or writes.
struct HostUse {
  const char* start = nullptr;
  Box box;
  bool written = false;
  bool is_copy = true;              // False for memory that a kernel or the driver may also use.
  std::optional<uint64_t> content;  // A hash, taken before the driver saw the call.
};

// A command's use of SVM or USM, which keeps the allocation's record.
struct SharedTouch {
  std::shared_ptr<const Memory> storage;
  Touch touch;
};

class Usage {
 public:
  Usage() = default;
  explicit Usage(std::shared_ptr<const Launch> launch) : launch_(std::move(launch)) {}
  // Parts that were too wrong to be placed are left out.
  template <class... Parts>
  static Usage Of(const Parts&... parts) {
    Usage usage;
    (usage.Add(parts), ...);
    return usage;
  }

  std::span<const Touch> touches() const {
    return launch_ ? std::span(launch_->touches) : std::span(touches_);
  }
  std::span<const HostUse> host() const { return host_; }
  const std::shared_ptr<const Launch>& launch() const { return launch_; }

  void Add(const std::optional<SharedTouch>& shared) {
    if (!shared) return;
    kept_.push_back(shared->storage);
    touches_.push_back(shared->touch);
  }

 private:
  void Add(const std::optional<Touch>& touch) {
    if (touch) touches_.push_back(*touch);
  }
  void Add(const std::optional<HostUse>& use) {
    if (use) host_.push_back(*use);
  }

  absl::InlinedVector<Touch, 2> touches_;
  absl::InlinedVector<HostUse, 2> host_;
  std::vector<std::shared_ptr<const Memory>> kept_;
  std::shared_ptr<const Launch> launch_;
};

}  // namespace clsan
