#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace clsan {

inline uint64_t Hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace clsan
