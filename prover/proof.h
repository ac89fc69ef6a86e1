// The launch-time proof: which of a kernel's sites cannot fault, given its range, scalars and sizes.
// It may fail to prove; README.md says why it is never wrong.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/sizes.h"
#include "common/twin_abi.h"

namespace clsan {

struct Range {
  static Range Of(uint32_t dimensions, const size_t* offset, const size_t* global, const size_t* local);
  bool operator==(const Range&) const = default;

  uint32_t dimensions = 1;
  bool has_local = false;
  Triple offset{}, global{1, 1, 1}, local{1, 1, 1};
};

struct ArgumentFacts {
  std::string bytes;  // Of a value.
  TwinExtent extent{};
  uint8_t pixel_class = 0, sampler_bits = 0;
  Triple image_size{};
  bool is_null = false;
};

struct LaunchFacts {
  Range range;
  size_t max_group = 1;  // The device's limit; 0 if unknown.
  std::vector<ArgumentFacts> arguments;
};

// What a launch may do to an argument's object, and within which bytes.
struct ArgumentUse {
  bool reads = false, writes = false;
  uint64_t begin = UINT64_MAX, end = 0;
  uint32_t granule = kLocalPadding;  // The least of its sites'.
};

// A site may access a parameter's object.
struct SiteReach {
  uint32_t site, parameter;
  auto operator<=>(const SiteReach&) const = default;
};

// An access that one work-item is sure to make.
struct CertainAccess {
  uint32_t parameter = 0;
  Triple at{};  // A byte offset, or an image's coordinates.
  size_t bytes = 0;
  bool reads = false, writes = false, atomic = false;
  // The parameters that the launch may have written before. Nothing if that could be any.
  std::optional<std::vector<uint32_t>> written_before;
};

struct Verdict {
  // Found on first use, by following a few work-items.
  const std::vector<CertainAccess>& Certain(const Analysis& analysis, const KernelInfo& kernel) const;

  LaunchFacts facts;
  std::vector<uint32_t> unproved;  // Sites, ascending.
  std::vector<ArgumentUse> uses;
  std::vector<SiteReach> reaches;
  bool knows_uses = false;  // Otherwise `uses` allows anything, and `reaches` is empty.
  bool has_plain_extents = true;
  bool may_read_write_only = false;
  // The assertion that made the proof give up, if one did. That is a bug in clsan.
  const char* broken_invariant = nullptr;

 private:
  mutable std::once_flag sampled_;
  mutable std::vector<CertainAccess> certain_;
};

// The kernel's summary, if it has one, must be well formed. `facts` has an argument for each parameter.
std::shared_ptr<const Verdict> Prove(const Analysis& analysis, const KernelInfo& kernel, LaunchFacts facts);
// The verdict of a proof that gives up at once.
std::shared_ptr<const Verdict> LeaveUnproved(const Analysis& analysis, const KernelInfo& kernel,
                                             LaunchFacts facts);

}  // namespace clsan
