// How the layer and a checked twin talk: hidden arguments one way, the fault log the other.
// twin_abi.cc generates the twin's side from these declarations.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "common/analysis.h"

namespace clsan {

struct TwinLaunch {
  uint32_t log_offset;  // In words.
  uint32_t flags;       // Below 2^16.
};
inline constexpr uint32_t kLaunchHasForeignPointers = 1;  // SVM may supply objects that we cannot list.
inline constexpr uint32_t kLaunchFindsRaces = 2;
inline constexpr uint32_t kLaunchFindsUninitialized = 4;

inline constexpr uint64_t kExtentReadOnly = uint64_t{1} << 63, kExtentWriteOnly = uint64_t{1} << 62;
inline constexpr uint64_t kMaxExtent = kExtentWriteOnly - 1;

// Of the object that a pointer points into, in bytes.
struct TwinExtent {
  uint64_t before;  // The pointer.
  uint64_t size;    // With kExtentReadOnly or kExtentWriteOnly.
  uint64_t bytes() const { return size & kMaxExtent; }
  bool operator==(const TwinExtent&) const = default;
};

// Nearly all extents are plain, and a twin that may assume so is faster.
inline constexpr uint64_t kMaxPlainSize = INT32_MAX;
// What divides a plain size: a vector is then never partly inside.
inline uint32_t PlainUnit(const Parameter& pointer) { return pointer.lanes > 1 ? pointer.alignment : 1; }
inline bool IsPlain(const Parameter& pointer, const TwinExtent& extent, bool may_be_written) {
  if (may_be_written && pointer.writable && (extent.size & kExtentReadOnly)) return false;
  return extent.before == 0 && extent.bytes() <= kMaxPlainSize && extent.bytes() % PlainUnit(pointer) == 0;
}

struct TwinImage {
  uint64_t pixel_class;  // A PixelClass.
  uint64_t width;
  bool operator==(const TwinImage&) const = default;
};
struct TwinSampler {
  uint64_t bits;  // SamplerBits
  uint64_t padding;
  bool operator==(const TwinSampler&) const = default;
};

// What a twin's kernel takes after its own parameters.
enum class Hidden : uint8_t {
  kLog,
  kLaunch,
  kExtent,
  kImage,
  kSampler,
  kCells,
  kGroupCells,
  kDefined,
  kPlace
};
struct HiddenArgument {
  // In OpenCL C: as a parameter, and as the buffer or the record that it holds.
  std::string Declaration() const;
  std::string Value() const;

  Hidden what;
  uint32_t parameter = 0;  // The one that it tells about.
};
std::vector<HiddenArgument> HiddenArguments(const std::vector<Parameter>& parameters, bool checks_all);
// Before a twin's source, this keeps Intel's compiler from vectorizing it.
inline constexpr std::string_view kUnvectorizedTwin =
    "#define CLSAN_KERNEL __attribute__((intel_vec_len_hint(1))) __kernel\n";
// The records and constants of this file, in OpenCL C.
std::string AbiDeclarations();

// Object numbers in the log, beside parameters and declared objects.
inline constexpr uint32_t kNullObject = 0x0ffffffe;
inline constexpr uint32_t kLostObject = 0x0fffffff;
inline constexpr uint32_t kObjectIsNearest = 0x10000000;  // The pointer's origin was lost.

enum FaultKind : uint8_t {
  kFaultOutside,
  kFaultPartial,
  kFaultMisaligned,
  kFaultForbidden,  // A write to what is read-only, or a read of what is write-only.
  // Only twins of checks=all have the rest. For the first three, the record's `bytes` is the other access's
  // tag.
  kFaultRace,
  kFaultSameValue,
  kFaultFence,
  kFaultUninitialized,
};

// Other sites than those of memory number their own faults. A division or a barrier has only the first.
inline constexpr FaultKind kFaultOfImageCoordinate{0}, kFaultOfImageFormat{1}, kFaultOfSampler{2};

// A private value's tag is 0, that of an UnsetVariable, or from kFirstOriginTag on the place where its
// work-item has noted the operation that made it a NaN or an infinity.
inline constexpr uint32_t kFirstOriginTag = 248, kOriginTags = 8;
// The `object` of such a fault holds the line that stored the value, and above that the lane and whether it
// is a NaN.
inline constexpr uint32_t kOriginLaneAt = 24, kOriginIsNan = 1U << 28;

// A log is a LogHeader, then FaultRecords, then a counter of work-items for each site and kind.
struct LogHeader {
  uint32_t records;
  uint32_t flags;
};
enum LogFlags : uint8_t { kLogLoopCut = 1, kLogLetThrough = 2, kLogShadowOverflow = 4 };

struct FaultRecord {
  uint32_t counter;  // The site's position among those checked * LogLayout::kinds + kind.
  uint32_t object;
  int64_t offset;       // Or an image's x and y.
  uint64_t bytes;       // Or an image's z.
  uint64_t third;       // An operation's third operand, after those in `offset` and `bytes`.
  uint64_t item;        // The linear global id.
  uint64_t group_size;  // 20 bits a dimension.
};

// Counting is slow where the log is in host memory, so it stops here.
inline constexpr uint32_t kMaxCountedItems = 1 << 16;

struct LogLayout {
  constexpr LogLayout(size_t checked_sites, bool checks_all)
      : kinds(checks_all ? kFaultUninitialized + 1 : kFaultRace),
        counters(checked_sites * kinds),
        records(std::min<size_t>(counters, 256)) {}
  constexpr size_t counters_offset() const { return sizeof(LogHeader) + records * sizeof(FaultRecord); }
  constexpr size_t bytes() const { return counters_offset() + counters * sizeof(uint32_t); }

  size_t kinds;
  size_t counters;
  size_t records;
};

// For each granule of watched memory, a cell holds the tags of its last writer, two readers and an
// atomic access.
inline constexpr uint64_t kCellWords = 4;

// A tag, from its lowest bits: the site's position + 1, the work-item, the barriers passed, whether it
// only loaded atomically, the sub-group barriers passed since, and a hash of the value stored.
inline constexpr uint32_t kTagItemBits = 28;
constexpr uint32_t TagSiteBits(size_t checked_sites) { return std::bit_width(checked_sites); }
inline constexpr uint32_t kMaxTagSiteBits = 13;

// Where the cells of local memory are: each group has `granules` of them.
struct GroupCells {
  uint64_t first, granules, groups;
  uint64_t group_items;  // 0 where the driver chooses the groups.
};

struct ShadowPlace {
  static constexpr uint64_t kNone = uint64_t{1} << 63;
  // The object's first cell * 4 + log2 of its granule. For local memory, it counts from the group's.
  uint64_t cells = kNone;
  uint64_t defined_offset = 0;
};

// One granule serves all of a twin's local memory.
inline uint32_t LocalGranule(const std::vector<Site>& sites, const std::vector<uint32_t>& checked) {
  uint32_t granule = kLocalPadding;
  for (const uint32_t index : checked) {
    const Site& site = sites[index];
    if (site.kind == SiteKind::kMemory && (site.space == Space::kLocal || site.space == Space::kGeneric))
      granule = std::min(granule, site.granule);
  }
  return granule;
}

}  // namespace clsan
