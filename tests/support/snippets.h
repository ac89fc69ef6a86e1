// Pieces of a kernel that break one rule from some value of `n` on, or never.
#pragma once

#include "tests/support/fixture.h"

namespace clsan {

// `a` holds 64 ints, `f` 64 floats that count up from 0, and `l` 64 ints of local memory.
struct Snippet {
  const char* name;
  const char* body;
  const Rule* rule = nullptr;  // Null for one that is correct, and then only runs with `good`.
  int good = 0, bad = 1;
  const char* words = "";
  const char* before = "";
  const char* options = "";
  friend std::ostream& operator<<(std::ostream& out, const Snippet& snippet) { return out << snippet.body; }
};

class SnippetTest : public LayerTest, public testing::WithParamInterface<Snippet> {
 protected:
  // With `n` as an argument, which the prover sees, and from memory, which it does not.
  void Verify();
};

#define SNIPPETS(suite, ...)                                               \
  class suite : public SnippetTest {};                                     \
  TEST_P(suite, Run) { Verify(); }                                         \
  const Snippet k##suite##Snippets[] = {__VA_ARGS__};                      \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(k##suite##Snippets), \
                           [](const auto& test) { return std::string(test.param.name); })

}  // namespace clsan
