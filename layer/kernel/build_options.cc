#include "layer/kernel/build_options.h"

#include <algorithm>
#include <cctype>

namespace clsan {
namespace {

// Quotes keep spaces in a word, and stay in it.
std::vector<std::string> SplitWords(std::string_view text) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && (i == 0 || text[i - 1] != '\\')) quoted = !quoted;
    if (quoted || !std::isspace(static_cast<unsigned char>(text[i]))) {
      words.back() += text[i];
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

BuildOptions::BuildOptions(std::string_view text) {
  constexpr std::string_view kForPreprocessor[] = {"-D", "-U", "-I", "-include"};
  const std::vector<std::string> split = SplitWords(text);
  for (size_t i = 0; i < split.size(); ++i) {
    std::string word = split[i];
    if (std::ranges::count(kForPreprocessor, word) && i + 1 < split.size()) word += split[++i];
    if (word.starts_with("-I") || word.starts_with("-include") || word.starts_with("-D\""))
      std::erase(word, '"');
    if (std::ranges::none_of(kForPreprocessor,
                             [&](std::string_view prefix) { return word.starts_with(prefix); }) &&
        word != "-Werror") {
      for_compiler += word + " ";
    }
    words.push_back(std::move(word));
  }
}

}  // namespace clsan
