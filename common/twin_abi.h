// How the layer and a checked twin talk: hidden arguments one way, the fault log the other.
//
// A twin's kernel takes its own parameters, then `global uint* log`, then a TwinLaunch, then a
// TwinExtent for each parameter that HasExtent.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/analysis.h"

namespace clsan {

struct TwinLaunch {
  uint32_t log_offset;  // In words.
  uint32_t flags;
};
inline constexpr uint32_t kLaunchHasForeignPointers = 1;  // SVM may supply objects that we cannot list.

struct TwinExtent {
  // Bytes of the object before the pointer; an image's PixelClass; a sampler's SamplerBits.
  uint64_t before;
  uint64_t size;  // With kExtentReadOnly.
  bool operator==(const TwinExtent&) const = default;
};
inline constexpr uint64_t kExtentReadOnly = uint64_t{1} << 63;

constexpr bool HasExtent(ParameterKind kind) {
  return kind != ParameterKind::kValue && kind != ParameterKind::kPipe && kind != ParameterKind::kQueue;
}

// Object numbers in the log, beside parameters and declared objects.
inline constexpr uint32_t kNullObject = 0x0ffffffe;
inline constexpr uint32_t kLostObject = 0x0fffffff;
inline constexpr uint32_t kObjectIsNearest = 0x10000000;  // The pointer's origin was lost.

enum FaultKind : uint8_t {
  kFaultOutside,  // Also an image coordinate out of range, and a zero divisor.
  kFaultPartial,
  kFaultMisaligned,  // Also an image of the wrong format.
  kFaultReadOnly,
  kFaultKinds,
};

// A log is a LogHeader, then FaultRecords, then a counter of work-items for each site and kind.
struct LogHeader {
  uint32_t records;
  uint32_t flags;
};
enum LogFlags : uint8_t { kLogLoopCut = 1, kLogLetThrough = 2 };

struct FaultRecord {
  uint32_t counter;  // The site's position among those checked * kFaultKinds + kind.
  uint32_t object;
  int64_t offset;  // Or an image's x and y.
  uint64_t bytes;  // Or an image's z.
  uint64_t item;   // The linear global id.
  uint64_t group_size;  // 20 bits a dimension.
};

// Counting is slow where the log is in host memory, so it stops here.
inline constexpr uint32_t kMaxCountedItems = 1 << 16;

struct LogLayout {
  explicit constexpr LogLayout(size_t checked_sites)
      : counters(checked_sites * kFaultKinds), records(std::min<size_t>(counters, 256)) {}
  constexpr size_t counters_offset() const { return sizeof(LogHeader) + records * sizeof(FaultRecord); }
  constexpr size_t bytes() const { return counters_offset() + counters * sizeof(uint32_t); }

  size_t counters;
  size_t records;
};

}  // namespace clsan
