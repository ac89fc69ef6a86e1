#include "support/report/suppressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "common/text.h"
#include "support/os/files.h"
#include "support/report/rules.h"

namespace clsan {
namespace {

constexpr std::array<std::string_view, kSuppressionKeys> kKeyNames = {"rule", "kernel", "file", "function",
                                                                      "library"};

// A path also goes by each of its tails, so that "src/blur.c" matches wherever the checkout is.
bool NameMatches(const std::string& glob, std::string name) {
  while (!MatchesGlob(glob, name)) {
    const size_t slash = name.find('/');
    if (slash == std::string::npos) return false;
    name.erase(0, slash + 1);
  }
  return true;
}

std::string GlobFor(std::string_view name) {
  std::string glob;
  for (const char c : name) {
    if (std::string_view("*?[\\").contains(c)) glob += '\\';
    glob += c == ';' || c == '#' || static_cast<uint8_t>(c) <= ' ' ? '?' : c;
  }
  return glob;
}

}  // namespace

std::vector<std::string> Suppressions::Load(const std::string& path) {
  const auto text = ReadFile(path);
  if (!text) return {fmt::format("cannot read the suppressions in {}: {}", path, std::strerror(errno))};
  return Parse(*text, path);
}

std::vector<std::string> Suppressions::Parse(std::string_view text, std::string_view file_name) {
  if (text.contains('\0')) {
    return {fmt::format("{}:1: the file holds NUL bytes, as UTF-16 does; save it as UTF-8", file_name)};
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> complaints;
  size_t number = 0;
  for (const std::string_view line : Split(text, text.contains('\n') ? '\n' : '\r')) {
    ++number;
    const std::string complaint = ParseLine(line.substr(0, line.find('#')));
    if (!complaint.empty()) complaints.push_back(fmt::format("{}:{}: {}", file_name, number, complaint));
  }
  return complaints;
}

std::string Suppressions::ParseLine(std::string_view line) {
  std::vector<Term> terms;
  for (std::string_view term : Split(line, ';')) {
    term = Trim(term);
    if (term.empty()) continue;
    const size_t colon = term.find(':');
    const auto* key = std::ranges::find(kKeyNames, Trim(term.substr(0, colon)));
    if (colon == std::string_view::npos || key == kKeyNames.end()) {
      return fmt::format("'{}' is not KEY: GLOB, where KEY is one of {}", term, fmt::join(kKeyNames, ", "));
    }
    const std::string glob(Trim(term.substr(colon + 1)));
    if (glob.empty()) return fmt::format("'{}' has no name after the colon", term);
    const auto matches = [&](const Rule* rule) { return MatchesGlob(glob, std::string(rule->name)); };
    if (*key == "rule" && std::ranges::none_of(AllRules(), matches)) {
      return fmt::format("no rule matches '{}'; clsan --list-rules names them, and ';' separates terms",
                         glob);
    }
    terms.push_back({static_cast<SuppressionKey>(key - kKeyNames.begin()), glob});
  }
  if (!terms.empty()) lines_.push_back(std::move(terms));
  return "";
}

bool Suppressions::Match(const FindingNames& names) const {
  const auto holds = [&](const Term& term) {
    return std::ranges::any_of(names[term.key],
                               [&](const std::string& name) { return NameMatches(term.glob, name); });
  };
  return std::ranges::any_of(lines_, [&](const auto& terms) { return std::ranges::all_of(terms, holds); });
}

std::string Suppressions::LineFor(const FindingNames& names) {
  std::vector<std::string> terms;
  for (size_t key = 0; key < kSuppressionKeys; ++key) {
    if (names[key].empty() || names[key][0].empty()) continue;
    const std::string& name = names[key][0];
    const size_t start = key == kByFile || key == kByLibrary ? name.rfind('/') + 1 : 0;
    terms.push_back(fmt::format("{}: {}", kKeyNames[key], GlobFor(name.substr(start))));
  }
  return fmt::format("{}", fmt::join(terms, "; "));
}

}  // namespace clsan
