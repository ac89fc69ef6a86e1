#include "layer/report/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "common/text.h"

namespace clsan {
namespace {

template <auto Member>
bool ParseChoice(std::string_view choices, std::string_view value, Options& options) {
  const auto names = Split(choices, '|');
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) return false;
  options.*Member = static_cast<std::remove_reference_t<decltype(options.*Member)>>(found - names.begin());
  return true;
}

template <auto Member, int Max = 1 << 20>
bool ParseNumber(std::string_view value, Options& options) {
  int number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error != std::errc() || end != value.end() || number < 0 || number > Max) return false;
  options.*Member = number;
  return true;
}

// Made absolute now, since the program may change its directory.
template <auto Member>
bool ParsePath(std::string_view value, Options& options) {
  std::error_code error;
  options.*Member = value.empty() ? "" : std::filesystem::absolute(value, error).string();
  return !error;
}

bool ParseKernels(std::string_view value, Options& options) {
  options.kernels = value;
  return true;
}

#define CLSAN_CHOICE(key, choices, default_value, help)                               \
  {#key, choices, default_value, help, [](std::string_view value, Options& options) { \
     return ParseChoice<&Options::key>(choices, value, options);                      \
   }}
#define CLSAN_SWITCH(key, help) CLSAN_CHOICE(key, "0|1", "0", help)
#define CLSAN_PATH(key, default_value, help) \
  {#key, "PATH", default_value, help, ParsePath<&Options::key>, &Options::key}
#define CLSAN_NUMBER(key, default_value, help) {#key, "N", default_value, help, ParseNumber<&Options::key>}

constexpr OptionInfo kOptions[] = {
    CLSAN_CHOICE(checks, "api|kernel|all", "kernel",
                 "How much to check: calls; also accesses inside kernels; also the costly checks"),
    CLSAN_PATH(json, "", "Append findings and the summary to this file as JSON Lines"),
    CLSAN_PATH(suppressions, "", "Leave out the findings that this file matches"),
    {"kernels", "GLOB,...", "*",
     "Check inside these kernels only; a glob that starts with - leaves kernels out", ParseKernels},
    {"exitcode", "0..255", "0", "Exit with this status after errors, if the program itself succeeded",
     ParseNumber<&Options::exitcode, 255>},
    CLSAN_SWITCH(fail_on_warnings, "Let warnings fail the run as errors do"),
    CLSAN_SWITCH(notes, "Print notes too"),
    CLSAN_SWITCH(debug_break, "Raise SIGTRAP at the first error or warning, to stop in a debugger"),
    CLSAN_CHOICE(color, "auto|always|never", "auto",
                 "Colour the text; auto does on a terminal without NO_COLOR"),
    CLSAN_SWITCH(selftest, "Run the self-test once, on the first device that the program uses"),
    CLSAN_CHOICE(
        proofs, "0|1|verify", "1",
        "Skip the checks that a launch's sizes prove needless; verify runs them anyway and compares"),
    CLSAN_SWITCH(audit, "Run the original of each checked kernel too, on copies, and report any difference"),
    CLSAN_PATH(dump_twins, "", "Write the source of each checked kernel to this folder"),
    CLSAN_SWITCH(rebuild_binaries,
                 "Add a suffix to CL_DRIVER_VERSION so that programs rebuild cached binaries from source; "
                 "the launcher turns it on"),
    CLSAN_PATH(cache, "$XDG_CACHE_HOME/clsan",
               "Keep analyses and checked kernels here; it is safe to delete"),
    CLSAN_NUMBER(cache_mb, "256", "Trim the cache to this many megabytes"),
    CLSAN_PATH(analyzer, "beside the layer", "The clsan-analyzer executable"),
    CLSAN_NUMBER(analyzer_seconds, "60", "Give up on a program whose analysis takes longer"),
    CLSAN_NUMBER(build_seconds, "120",
                 "On a CPU, give up on a checked kernel that the driver takes longer to compile; 0 compiles "
                 "it in the program itself"),
    CLSAN_NUMBER(hang_seconds, "8", "Report a wait behind an unset user event after this long"),
    CLSAN_NUMBER(shadow_mb, "2048",
                 "Under checks=all, use at most this many megabytes of a device for one launch's races, and "
                 "as many for uninitialized bytes"),
};

std::string ApplyOption(std::string key, const std::string& value, Options& options) {
  std::ranges::replace(key, '-', '_');
  const auto* option = std::ranges::find(kOptions, key, &OptionInfo::key);
  if (option == std::end(kOptions)) {
    std::vector<std::string_view> keys;
    for (const OptionInfo& known : kOptions) keys.push_back(known.key);
    return fmt::format("unknown option '{}'; the options are {}", key, fmt::join(keys, ", "));
  }
  if (option->parse(value, options)) return "";
  return fmt::format("option '{}' takes {}, not '{}'", key, option->values, value);
}

}  // namespace

std::span<const OptionInfo> AllOptions() { return kOptions; }

std::vector<std::string> ParseOptions(std::string_view text, Options& options) {
  std::vector<std::string> complaints;
  std::istringstream in{std::string(text)};
  while (in) {
    std::string key;
    std::string value;
    char next = 0;
    while (in.get(next) && next != '=' && next != ':') key += next;
    key = Trim(key);
    if (!in || next != '=') {
      if (!key.empty()) complaints.push_back(fmt::format("option '{}' needs a value, as in {}=1", key, key));
      continue;
    }
    if (in.peek() == '"') in >> std::quoted(value);
    std::string unquoted;
    std::getline(in, unquoted, ':');
    value += Trim(unquoted);
    if (auto complaint = ApplyOption(key, value, options); !complaint.empty())
      complaints.push_back(complaint);
  }
  return complaints;
}

std::string FormatOption(std::string_view key, const std::string& value) {
  std::ostringstream out;
  out << key << '=' << std::quoted(value);
  return out.str();
}

bool UsesColor(const Options& options) {
  if (options.color != Color::kAuto) return options.color == Color::kAlways;
  const char* no_color = std::getenv("NO_COLOR");
  return (!no_color || !*no_color) && isatty(STDERR_FILENO);
}

}  // namespace clsan
