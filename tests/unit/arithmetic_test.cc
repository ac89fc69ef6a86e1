// Each integer operation on 8 bits, against its result on plain numbers.
#include "prover/arithmetic.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/unit/concrete.h"
#include "tests/unit/sketch.h"

namespace clsan {
namespace {

// A result, for operands that are the symbols or constants `x` and `y`.
class Claim {
 public:
  Claim(Interval x_range, Interval y_range) : x(world_.Fresh(x_range)), y(world_.Fresh(y_range)) {}

  Arithmetic math() { return {world_, knowledge_}; }
  void Make(const Value& result) {
    result_ = math().UnlessPoisoned(result);
    if (!result_) return;
    bounds_ = knowledge_.Bounds(*result_);
    stride_ = result_->Stride();
  }
  bool is_poison() const { return !result_; }

  bool Bounds(std::optional<Int> truth) const {
    return !result_ || (truth && Interval{*truth, *truth}.Within(bounds_) &&
                        (stride_ == 0 || (*truth - result_->constant) % stride_ == 0));
  }
  // Whether what the operation has learned also allows this result for these very operands.
  bool Relates(Int a, Int b, std::optional<Int> truth) const {
    Knowledge knowledge = knowledge_;
    const auto equate = [&](const Form& form, Int value) {
      return knowledge.Assume(form.Plus(-value)) && knowledge.Assume(form.Negated().Plus(value));
    };
    return Bounds(truth) && (!result_ || (equate(x, a) && equate(y, b) && equate(*result_, *truth)));
  }

 private:
  World world_{.budget = INT32_MAX};
  Knowledge knowledge_{world_};
  std::optional<Form> result_;
  Interval bounds_{};
  Int stride_ = 0;

 public:
  const Form x, y;
};

// An operand is `factor * symbol + constant`, wrapped to its type.
struct Shape {
  Interval range;
  int factor = 1, constant = 0;

  Value Of(const Form& symbol, NumberType type) const {
    return {*Form::Combine(factor, symbol, 1, constant), type, factor == 1 && constant == 0};
  }
  Int At(Int symbol, NumberType type) const { return concrete::Wrap(factor * symbol + constant, type); }
};

class EightBits : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  testing::AssertionResult Covers(const Shape& left, const Shape& right, bool relates) const {
    Claim claim(left.range, right.range);
    claim.Make(claim.math().Apply(op, type, left.Of(claim.x, type), right.Of(claim.y, type)));
    for (Int a = left.range.low; a <= left.range.high && !claim.is_poison(); ++a) {
      for (Int b = right.range.low; b <= right.range.high; ++b) {
        const auto truth = concrete::Apply(op, type, left.At(a, type), right.At(b, type));
        if (relates ? claim.Relates(a, b, truth) : claim.Bounds(truth)) continue;
        return testing::AssertionFailure()
               << fmt::format("{} of {}..{} with {} of {}..{}", left.At(a, type), left.range.low,
                              left.range.high, right.At(b, type), right.range.low, right.range.high);
      }
    }
    return testing::AssertionSuccess();
  }

  const Op op = static_cast<Op>(std::get<0>(GetParam()));
  const NumberType type{8, std::get<1>(GetParam())};
  const Interval all = concrete::Limits(type);
};

TEST_P(EightBits, ConstantsGiveTheirResult) {
  World world{.budget = INT32_MAX};
  Knowledge knowledge(world);
  Arithmetic math(world, knowledge);
  for (Int a = all.low; a <= all.high; ++a) {
    for (Int b = all.low; b <= all.high; ++b) {
      const auto result = math.UnlessPoisoned(math.Apply(op, type, {a, type}, {b, type}));
      const auto truth = concrete::Apply(op, type, a, b);
      ASSERT_TRUE(truth ? result == Form(*truth) : !result) << fmt::format("{} with {}", a, b);
    }
  }
}

TEST_P(EightBits, EachConstantWithRanges) {
  for (Int constant = all.low; constant <= all.high; ++constant) {
    for (const Interval range : {all, Interval{1, 11}, Interval{all.low + 60, all.low + 70}}) {
      ASSERT_TRUE(Covers({range}, {{constant, constant}}, false));
      ASSERT_TRUE(Covers({{constant, constant}}, {range}, false));
    }
  }
}

TEST_P(EightBits, RangesWithRanges) {
  std::vector<Shape> shapes = {{all}, {{0, 127}}, {{0, 7}}, {{1, 11}}, {{16, 40}}, {{all.low, all.low + 9}}};
  if (type.is_signed) shapes.insert(shapes.end(), {{{-9, 9}}, {{-11, -1}}, {{-11, -2}}});
  for (const Shape& left : shapes) {
    for (const Shape& right : shapes) ASSERT_TRUE(Covers(left, right, false));
  }
}

TEST_P(EightBits, ResultsStayRelatedToTheirOperands) {
  const Shape shapes[] = {{{0, 5}},
                          {{6, 9}},
                          {{all.high - 2, all.high}},
                          {{all.low, all.low + 2}},
                          {{0, 4}, 1, -2},
                          {{0, 3}, 1, 126},
                          {{0, 3}, 16, 0},
                          {{0, 3}, 4, 3},
                          {{0, 3}, 100, 7},
                          {{0, 2}, -3, -1},
                          {{1, 3}, 1, 512},
                          {{3, 3}},
                          {{4, 4}},
                          {{7, 7}},
                          {{0, 0}, 1, -4}};
  for (const Shape& left : shapes) {
    for (const Shape& right : shapes) ASSERT_TRUE(Covers(left, right, true));
  }
}

INSTANTIATE_TEST_SUITE_P(Operations, EightBits,
                         testing::Combine(testing::Range(static_cast<int>(Op::kAdd),
                                                         static_cast<int>(Op::kMax) + 1),
                                          testing::Bool()));

TEST(Conversions, WrapOrSaturate) {
  for (const NumberType from : {kChar, kUchar, kShort, kUshort}) {
    for (const NumberType to : {kChar, kUchar, kShort, kUshort}) {
      const Interval limits = concrete::Limits(to);
      for (int start = -300; start < 300; start += 3) {
        const Shape shape{{0, 4}, start % 2 ? 1 : 24, start};
        Claim wrapped(shape.range, {});
        wrapped.Make(wrapped.math().Convert(shape.Of(wrapped.x, from), to));
        Claim saturated(shape.range, {});
        saturated.Make(saturated.math().Saturate(shape.Of(saturated.x, from), to));
        ASSERT_FALSE(wrapped.is_poison() || saturated.is_poison());
        for (Int a = 0; a <= 4; ++a) {
          ASSERT_TRUE(wrapped.Relates(a, 0, concrete::Wrap(shape.At(a, from), to))) << start;
          ASSERT_TRUE(saturated.Relates(a, 0, std::clamp(shape.At(a, from), limits.low, limits.high)))
              << start;
        }
      }
    }
  }
}

TEST(Conversions, Narrow24PoisonsWhatIsWider) {
  for (const Int high : {(1 << 23) - 1, 1 << 23}) {
    Claim claim({0, high}, {});
    EXPECT_EQ(claim.math().Narrow24({claim.x, kInt}).poisoned, high == 1 << 23);
  }
}

}  // namespace
}  // namespace clsan
