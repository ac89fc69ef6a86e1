#include "tests/generator/derivation.h"

#include <algorithm>

namespace clsan::generator {

std::string Node::Text() const {
  std::string text = texts[0];
  for (size_t i = 0; i < holes.size(); ++i) text += holes[i].Text() + texts[i + 1];
  return text;
}

const Rule& Deriver::Choose(const std::string& symbol, int fuel) {
  std::vector<const Rule*> plain;
  std::vector<const Rule*> themed;
  for (const Rule& rule : TheGrammar().rules.at(symbol)) {
    if (!std::ranges::includes(themes_, rule.themes)) continue;
    if (fuel == kNoChoice) return rule;
    const bool is_first = plain.empty() && themed.empty();
    if (fuel > 0 || is_first || !rule.text.contains('$'))
      (rule.themes.empty() ? plain : themed).push_back(&rule);
  }
  // A kernel has few statements, so its themes must show in most of them.
  const bool takes_themed = plain.empty() || Between(1, 3 * themed.size() + plain.size()) > std::ssize(plain);
  const auto& choices = takes_themed ? themed : plain;
  return *choices.at(Between(0, static_cast<int>(choices.size()) - 1));
}

Node Deriver::Derive(const std::string& symbol, int fuel) {
  return Fill(symbol, Choose(symbol, fuel).text, fuel);
}

Node Deriver::Fill(const std::string& symbol, std::string_view text, int fuel) {
  const int holes = std::ranges::count(text, '$');
  const int share = fuel <= 0 ? fuel : 2 * (fuel - 1) / std::max(2, holes + 1);
  const std::string use = std::to_string(++uses_);
  Node node{symbol};
  for (size_t at = 0; at < text.size();) {
    if (text[at] != '$') {
      node.texts.back() += text[at++];
    } else if (text[at + 1] == '$') {
      node.texts.back() += use;
      at += 2;
    } else {
      const size_t end = std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1), text.size());
      node.holes.push_back(Derive(std::string(text.substr(at + 1, end - at - 1)), share));
      node.texts.emplace_back();
      at = end;
    }
  }
  return node;
}

}  // namespace clsan::generator
