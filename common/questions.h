// What the analyzer may ask the driver's compiler. A question is text, and the key of its answer:
//
//   NAME                 The macro's expansion, or nothing. A function-like macro expands to its name.
//   NAME(ARGUMENTS)      The expansion of that call.
//   NAME(A)\nA TOKENS    The same where A is a macro, which some of the compiler's operators expand.
//   #...                 An IncludeQuestion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clsan {

// __has_builtin and its kin, which are errors without their parentheses.
bool IsCompilerOperator(std::string_view name);

// Which of several places that all hold a header does the driver take it from? The answer is empty if
// it finds none, and nothing if the probe fails. Otherwise it is the place's index, a space, and what
// __FILE__ has before the header's name, with kThatFolder for the -I folder or for the full path of the
// working folder.
struct IncludeQuestion {
  enum class Style : char { kAngled = '<', kQuotedInSource = '"', kQuotedInHeader = 'h' };
  static constexpr std::string_view kWorkingFolder = "working", kEmbedded = "embedded", kThatFolder = "{}";

  static bool Is(std::string_view question) { return question.starts_with('#'); }
  static IncludeQuestion Parse(std::string_view question);
  std::string Text() const;

  Style style = Style::kAngled;
  // Only where both the working folder and the embedded headers have it. Else any name will do.
  std::string name;
  // kWorkingFolder, kEmbedded, or the form of an -I option: its quoting around placeholders.
  std::vector<std::string> places;
};

}  // namespace clsan
