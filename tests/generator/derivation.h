// Text that the grammar gave, kept as a tree so that its parts can be replaced.
#pragma once

#include "tests/generator/grammar.h"
#include "tests/properties/generator.h"

namespace clsan::generator {

struct Node {
  std::string symbol;
  std::vector<std::string> texts = {""};  // Before, between and after the holes.
  std::vector<Node> holes;

  std::string Text() const;
};

class Deriver : public Generator {
 public:
  Deriver(unsigned seed, std::set<std::string> themes) : Generator(seed), themes_(std::move(themes)) {}

  // `fuel` is roughly the number of free choices. Without any, only simple rules are taken.
  Node Derive(const std::string& symbol, int fuel);
  Node Fill(const std::string& symbol, std::string_view text, int fuel);
  Node Simplest(const std::string& symbol) { return Derive(symbol, kNoChoice); }

 private:
  static constexpr int kNoChoice = -1;

  const Rule& Choose(const std::string& symbol, int fuel);

  std::set<std::string> themes_;
  int uses_ = 0;
};

}  // namespace clsan::generator
