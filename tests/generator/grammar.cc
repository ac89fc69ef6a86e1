#include "tests/generator/grammar.h"

#include <regex>
#include <stdexcept>

#include "common/text.h"

namespace clsan::generator {

extern const char* const kGrammarText;

namespace {

std::vector<std::string> LogicalLines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(' ')) {
      lines.back().append("\n").append(line);
    } else if (!line.empty() && !line.starts_with("//")) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

void AddLine(Grammar& grammar, const std::string& line, std::set<std::string> themes) {
  static const std::regex rule(R"((\w+) -> ?([^]*))");
  static const std::regex declaration(R"((\w+) (\w+) = ([^]*))");
  static const std::map<std::string, std::vector<Declaration> Grammar::*> lists = {
      {"top", &Grammar::tops},
      {"param", &Grammar::parameters},
      {"var", &Grammar::variables},
      {"observe", &Grammar::observers}};
  std::smatch parts;
  if (std::regex_match(line, parts, rule)) {
    themes.erase("core");
    themes.erase("global");
    grammar.rules[parts[1]].push_back({std::move(themes), parts[2]});
  } else if (std::regex_match(line, parts, declaration) && lists.contains(parts[1])) {
    std::vector<Declaration>& list = grammar.*lists.at(parts[1]);
    if (list.empty() || list.back().name != parts[2]) list.push_back({parts[2]});
    list.back().alternatives.push_back(parts[3]);
  } else {
    throw std::logic_error("the grammar has a bad line: " + line);
  }
}

Grammar ParseGrammar(std::string_view text) {
  const std::regex any_space("@");
  Grammar grammar;
  std::string theme;
  for (const std::string& line : LogicalLines(text)) {
    if (line.starts_with('[')) {
      theme = line.substr(1, line.size() - 2);
      if (theme != "core") grammar.themes.insert(theme);
    } else if (!line.contains('@')) {
      AddLine(grammar, line, {theme});
    } else {
      for (const char* space : {"global", "local", "private", "generic"})
        AddLine(grammar, std::regex_replace(line, any_space, space), {theme, space});
    }
  }
  return grammar;
}

}  // namespace

const Grammar& TheGrammar() {
  static const Grammar grammar = ParseGrammar(kGrammarText);
  return grammar;
}

}  // namespace clsan::generator
