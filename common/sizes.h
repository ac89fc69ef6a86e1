#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clsan {

// Sums and products that stick at SIZE_MAX instead of wrapping, so that comparisons stay true.
constexpr size_t Sum(size_t a, size_t b) { return b > SIZE_MAX - a ? SIZE_MAX : a + b; }
constexpr size_t Product(size_t a, size_t b) { return a != 0 && b > SIZE_MAX / a ? SIZE_MAX : a * b; }

using Triple = std::array<size_t, 3>;
inline Triple TripleAt(const size_t* values) { return {values[0], values[1], values[2]}; }

}  // namespace clsan
