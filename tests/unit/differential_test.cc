// Random summaries run on plain numbers. No proof may then exclude a value that a run has seen.
#include <gtest/gtest.h>

#include "tests/properties/generator.h"
#include "tests/unit/concrete.h"
#include "tests/unit/sketch.h"

namespace clsan {
namespace {

// Checks `0 <= value - low < count`, where `low` and `count` are constants that the test sets.
struct Probe {
  Sketch::Temp value, low, count;
  uint32_t site;
  std::optional<Interval> seen;
  bool saw_poison = false;
};

class RandomSummary : Generator, public Sketch {
 public:
  explicit RandomSummary(unsigned seed) : Generator(seed), may_fault(OneIn(3)) {
    const size_t local = Between(1, 4);
    facts.range = {.has_local = OneIn(2),
                   .offset = {Pick<size_t>({0, 0, 5})},
                   .global = {Pick<size_t>({1, 4, 6, 12}), 1, 1}};
    if (facts.range.has_local) facts.range.local[0] = local;
    local_size = facts.max_group = local;
    if (may_fault) CheckIndex(Constant(0), 0);
    for (int count = 0; count < 3; ++count) variables_.push_back(Declare(Leaf(count ? AnyType() : usual_)));
    const Label end = NewLabel();
    Block(0, end, 6);
    for (const Variable variable : variables_) AddProbe(Get(variable));
    Place(end);
  }

  const bool may_fault;
  size_t local_size = 1;
  std::vector<Probe> probes;

 private:
  NumberType AnyType() {
    return OneIn(4) ? Pick({kChar, kUchar, kShort, kInt, kUint, kLong, kUlong, kFloat}) : usual_;
  }

  Temp As(Temp value, NumberType type) {
    return TypeOf(value) == type
               ? value
               : Emit({!type.is_real && OneIn(4) ? Op::kSaturate : Op::kConvert, type, value});
  }

  Temp Small(NumberType type) {
    return type.is_real ? Real(Pick({0.0, 0.5, 1.0, -1.25, 1.0 / 3, 7.0}))
                        : Constant(Pick({0, 1, 1, 1, 2, 2, 3, 4, 7, 8, -1, -2}), type);
  }

  Variable AnyVariable() { return variables_[Between(0, static_cast<int>(variables_.size()) - 1)]; }

  Temp Leaf(NumberType type) {
    const int kind = Between(0, variables_.empty() ? 4 : 11);
    if (kind <= 1) return Small(type);
    if (kind == 2) return As(Query(static_cast<WorkItemQuery>(OneIn(2) ? 0 : Between(0, 7))), type);
    if (kind == 3) return As(OneIn(3) ? Unknown(AnyType()) : With(Op::kAnd, Unknown(), 7), type);
    if (kind == 4)
      return As(Constant(Pick<int64_t>({10, 16, 20, 126, 250, INT32_MAX, int64_t{1} << 55}), kLong), type);
    return As(Get(AnyVariable()), type);
  }

  Temp Expression(NumberType type, int depth = 0) {
    using enum Op;
    if (depth > 1 || OneIn(3)) return Leaf(type);
    const NumberType own = OneIn(4) ? AnyType() : type;
    const Temp left = Expression(own, depth + 1);
    if (own.is_real && OneIn(4)) return As(Emit({kRound, own, left}), type);
    const Op op = own.is_real || OneIn(2)
                      ? Pick({kAdd, kAdd, kSubtract, kMultiply, kDivide, kMin, kMax})
                      : static_cast<Op>(Between(static_cast<int>(kAdd), static_cast<int>(kMax)));
    return As(Apply(op, left, OneIn(2) ? Small(own) : Expression(own, depth + 1)), type);
  }

  void JumpOnAnything(Label target) {
    const NumberType type = AnyType();
    if (type.is_real || OneIn(5)) return Jump(target, Op::kJumpMaybe);
    const Temp left = Expression(type, 1);
    const Temp right = Expression(type, 1);
    Jump(target, Pick({Op::kJumpIfLess, Op::kJumpIfLessEqual, Op::kJumpIfEqual, Op::kJumpIfNotEqual}), left,
         right);
  }

  void AddProbe(Temp any) {
    const bool fits = TypeOf(any).bits <= 32 && !TypeOf(any).is_real;
    const Temp value = Convert(fits ? any : Emit({Op::kSaturate, kInt, any}), kLong);
    const Temp low = Constant(0, kLong);
    const Temp count = Constant(0, kLong);
    probes.push_back({value, low, count,
                      Check({.op = Op::kCheckIndex, .a = Apply(Op::kSubtract, value, low), .b = count})});
  }

  void Move(Variable variable) {
    const Temp old = Get(variable);
    const Op op =
        Pick({Op::kAdd, Op::kAdd, Op::kAdd, Op::kSubtract, Op::kSubtract, Op::kMultiply, Op::kDivide});
    Set(variable, Apply(op, old, OneIn(4) ? Leaf(variable.type) : Small(variable.type)));
  }

  void AnyLoop(int depth) {
    const Variable counter = Declare(Leaf(usual_));
    const Temp bound = Leaf(usual_);
    const int step = Pick({1, 1, 2, 3, -1});
    const size_t number = summary.loops.size();
    variables_.push_back(counter);
    Loop([&](Label end) {
      const Temp now = Get(counter);
      OneIn(6) ? JumpOnAnything(end)
               : Jump(end, Op::kJumpIfLessEqual, step > 0 ? bound : now, step > 0 ? now : bound);
      Jump(end, Op::kJumpIfCut);
      Block(depth + 1, end, 3);
      Add(counter, step);
    });
    summary.loops[number].scales = OneIn(8);
    summary.loops[number].is_read_later = OneIn(2);
  }

  void Statement(int depth, Label exit) {
    const int kind = Between(0, depth > 1 ? 6 : 10);
    if (kind <= 1) return AddProbe(Expression(AnyType(), 1));
    if (kind <= 4) return Move(AnyVariable());
    if (kind == 5) {
      const Variable variable = AnyVariable();
      return Set(variable, Expression(variable.type));
    }
    if (kind == 6)
      return OneIn(2) ? JumpOnAnything(exit) : variables_.push_back(Declare(Expression(AnyType())));
    if (kind > 8) return AnyLoop(depth);
    const Label otherwise = NewLabel();
    const Label end = NewLabel();
    JumpOnAnything(otherwise);
    Block(depth + 1, exit, 2);
    Jump(end);
    Place(otherwise);
    if (OneIn(2)) Block(depth + 1, exit, 2);
    Place(end);
  }

  void Block(int depth, Label exit, int most) {
    const size_t outer = variables_.size();
    for (int count = Between(most / 2, most); count > 0; --count) Statement(depth, exit);
    variables_.resize(outer);
  }

  const NumberType usual_ = Pick({kInt, kInt, kUint, kChar, kUchar, kLong, kUlong});
  std::vector<Variable> variables_;
};

void Observe(RandomSummary& sketch, unsigned seed) {
  std::vector<Probe*> probe_at(sketch.summary.code.size());
  for (Probe& probe : sketch.probes) probe_at[probe.value] = &probe;
  std::mt19937 random(seed);
  const Range& range = sketch.facts.range;
  for (size_t run = 0; run < 12; ++run) {
    const concrete::Item item{run % range.global[0], range.offset[0], sketch.local_size, range.global[0],
                              sketch.may_fault};
    concrete::Run(sketch.summary, item, random, [&](size_t index, std::optional<Int> value) {
      Probe* probe = probe_at[index];
      if (!probe) return;
      probe->saw_poison |= !value;
      if (!value) return;
      const Interval seen = probe->seen.value_or(Interval{*value, *value});
      probe->seen = {std::min(seen.low, *value), std::max(seen.high, *value)};
    });
  }
}

// The probes that are proved to stay within what they saw, with its ends moved by these amounts.
std::vector<const Probe*> ProvedWithin(RandomSummary& sketch, Int below, Int above) {
  for (const Probe& probe : sketch.probes) {
    const Interval seen = probe.seen.value_or(Interval{});
    sketch.summary.code[probe.low].value = static_cast<int64_t>(seen.low - below);
    sketch.summary.code[probe.count].value = static_cast<int64_t>(seen.high - seen.low + below + above + 1);
  }
  const auto verdict = sketch.Prove();
  EXPECT_STREQ(verdict->broken_invariant, nullptr);
  std::vector<const Probe*> proved;
  for (const Probe& probe : sketch.probes) {
    if ((probe.seen || probe.saw_poison) && !std::ranges::binary_search(verdict->unproved, probe.site))
      proved.push_back(&probe);
  }
  return proved;
}

TEST(RandomSummaries, NoProofExcludesWhatARunSaw) {
  constexpr Int kAmple = Int{1} << 40;
  const char* scale = std::getenv("CLSAN_TEST_SCALE");
  const auto seeds = static_cast<unsigned>(1000 * (scale ? std::stod(scale) : 1));
  size_t tight = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomSummary sketch(seed);
    Observe(sketch, seed);
    for (const Probe* probe : ProvedWithin(sketch, -1, kAmple))
      ADD_FAILURE() << "too high at site " << probe->site;
    for (const Probe* probe : ProvedWithin(sketch, kAmple, -1))
      ADD_FAILURE() << "too low at site " << probe->site;
    for (const Probe* probe : ProvedWithin(sketch, 0, 0)) {
      EXPECT_FALSE(probe->saw_poison) << probe->site;
      tight += probe->seen && probe->seen->low < probe->seen->high;
    }
  }
  // A prover that proves nothing would pass all the rest.
  EXPECT_GT(tight, seeds / 4);
}

}  // namespace
}  // namespace clsan
