#include "layer/programs/build_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "support/os/files.h"

namespace clsan {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";
constexpr std::string_view kQuoting = "\"'\\";

bool IsWhite(char c) { return kWhiteSpace.contains(c); }

// An apostrophe within a name, as in a home folder, quotes nothing.
bool OpensQuote(std::string_view before, char c) {
  return c == '"' || (c == '\'' && (before.empty() || before.ends_with('=') || before.ends_with(' ') ||
                                    before == "-D" || before == "-I"));
}

struct Word {
  std::string_view gap, text;
  std::string plain;
  bool is_closed = true;
};

Word TakeWord(std::string_view& rest) {
  Word word{.gap = rest.substr(0, rest.find_first_not_of(kWhiteSpace))};
  rest.remove_prefix(word.gap.size());
  char quote = 0;
  size_t end = 0;
  for (; end < rest.size() && (quote || !IsWhite(rest[end])); ++end) {
    const char c = rest[end];
    if (c == '\\' && end + 1 < rest.size()) {
      const char next = rest[++end];
      if (next != ' ' && next != '"') word.plain += c;
      if (next != '"') word.plain += next;
    } else if (quote ? c == quote : OpensQuote(rest.substr(0, end), c)) {
      quote = quote ? '\0' : c;
    } else {
      // Drivers that know no single quotes would start a quotation here.
      word.is_closed &= c != '"';
      word.plain += c;
    }
  }
  word.is_closed &= !quote;
  word.text = rest.substr(0, end);
  rest.remove_prefix(end);
  return word;
}

BuildOption::Kind KindOf(const std::string& plain) {
  using Kind = BuildOption::Kind;
  // A kCompiler option leaves the language alone, or changes it in a way that the analyzer learns of.
  constexpr std::pair<Kind, std::string_view> kGlobs[] = {
      {Kind::kMacro, "-D?* -U?*"},
      {Kind::kFolder, "-I?*"},
      {Kind::kUnknown, "-W[alp],* -include-* -cl-std=[Cc][Ll][Cc]++*"},
      {Kind::kPrelude, "-include?*"},
      {Kind::kWarning, "-w -W*"},
      {Kind::kCompiler,
       "-cl-std=* -cl-ext=* -cl-single-precision-constant -cl-denorms-are-zero -cl-opt-disable "
       "-cl-mad-enable "
       "-cl-fp32-correctly-rounded-divide-sqrt -cl-strict-aliasing -cl-no-signed-zeros -cl-finite-math-only "
       "-cl-unsafe-math-optimizations -cl-fast-relaxed-math -cl-uniform-work-group-size -cl-no-subgroup-ifp "
       "-cl-kernel-arg-info -g -g[0-3] -gline-tables-only -O -O[0-5s] -s -s[!a-z]* -s*.cl -profiling "
       "-auto-prefetch-level=* -ffp-contract=* -f*bin-* -f*inline* -f*unroll-loops -save-temps* -nv-* "
       "-cl-nv-* "
       "-cl-intel-* -ze-opt-* -ze-intel-* -cl-arm-* -fregister-allocation=* -qcom-* -m*wavefrontsize64 "
       "-m*cumode"}};
  for (const auto& [kind, globs] : kGlobs) {
    for (const std::string_view glob : Split(globs, ' ')) {
      if (MatchesGlob(std::string(glob), plain)) return kind;
    }
  }
  return Kind::kUnknown;
}

}  // namespace

std::vector<BuildOption> SplitOptions(std::string_view text) {
  constexpr std::string_view kTakeAValue[] = {"-D", "-U", "-I", "-include", "-s"};
  std::vector<BuildOption> options;
  for (Word word = TakeWord(text); !word.text.empty(); word = TakeWord(text)) {
    BuildOption option{.gap = std::string(word.gap), .text = std::string(word.text)};
    if (std::ranges::contains(kTakeAValue, word.text)) {
      word = TakeWord(text);
      option.text += fmt::format(" {}", word.text);
    }
    // Such as "", which scripts pass for an empty variable.
    if (word.is_closed && option.Plain().empty()) continue;
    if (word.is_closed) option.kind = option.text.starts_with("-s ") ? KindOf("-s") : KindOf(option.Plain());
    options.push_back(std::move(option));
  }
  return options;
}

std::string BuildOption::Plain() const {
  std::string_view rest = text;
  std::string plain = TakeWord(rest).plain;
  return plain + TakeWord(rest).plain;
}

std::string BuildOption::Head() const {
  const std::string definition = Plain().substr(2);
  return std::string(Trim(definition.substr(0, definition.find('='))));
}

std::string BuildOption::Name() const {
  const std::string head = Head();
  return head.substr(0, head.find('('));
}

std::string OptionForm::Placeholder(size_t index) { return fmt::format("clsan{}_", index); }

std::optional<std::string> OptionForm::FillIn(std::string value) const {
  size_t position = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const std::string placeholder = Placeholder(i);
    position = value.find(placeholder, position);
    if (position == std::string::npos) return std::nullopt;
    value.replace(position, placeholder.size(), pieces[i]);
    position += pieces[i].size();
  }
  return value;
}

OptionForm::OptionForm(const BuildOption& option, std::string_view name) {
  std::string_view rest = option.text;
  const auto keep = [&](size_t count) {
    count = std::min(count, rest.size());
    text += rest.substr(0, count);
    rest.remove_prefix(count);
  };
  keep(rest.find('-') + 2);
  keep(rest.find_first_not_of(" \"'\\"));
  bool before_value = option.kind == BuildOption::Kind::kMacro;
  if (before_value) {
    text += name;
    rest.remove_prefix(std::min(rest.find_first_of("=\"'\\"), rest.size()));
  }
  // One space shows how all are read, unless what follows looks like another option.
  bool has_space = false;
  while (!rest.empty()) {
    size_t length = 0;
    for (; length < rest.size() && !kQuoting.contains(rest[length]); ++length) {
      const char c = rest[length];
      if (c == '=' && before_value) break;
      if (IsWhite(c) && (!has_space || c != ' ' || rest.substr(length + 1).starts_with('-'))) break;
    }
    if (length > 0) {
      text += Placeholder(pieces.size());
      pieces.emplace_back(rest.substr(0, length));
      rest.remove_prefix(length);
      continue;
    }
    before_value &= rest[0] != '=';
    has_space |= rest[0] == ' ';
    const bool starts_option = rest.starts_with(" -D") || rest.starts_with(" -U") || rest.starts_with(" -I");
    keep(starts_option ? 3 : rest[0] == '\\' ? 2 : 1);
  }
}

}  // namespace clsan
