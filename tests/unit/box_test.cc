#include "layer/state/box.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace clsan {
namespace {

std::set<size_t> BytesOf(const Box& box) {
  std::set<size_t> bytes;
  box.AnyRow([&](size_t row) {
    for (size_t x = 0; x < box.extent[0]; ++x) bytes.insert(row + x);
    return false;
  });
  return bytes;
}

TEST(Box, PitchesOfZeroMeanPacked) {
  const Box box = Box::At({1, 2, 3}, {4, 5, 6}, 0, 0);
  EXPECT_EQ(box.row_pitch, 4);
  EXPECT_EQ(box.slice_pitch, 20);
  EXPECT_EQ(box.offset, 1 + 8 + 60);
  EXPECT_EQ(box.end(), box.offset + 120);
}

TEST(Box, ItsEndLeavesOutTheLastPadding) { EXPECT_EQ(Box::At({}, {4, 2, 2}, 16, 64).end(), 64 + 16 + 4); }

TEST(Box, SizesSaturateInsteadOfWrapping) {
  EXPECT_EQ(Box::Line(SIZE_MAX - 1, 4).end(), SIZE_MAX);
  EXPECT_EQ(Box::At({0, size_t{1} << 40, 0}, {1, 1, 1}, size_t{1} << 40, 0).offset, SIZE_MAX);
}

TEST(Box, OverlapsExactlyWhereBytesAreShared) {
  std::mt19937 random(1);
  const auto any_box = [&] {
    const Triple extent{random() % 5, 1 + random() % 4, 1 + random() % 3};
    const size_t row_pitch = extent[0] + 1 + random() % 6;
    return Box::At({random() % 40, 0, 0}, extent, row_pitch, row_pitch * extent[1] + random() % 9);
  };
  int overlapping = 0;
  for (int round = 0; round < 5000; ++round) {
    const Box first = any_box(), second = any_box();
    const std::set<size_t> bytes = BytesOf(first);
    const bool shares =
        std::ranges::any_of(BytesOf(second), [&](size_t byte) { return bytes.contains(byte); });
    ASSERT_EQ(first.Overlaps(second), shares) << round;
    overlapping += shares;
  }
  EXPECT_GT(overlapping, 1000);
  EXPECT_LT(overlapping, 4000);
}

}  // namespace
}  // namespace clsan
