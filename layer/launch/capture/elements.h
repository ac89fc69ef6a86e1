// The memory behind an argument, seen as numbers of the parameter's type.
#pragma once

#include "layer/launch/capture/snapshot.h"

namespace clsan {

// A struct, whose members are not known, is seen as words. A pixel's channels are its lanes.
class Elements {
 public:
  Elements(const Launch& launch, size_t argument, const Placement& place);

  size_t lane_size() const { return lane_size_; }
  bool is_real() const { return number_ == Number::kFloat; }
  bool is_struct() const { return number_ == Number::kNone; }
  // These take the offset of a lane in its region.
  size_t IndexAt(size_t offset) const { return (offset + size_ - place.offset % size_) / size_; }
  long double ValueAt(std::span<const std::byte> region, size_t offset) const;
  std::string TextAt(std::span<const std::byte> region, size_t offset) const;
  // "out[7].s2", "pixel (3, 1) of picture, channel 0"
  std::string NameAt(size_t offset) const;
  // The fourth lane of a 3-vector, or what follows the pixels of an image's row.
  bool IsUnused(size_t offset) const;
  // For any byte. Where a struct's alignment repeats, a member starts.
  bool MayBePadding(size_t offset) const { return is_struct() && Within(offset) % parameter.alignment != 0; }

  const size_t argument;
  const Parameter& parameter;
  const Placement place;

 private:
  size_t Within(size_t offset) const { return (offset + size_ - place.offset % size_) % size_; }

  const Image* image_ = nullptr;
  Number number_ = Number::kUnsigned;
  size_t size_ = 1, lane_size_ = 1;
};

// The half, float or double that `bytes` hold.
long double RealIn(std::span<const std::byte> bytes);

}  // namespace clsan
