#pragma once

#include <string_view>

#include "layer/hook/call.h"

namespace clsan {

struct Pitch {
  std::string_view name;
  size_t bytes;  // Zero means tightly packed.
};

// Rows of `width` elements, in slices of `rows`.
struct Layout {
  size_t width;
  size_t element_size;  // 1 for a buffer's rectangle.
  size_t rows;
  bool whole_elements;  // Whether a row pitch must be a multiple of the element's size.
  bool whole_rows;      // Whether a slice pitch must be a multiple of the row pitch.
};

bool CheckPitches(Call& call, const Layout& layout, Pitch row, Pitch slice);

}  // namespace clsan
