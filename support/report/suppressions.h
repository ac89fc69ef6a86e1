#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clsan {

enum SuppressionKey : uint8_t { kByRule, kByKernel, kByFile, kByFunction, kByLibrary, kSuppressionKeys };

// The names that a finding goes by, for each key.
using FindingNames = std::array<std::vector<std::string>, kSuppressionKeys>;

class Suppressions {
 public:
  // Keeps the valid lines, and returns a complaint about each of the others.
  std::vector<std::string> Load(const std::string& path);
  std::vector<std::string> Parse(std::string_view text, std::string_view file_name);

  bool empty() const { return lines_.empty(); }
  bool Match(const FindingNames& names) const;

  // A line that matches the first name of each key.
  static std::string LineFor(const FindingNames& names);

 private:
  struct Term {
    SuppressionKey key;
    std::string glob;
  };
  std::string ParseLine(std::string_view line);

  std::vector<std::vector<Term>> lines_;
};

}  // namespace clsan
