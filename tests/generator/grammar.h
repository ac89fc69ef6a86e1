// The grammar of the generated kernels, which the files in grammar/ give in this notation:
//
//   [theme]              What follows is used only by the kernels that have this theme. All have `core`.
//   symbol -> text       A rule. In its text, $symbol is a hole and $$ a number that no other use has. A
//   symbol's
//                        first rule is its simplest, and must not recurse.
//   top NAME = text      A declaration at program scope, a parameter, a variable, and a statement that
//   carries param NAME = text    NAME's value to the output. A kernel has those whose NAME it mentions, in
//   the order var NAME = text      given. Neighbours with the same NAME are alternatives. observe NAME = text
//
// An indented line continues the one before. A line with @ stands for one line for each address space, whose
// name is a further theme of such a rule.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace clsan::generator {

struct Rule {
  std::set<std::string> themes;  // None for a rule that every kernel has.
  std::string text;
};

struct Declaration {
  std::string name;
  std::vector<std::string> alternatives;
};

struct Grammar {
  std::map<std::string, std::vector<Rule>> rules;  // By symbol.
  std::vector<Declaration> tops, parameters, variables, observers;
  std::set<std::string> themes;
};

const Grammar& TheGrammar();

}  // namespace clsan::generator
