// What a worker process is asked to run, and what it saw.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace clsan::generator {

// Comments in a kernel's source, on the lines where its deliberate faults are.
inline constexpr std::string_view kCanaryMark = "// canary";
inline constexpr std::string_view kPlantedMark = "// planted";

// The parameter `in` has 64 random words, and then these, which are 0 in a correct launch.
inline constexpr size_t kCanaryWord = 64;
inline constexpr size_t kArmedWord = 65;
inline constexpr size_t kInputWords = 68;

struct Range {
  std::vector<size_t> global, local, offset;  // Empty for NULL.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, global, local, offset)

struct Trial {
  unsigned seed = 0;  // Decides the data. The names of the kernel's parameters decide what they get.
  std::string name, source, options;
  Range range;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, seed, name, source, options, range)

// An error or a warning.
struct Report {
  std::string rule, message;
  int line = 0;
  bool proved_safe = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, rule, message, line, proved_safe)

// The bytes of each argument, by its name.
using Memory = std::map<std::string, std::string>;

struct Launch {
  bool ran = false;
  Memory memory;
  std::vector<Report> reports;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, ran, memory, reports)

struct Outcome {
  std::string failure, detail;  // "crash", "hang" or the call that failed.
  Launch correct, canary, armed;
  std::vector<std::string> gaps;  // The reasons that the layer's summary gives.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, failure, detail, correct, canary, armed, gaps)

template <class T>
void Save(const std::filesystem::path& path, const T& value) {
  std::ofstream file(path, std::ios::binary);
  nlohmann::json::to_cbor(value, file);
}

template <class T>
T Load(const std::filesystem::path& path) {
  return nlohmann::json::from_cbor(std::ifstream(path, std::ios::binary));
}

// A worker reads the first file in its folder, and writes one of the others after each trial.
inline std::filesystem::path TrialsPath(const std::filesystem::path& folder) { return folder / "trials"; }
inline std::filesystem::path OutcomePath(const std::filesystem::path& folder, size_t index) {
  return folder / ("outcome" + std::to_string(index));
}

}  // namespace clsan::generator
