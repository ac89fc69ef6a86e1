#include "layer/state/box.h"

#include <algorithm>

namespace clsan {
namespace {

bool Meets(const Box& box, size_t begin, size_t end) {
  if (end <= box.offset || begin >= box.end()) return false;
  if (begin <= box.offset) return true;
  // Find the first row that ends after `begin`.
  const size_t inside = begin - box.offset;
  const size_t z = box.extent[2] == 1 ? 0 : inside / box.slice_pitch;
  const size_t y = std::min((inside - z * box.slice_pitch) / box.row_pitch, box.extent[1] - 1);
  const size_t row = z * box.slice_pitch + y * box.row_pitch;
  if (inside < row + box.extent[0]) return true;
  const size_t next_row = y + 1 < box.extent[1] ? row + box.row_pitch : (z + 1) * box.slice_pitch;
  return box.offset + next_row < end;
}

}  // namespace

Box Box::At(const Triple& origin, const Triple& extent, size_t row_pitch, size_t slice_pitch) {
  if (row_pitch == 0) row_pitch = extent[0];
  if (slice_pitch == 0) slice_pitch = Product(extent[1], row_pitch);
  return {Sum(origin[0], Sum(Product(origin[1], row_pitch), Product(origin[2], slice_pitch))), extent,
          row_pitch, slice_pitch};
}

size_t Box::end() const {
  if (empty()) return offset;
  return Sum(Sum(offset, extent[0]),
             Sum(Product(extent[1] - 1, row_pitch), Product(extent[2] - 1, slice_pitch)));
}

bool Box::Overlaps(const Box& other) const {
  if (empty() || other.empty() || end() <= other.offset || other.end() <= offset) return false;
  if (extent[1] * extent[2] > other.extent[1] * other.extent[2]) return other.Overlaps(*this);
  return AnyRow([&](size_t row) { return Meets(other, row, row + extent[0]); });
}

}  // namespace clsan
