#include "support/report/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iomanip>
#include <spanstream>
#include <sstream>

#include "common/text.h"
#include "support/os/self.h"

namespace clsan {
namespace {

constexpr std::string_view kYes[] = {"true", "True", "TRUE", "yes", "on"};
constexpr std::string_view kNo[] = {"false", "False", "FALSE", "no", "off"};

template <auto Member>
bool ParseChoice(std::string_view choices, std::string_view value, Options& options) {
  const auto names = Split(choices, '|');
  if (choices.starts_with("0|1")) {
    if (std::ranges::contains(kYes, value)) value = "1";
    if (std::ranges::contains(kNo, value)) value = "0";
  }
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
  const std::string path = value.empty() ? "" : std::filesystem::absolute(value, error).string();
  // In a deleted working folder, whatever uses the path will say that it leads nowhere.
  options.*Member = error ? std::string(value) : path;
  return true;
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
    CLSAN_SWITCH(nan,
                 "Name the operations that make a NaN or an infinity which reaches memory; implies the "
                 "checks inside kernels"),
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
                 "Add a suffix to the driver's and platform's versions so that programs rebuild cached "
                 "binaries from source; "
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

const OptionInfo* FindOption(std::string_view spelling) {
  std::string key(spelling);
  std::ranges::replace(key, '-', '_');
  return std::ranges::find(kOptions, key, &OptionInfo::key);
}

std::string ApplyOption(std::string_view key, const std::string& value, Options& options) {
  const OptionInfo* option = FindOption(key);
  if (option == std::end(kOptions)) {
    std::vector<std::string_view> keys;
    for (const OptionInfo& known : kOptions) keys.push_back(known.key);
    return fmt::format("unknown option '{}'; the options are {}", key, fmt::join(keys, ", "));
  }
  if (option->parse(value, options)) return "";
  return fmt::format("option '{}' takes {}, not '{}'", key, option->values, value);
}

// Those of the other sanitizers.
constexpr std::string_view kSeparators = ":, \t\r\n";

std::string_view Take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

// Leaves `text` at the equals sign, if there is one.
std::string_view TakeKey(std::string_view& text) {
  Take(text, text.find_first_not_of(kSeparators));
  const std::string_view key = Take(text, std::min(text.find('='), text.find_first_of(kSeparators)));
  Take(text, text.find_first_not_of(" \t"));
  return key;
}

// Paths and lists may hold commas and spaces, so those only end a value before what looks like an option.
bool EndsValue(std::string_view rest, bool is_list) {
  if (rest.starts_with(':')) return true;
  const std::string_view key = TakeKey(rest);
  if (rest.starts_with('=')) return !key.contains('/') && !key.contains('.');
  return key.empty() || (!is_list && FindOption(key) != std::end(kOptions));
}

std::string TakeValue(std::string_view& text, bool is_list) {
  std::string value;
  if (text.starts_with('"') || text.starts_with('\'')) {
    std::ispanstream in(text);
    in >> std::quoted(value, text[0]);
    Take(text, in.good() ? static_cast<size_t>(in.tellg()) : text.size());
  }
  size_t end = text.find_first_of(kSeparators);
  while (end < text.size() && !EndsValue(text.substr(end), is_list))
    end = text.find_first_of(kSeparators, end + 1);
  return value.append(Trim(Take(text, end)));
}

}  // namespace

std::span<const OptionInfo> AllOptions() { return kOptions; }

std::vector<std::string> ParseOptions(std::string_view text, Options& options) {
  std::vector<std::string> complaints;
  while (!text.empty()) {
    const std::string_view key = TakeKey(text);
    if (text.starts_with('=')) {
      text.remove_prefix(1);
      if (auto complaint = ApplyOption(key, TakeValue(text, key == "kernels"), options); !complaint.empty())
        complaints.push_back(complaint);
    } else if (!key.empty()) {
      complaints.push_back(fmt::format("option '{}' needs a value, as in {}=1", key, key));
    }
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
  return (!no_color || !*no_color) && StderrIsTerminal();
}

}  // namespace clsan
