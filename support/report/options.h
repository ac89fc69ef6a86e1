#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsan {

enum class Checks : uint8_t { kApi, kKernel, kAll };
enum class Proofs : uint8_t { kOff, kOn, kVerify };
enum class Color : uint8_t { kAuto, kAlways, kNever };

struct Options {
  Checks checks = Checks::kKernel;
  bool nan = false;
  std::string json;
  std::string suppressions;
  std::string kernels = "*";
  int exitcode = 0;
  bool fail_on_warnings = false;
  bool notes = false;
  bool debug_break = false;
  Color color = Color::kAuto;
  bool selftest = false;
  Proofs proofs = Proofs::kOn;
  bool audit = false;
  std::string dump_twins;
  bool rebuild_binaries = false;
  std::string cache;
  int cache_mb = 256;
  std::string analyzer;
  int analyzer_seconds = 60;
  int build_seconds = 120;
  int hang_seconds = 8;
  int shadow_mb = 2048;

  bool looks_into_kernels() const { return checks != Checks::kApi || nan; }
};

struct OptionInfo {
  std::string_view key;
  std::string_view values;
  std::string_view default_value;
  std::string_view help;
  bool (*parse)(std::string_view value, Options& options);
  std::string Options::* path = nullptr;

  bool is_switch() const { return values == "0|1"; }
};

std::span<const OptionInfo> AllOptions();

// Applies every valid `key=value` pair, and returns a complaint about each of the others.
std::vector<std::string> ParseOptions(std::string_view text, Options& options);

// A pair that ParseOptions reads back whatever `value` holds.
std::string FormatOption(std::string_view key, const std::string& value);

bool UsesColor(const Options& options);

}  // namespace clsan
