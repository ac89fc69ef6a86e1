// Builds twins in clsan-builder, where a compiler that crashes or stalls harms no one.
#pragma once

#include <chrono>

#include "support/driver/builder_messages.h"

namespace clsan {

struct Trial {
  enum class End : uint8_t {
    kUnavailable,  // The builder does not start, or does not find the device.
    kRejected,     // The compiler gave an error.
    kBuilt,
    kCrashed,
    kStalled,
    kKilled,  // From outside, which says nothing of the twin.
  };

  End end = End::kUnavailable;
  std::string binary;
  std::string cause;  // Of a crash or a kill.
};

// Starts the builder if none is waiting. Takes up to build_seconds.
Trial RunBuilder(const BuilderRequest& request, std::chrono::seconds limit);

}  // namespace clsan
