#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clsan {

struct BuildOptions {
  explicit BuildOptions(std::string_view text);

  // Each option as one word, with the value of -D, -U, -I and -include joined to it.
  std::vector<std::string> words;
  // Those that still matter for source that is already preprocessed.
  std::string for_compiler;
};

}  // namespace clsan
