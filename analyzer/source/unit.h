#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/source_place.h"

namespace clsan {

// The flavour of OpenCL C that a driver compiles.
struct Dialect {
  int version = 120;
  uint32_t address_bits = 64;
  bool generic = false, doubles = true, single_constants = false;
  bool nvptx = false;
  bool assumes_finite = false;  // Whether the compiler may take NaNs and infinities not to occur.
  // How far beyond stock Clang the source needs us to go; see compiler.cc.
  int leniency = 0;
};

// A preprocessed translation unit, with the way back to what the user wrote.
struct Unit {
  // From `offset` on, `text` comes from one place.
  struct Origin {
    uint32_t offset;
    uint32_t file, file_offset;
    uint32_t macro_length;  // Of the invocation that it all came from; 0 where it follows the file.
    uint32_t name, line;    // As #line would have them.
  };

  SourcePlace PlaceOf(size_t begin, size_t end) const;
  // The #undef lines that open `text`. They remove the macros that the driver adds to every build,
  // so they also belong before any code that is put in front of it.
  std::string_view Preamble() const;
  std::string Pack() const;
  static Unit Unpack(const std::string& bytes);

  Dialect dialect;
  std::string text;
  std::vector<Origin> origins;
  std::vector<std::string> files, names;
};

}  // namespace clsan
