#include <gtest/gtest.h>

#include <random>
#include <set>

#include "layer/programs/proof_budget.h"
#include "layer/state/intervals.h"

namespace clsan {
namespace {

TEST(Intervals, FindWhatASearchOfAllFinds) {
  std::mt19937 random(1);
  const auto any_range = [&] {
    const size_t begin = random() % 4096;
    return std::pair(begin, begin + random() % (size_t{1} << random() % 12));
  };
  std::vector<std::pair<size_t, size_t>> ranges = {{7, SIZE_MAX}};
  while (ranges.size() < 300) ranges.push_back(any_range());
  Intervals<size_t> index;
  for (size_t i = 0; i < ranges.size(); ++i) index.Insert(ranges[i].first, ranges[i].second, i);
  for (int round = 0; round < 300; ++round) {
    const auto [begin, end] = any_range();
    std::set<size_t> found, expected;
    index.Find(begin, end, [&](size_t i) { return !found.insert(i).second; });
    for (size_t i = 0; i < ranges.size(); ++i) {
      if (std::max(begin, ranges[i].first) < std::min(end, ranges[i].second)) expected.insert(i);
    }
    ASSERT_EQ(found, expected) << begin << " to " << end;
  }
}

TEST(ProofBudget, SlowProofsGetATenthOfTheTime) {
  using namespace std::chrono_literals;
  const auto share_of = [](ProofBudget::Clock::duration proof) {
    ProofBudget budget;
    ProofBudget::Clock::time_point now;
    ProofBudget::Clock::duration spent{};
    for (; now.time_since_epoch() < 20s; now += 20us) {
      if (!budget.Allows(now)) continue;
      budget.Spend(proof);
      spent += proof;
      now += proof;
    }
    return spent / 200ms;
  };
  EXPECT_EQ(share_of(38ms), 11);
  EXPECT_EQ(share_of(20us), 50);
}

}  // namespace
}  // namespace clsan
