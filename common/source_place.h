#pragma once

#include <cstdint>
#include <string>

namespace clsan {

// A stretch of the user's kernel source, with enough text to show it.
struct SourcePlace {
  std::string file;  // Empty for the program's own string.
  uint32_t line = 0;
  uint32_t column = 0;  // From 1, in bytes of `text`.
  uint32_t length = 0;
  std::string text;  // The line, or a window of a very long one.
};

}  // namespace clsan
