#pragma once

#include "common/sizes.h"

namespace clsan {

// The bytes of a rectangular block in linear memory.
struct Box {
  size_t offset = 0;
  Triple extent{0, 1, 1};  // Bytes, rows, slices.
  size_t row_pitch = 0, slice_pitch = 0;

  static Box Line(size_t offset, size_t size) { return {offset, {size, 1, 1}, size, size}; }
  // A pitch of zero means tightly packed.
  static Box At(const Triple& origin, const Triple& extent, size_t row_pitch, size_t slice_pitch);

  bool empty() const { return extent[0] == 0 || extent[1] == 0 || extent[2] == 0; }
  size_t end() const;
  Box MovedBy(size_t distance) const { return {Sum(offset, distance), extent, row_pitch, slice_pitch}; }
  // Exact, provided that neither box overlaps itself.
  bool Overlaps(const Box& other) const;
  bool operator==(const Box&) const = default;

  // Stops at the first row for which `visit(offset)` returns true, and says whether one did.
  template <class Visit>
  bool AnyRow(const Visit& visit) const {
    for (size_t z = 0; z < extent[2]; ++z) {
      for (size_t y = 0; y < extent[1]; ++y) {
        if (visit(offset + z * slice_pitch + y * row_pitch)) return true;
      }
    }
    return false;
  }
};

}  // namespace clsan
