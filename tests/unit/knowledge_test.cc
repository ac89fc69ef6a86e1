// Forms, and what is known of them.
#include "prover/knowledge.h"

#include <gtest/gtest.h>

#include "tests/properties/generator.h"

namespace clsan {
namespace {

Form Linear(Int a, const Form& x, Int b, const Form& y, Int constant = 0) {
  return Form::Combine(a, x, b, y).value().Plus(constant);
}

Int ValueAt(const Form& form, const std::vector<Int>& point) {
  Int value = form.constant;
  for (const auto& [symbol, factor] : form.terms()) value += factor * point[symbol];
  return value;
}

bool operator==(const Interval& a, const Interval& b) { return a.Within(b) && b.Within(a); }

TEST(Forms, CombineCancelsAndSorts) {
  const Form sum = Linear(2, Form::Of(5, 3, 1), 1, Form::Of(2));
  EXPECT_TRUE(sum == Linear(1, Form::Of(2), 6, Form::Of(5), 2));
  EXPECT_TRUE(Linear(1, sum, 1, sum.Negated()) == 0);
}

TEST(Forms, CombineRefusesWhatItCannotHold) {
  EXPECT_FALSE(Form::Combine(Int{1} << 56, Form::Of(0), 0, 0));
  EXPECT_FALSE(Form::Combine(Int{1} << 64, Int{1} << 64, 0, 0));
  Form six;
  for (Symbol symbol = 0; symbol < 6; ++symbol) six = Linear(1, six, 1, Form::Of(symbol));
  EXPECT_FALSE(Form::Combine(1, six, 1, Form::Of(6)));
}

TEST(Forms, SplitAddsUpAgain) {
  const Form form = Linear(12, Form::Of(0), -10, Form::Of(1), -7);
  EXPECT_TRUE(form.Stride() == 2);
  for (Int divisor = 1; divisor < 14; ++divisor) {
    const auto [whole, rest] = form.SplitBy(divisor);
    EXPECT_TRUE(Linear(divisor, whole, 1, rest) == form);
    EXPECT_TRUE(rest.constant >= 0 && rest.constant < divisor);
  }
}

class Knowing : public testing::Test {
 protected:
  World world{.budget = INT32_MAX};
  Knowledge knowledge{world};
  const Form x = world.Fresh({0, 100}), y = world.Fresh({0, 100}), z = world.Fresh({0, 100});
};

TEST_F(Knowing, FactsChain) {
  ASSERT_TRUE(knowledge.Assume(Linear(1, x, -1, y, 1)) && knowledge.Assume(Linear(1, y, -1, z, 1)));
  EXPECT_TRUE(knowledge.ProvesAtMost(Linear(1, x, -1, z), -2));
  EXPECT_FALSE(knowledge.ProvesAtMost(Linear(1, x, -1, z), -3));
  EXPECT_TRUE(knowledge.Bounds(x) == (Interval{0, 98}));
  EXPECT_FALSE(knowledge.Assume(Linear(1, z, -1, x)));
}

TEST_F(Knowing, MeetKeepsWhatBothKnow) {
  knowledge.Assume(Linear(1, x, -1, y));
  Knowledge other = knowledge;
  knowledge.Assume(Linear(1, x, -1, z));
  knowledge.Assume(z.Plus(-10));
  knowledge.Remember(Op::kXor, x, y, z);
  other.Assume(z.Plus(-20));
  knowledge.Meet(other);
  EXPECT_TRUE(knowledge.ProvesAtMost(Linear(1, x, -1, y), 0));
  EXPECT_FALSE(knowledge.ProvesAtMost(Linear(1, x, -1, z), 0));
  EXPECT_TRUE(knowledge.Bounds(z) == (Interval{0, 20}));
  EXPECT_EQ(knowledge.Recall(Op::kXor, x, y), nullptr);
}

TEST_F(Knowing, NoHullOverflows) {
  const Form wide = world.Fresh({0, Int{1} << 120});
  EXPECT_TRUE(knowledge.Hull(Linear(Int{1} << 55, wide, 0, 0)) == (Interval{0, Int{1} << 119}));
}

// The circle is too long for Assume to see that it cannot be.
TEST_F(Knowing, BoundsDoNotCrossWhereFactsContradict) {
  const Form circle[] = {x, y, z, world.Fresh({0, 100}), x};
  for (size_t i = 0; i < 4; ++i) ASSERT_TRUE(knowledge.Assume(Linear(1, circle[i], -1, circle[i + 1], 1)));
  const Interval bounds = knowledge.Bounds(Linear(1, x, -1, z));
  EXPECT_TRUE(bounds.low <= bounds.high);
}

TEST_F(Knowing, NoSymbolIsEmpty) { EXPECT_THROW(world.Fresh({1, 0}), BrokenInvariant); }

// With more facts and symbols than are kept, so that some are forgotten on the way.
TEST(RandomFacts, NeverExcludeAPointWhereTheyHold) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Generator random(seed);
    World world{.budget = INT32_MAX};
    Knowledge knowledge(world);
    std::vector<Int> point(seed % 4 ? 5 : 100);
    for (Int& value : point) {
      value = random.Between(-50, 50);
      world.Fresh({value - random.Between(0, 30), value + random.Between(1, 30)});
    }
    const auto any_form = [&] {
      Form form;
      for (int terms = random.Between(1, 3); terms > 0; --terms) {
        const Form symbol = Form::Of(random.Between(0, static_cast<int>(point.size()) - 1));
        form = Linear(1, form, random.Between(-4, 4), symbol);
      }
      return form;
    };
    for (int step = 0; step < (seed % 4 ? 12 : 200); ++step) {
      const Form fact = any_form();
      ASSERT_TRUE(knowledge.Assume(fact.Plus(-ValueAt(fact, point) - random.Between(0, 3)))) << seed;
      const Form form = any_form();
      const Int value = ValueAt(form, point);
      ASSERT_TRUE((Interval{value, value}.Within(knowledge.Bounds(form)))) << seed;
      ASSERT_FALSE(knowledge.ProvesAtMost(form, value - 1)) << seed;
      ASSERT_TRUE(ValueAt(knowledge.Simplified(form), point) == value) << seed;
    }
  }
}

}  // namespace
}  // namespace clsan
