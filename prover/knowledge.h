// What holds on one path through a kernel, and the bounds that follow from it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "common/kernel_summary.h"
#include "prover/form.h"
#include "prover/give_up.h"

namespace clsan {

// What all the paths of one proof share.
struct World {
  struct Fact {
    Form form;
    uint64_t signs;  // A summary of its terms, by which a search skips most facts.
  };
  struct Memo {
    Op op;
    Form left, right, result;
  };

  // A new symbol, for a number of at most 64 bits and a sign; a constant, if the interval holds only one.
  Form Fresh(Interval interval);
  void Spend(int steps) {
    budget -= steps;
    if (budget < 0) throw Exhausted();
  }

  std::vector<Interval> symbols;
  std::vector<Fact> facts;  // Each is at most zero, on the paths that know it.
  std::vector<Memo> memos;
  int budget = 0;
};

class Knowledge {
 public:
  explicit Knowledge(World& world) : world_(&world) {}

  Interval Of(Symbol symbol) const;
  // By each symbol's own interval alone: cheap, and often enough.
  Interval Hull(const Form& form) const;
  // Without the symbols that can have only one value.
  Form Simplified(const Form& form) const;
  // By the facts too. Never empty.
  Interval Bounds(const Form& form) const;
  bool ProvesAtMost(const Form& form, Int limit) const;
  bool ProvesWithin(const Form& form, Interval interval) const {
    return ProvesAtMost(form, interval.high) && ProvesAtMost(form.Negated(), -interval.low);
  }

  // Learns that `form` is at most zero. Returns false if that cannot be.
  bool Assume(const Form& form);
  // Keeps only what `other` knows too.
  void Meet(const Knowledge& other);

  // An operation that is not linear gives the same symbol each time it is repeated.
  const Form* Recall(Op op, const Form& left, const Form& right) const;
  Form Remember(Op op, const Form& left, const Form& right, const Form& result);

 private:
  struct Search;
  void Improve(Search& search, const Form& form, Int scale, int depth, uint64_t used) const;
  Int Upper(const Form& form, Int goal, int depth) const;
  bool Propagate(const Form& fact, int& rounds);

  World* world_;
  // Each branch copies these.
  absl::InlinedVector<std::pair<Symbol, Interval>, 8> narrowed_;
  absl::InlinedVector<uint32_t, 16> facts_, memos_;  // Ascending.
};

}  // namespace clsan
