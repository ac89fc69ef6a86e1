#include "prover/reals.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/concrete.h"
#include "tests/unit/sketch.h"

namespace clsan {
namespace {

constexpr float kSampleReals[] = {0,       -0.0F,    1e-42F,    -1e-42F, 1e-9F,    1.0F / 3,  -0.99F,
                                  1,       -1,       2.5F,      255.99F, 256,      -128.5F,   1e7F,
                                  0x1p31F, -0x1p31F, 0x1.fp35F, 1e30F,   INFINITY, -INFINITY, NAN};

class RealNumbers : public testing::Test {
 protected:
  bool Admits(const Value& value, std::optional<Int> truth) const {
    return value.poisoned || (truth && Interval{*truth, *truth}.Within(knowledge.Bounds(value.form)));
  }
  bool ConvertsAs(const Value& value, float truth) {
    return std::ranges::all_of(std::array{kChar, kUchar, kInt, kUint, kLong}, [&](NumberType type) {
      const Value saturated = reals.Saturate(value, type);
      return Admits(reals.Convert(value, type), concrete::Truncate(truth, type)) && !saturated.poisoned &&
             Admits(saturated, concrete::Saturate(truth, type));
    });
  }

  World world{.budget = INT32_MAX};
  Knowledge knowledge{world};
  Reals reals{world, knowledge};
};

TEST_F(RealNumbers, ConvertAndRoundEitherWay) {
  for (const float real : kSampleReals) {
    const Value value = reals.Constant(real, kFloat);
    EXPECT_TRUE(ConvertsAs(value, real)) << real;
    EXPECT_TRUE(ConvertsAs(reals.Round(value), std::floor(real))) << real;
    EXPECT_TRUE(ConvertsAs(reals.Round(value), std::ceil(real))) << real;
  }
  EXPECT_TRUE(ConvertsAs(reals.Convert({(1 << 24) + 3, kInt}, kFloat), (1 << 24) + 4));
}

TEST_F(RealNumbers, AllowForLooseRoundingAndFlushedDenormals) {
  const auto flushed = [](float real) { return std::fpclassify(real) == FP_SUBNORMAL ? 0 : real; };
  for (const Op op : {Op::kAdd, Op::kSubtract, Op::kMultiply, Op::kDivide, Op::kMin, Op::kMax}) {
    const float error = op < Op::kMin ? 0x1p-20F : 0;
    for (const float a : kSampleReals) {
      for (const float b : kSampleReals) {
        const Value result = reals.Apply(op, kFloat, reals.Constant(a, kFloat), reals.Constant(b, kFloat));
        const float truth = concrete::Apply(op, a, b);
        for (const float possible :
             {truth * (1 - error), truth * (1 + error), concrete::Apply(op, flushed(a), flushed(b))})
          ASSERT_TRUE(ConvertsAs(result, possible)) << static_cast<int>(op) << ' ' << a << ' ' << b;
      }
    }
  }
}

}  // namespace
}  // namespace clsan
