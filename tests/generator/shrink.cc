#include "tests/generator/shrink.h"

#include <deque>

namespace clsan::generator {
namespace {

bool IsStatement(const Node& node) {
  static const std::set<std::string> symbols = {"statement", "together", "exchange", "tail", "planted"};
  return symbols.contains(node.symbol);
}

// The outermost nodes inside `node` that could stand in the place of `outer`.
void FindSubstitutes(const Node& outer, const Node& node, std::vector<Node>& found) {
  for (const Node& hole : node.holes) {
    if (hole.symbol == outer.symbol || (IsStatement(outer) && IsStatement(hole))) {
      found.push_back(hole);
    } else {
      FindSubstitutes(outer, hole, found);
    }
  }
}

}  // namespace

Kernel Shrink(Kernel kernel, const std::function<bool(const Kernel&)>& still_fails, int attempts) {
  const auto try_in_place = [&](Node& node, Node& smaller) {
    if (attempts <= 0 || smaller.Text().size() >= node.Text().size()) return false;
    --attempts;
    std::swap(node, smaller);
    if (still_fails(kernel)) return true;
    std::swap(node, smaller);
    return false;
  };
  // Breadth first, so that the attempts go to the largest parts.
  std::deque<Node*> open;
  for (Node& statement : kernel.statements) open.push_back(&statement);
  while (!open.empty()) {
    Node& node = *open.front();
    std::vector<Node> substitutes = {IsStatement(node) || node.symbol.empty()
                                         ? Node{node.symbol}
                                         : Deriver(0, kernel.themes).Simplest(node.symbol)};
    FindSubstitutes(node, node, substitutes);
    if (std::ranges::any_of(substitutes, [&](Node& smaller) { return try_in_place(node, smaller); }))
      continue;
    open.pop_front();
    for (Node& hole : node.holes) open.push_back(&hole);
  }
  return kernel;
}

}  // namespace clsan::generator
