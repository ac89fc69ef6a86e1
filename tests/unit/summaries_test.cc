// Summaries that are written by hand, each with what must be proved of it and what must not.
#include <gtest/gtest.h>

#include "prover/validation.h"
#include "tests/unit/sketch.h"

namespace clsan {
namespace {

using enum Op;
using enum WorkItemQuery;

class Proofs : public testing::Test, public Sketch {
 protected:
  uint32_t Access(int64_t object, Temp offset,
                  const Site& site = {.writes = true, .size = 4, .alignment = 4}) {
    return Check({.op = kCheckAccess, .a = Constant(object, kLong), .b = offset, .c = Constant(4, kLong)},
                 site);
  }
  int64_t Buffer(uint64_t size) { return AddArgument(ParameterKind::kGlobal, {.extent = {.size = size}}); }
};

TEST_F(Proofs, GuardsBoundIds) {
  const Temp id = Query(kGlobalId);
  ExpectRange(id, 0, 63);
  const Label end = NewLabel();
  Jump(end, kJumpIfLess, id, Constant(3));
  Jump(end, kJumpIfEqual, id, Constant(63));
  ExpectRange(id, 3, 62);
  Place(end);
  ExpectRange(id, 0, 63);
  Verify();
}

TEST_F(Proofs, TheDriverChoosesGroupsUpToALimit) {
  facts.max_group = 16;
  ExpectRange(Query(kLocalId), 0, 15);
  Verify();
}

TEST_F(Proofs, ARequiredGroupMayExceedTheLimit) {
  facts.max_group = 16;
  kernel.required_group = {32, 1, 1};
  ExpectRange(Query(kLocalId), 0, 31);
  Verify();
}

TEST_F(Proofs, TheLimitMayBeUnknown) {
  facts.max_group = 0;
  ExpectRange(Query(kLocalId), 0, 63);
  Verify();
}

TEST_F(Proofs, AccessesAreInsideAlignedAndPermitted) {
  const Temp offset = With(kMultiply, Query(kGlobalId), 4);
  Access(Buffer(256), offset);
  unsafe = {Access(Buffer(255), offset),
            Access(Buffer(512), With(kSubtract, offset, 4)),
            Access(Buffer(512), With(kAdd, offset, 2)),
            Access(Buffer(256 | kExtentReadOnly), offset),
            Access(kNullObject, offset),
            Access(kLostObject, offset)};
  Verify();
}

TEST_F(Proofs, OnlyImagesPassForImages) {
  const int64_t image = AddArgument(ParameterKind::kImage, {.pixel_class = kPixelFloat});
  Check({.op = kCheckImage, .a = Constant(image)}, {.pixel_class = kPixelFloat});
  unsafe = {Check({.op = kCheckImage, .a = Constant(image)}, {.pixel_class = kPixelSigned}),
            Check({.op = kCheckImage, .a = Constant(kNullObject)}, {.pixel_class = kPixelFloat})};
  Verify();
}

TEST_F(Proofs, SaturationBoundsAnyNumber) {
  ExpectRange(Emit({kSaturate, kUchar, Unknown(kFloat)}), 0, 255);
  ExpectRange(Emit({kSaturate, kChar, Unknown(kUlong)}), 0, 127);
  ExpectRange(Emit({kSaturate, kUchar, With(kSubtract, Query(kGlobalId), 10)}), 0, 53);
  ExpectRange(Emit({kSaturate, kUchar, Apply(kSubtract, Convert(Query(kGlobalId), kFloat), Real(9.5))}), 0,
              53);
  Verify();
}

TEST_F(Proofs, ARealMustFitItsInteger) {
  const Temp id = Convert(Query(kGlobalId), kFloat);
  ExpectRange(Convert(Apply(kMultiply, id, Real(4.05)), kUchar), 0, 255);
  ExpectPoison(Convert(Apply(kMultiply, id, Real(4.07)), kUchar));
  ExpectPoison(Convert(Unknown(kFloat), kUchar));
  Verify();
}

TEST_F(Proofs, UndefinedDivisionsArePoison) {
  ExpectRange(Apply(kDivide, Constant(64), With(kAdd, Query(kGlobalId), 1)), 1, 64);
  ExpectPoison(Apply(kDivide, Constant(64), Query(kGlobalId)));
  ExpectPoison(With(kDivide, Unknown(), -1));
  ExpectPoison(With(kRemainder, Unknown(), -1));
  Verify();
}

TEST_F(Proofs, NoOperationCuresPoison) {
  ExpectRange(With(kAnd, Unknown(), 7), 0, 7);
  const Temp poison = Poison();
  for (const Op op : {kAnd, kRemainder, kShiftRight, kMin, kMax, kMultiply}) {
    ExpectPoison(With(op, poison, 7));
    ExpectPoison(Apply(op, Constant(0), poison));
  }
  ExpectPoison(Convert(poison, kUchar));
  ExpectPoison(Emit({kSaturate, kUchar, poison}));
  ExpectPoison(Emit({kSaturate, kUchar, Emit({kRound, kFloat, Convert(poison, kFloat)})}));
  Verify();
}

TEST_F(Proofs, NoCheckPassesPoison) {
  const int64_t buffer = Buffer(1024);
  const int64_t image = AddArgument(ParameterKind::kImage, {.image_size = {1024, 1, 1}});
  CheckIndex(Unknown(kUchar), 1024);
  const Temp poison = Convert(Poison(), kUchar);
  unsafe = {CheckIndex(poison, 1024),
            Check({.op = kCheckIndex, .a = Constant(0), .b = poison}),
            Check({.op = kCheckDivisor, .a = poison}),
            Access(buffer, poison, {}),
            Check({.op = kCheckAccess, .a = poison, .b = Constant(0), .c = Constant(1)}),
            Check({.op = kCheckAccess, .a = Constant(buffer), .b = Constant(0), .c = poison}),
            Check({kCheckCoordinate, {}, Constant(image), poison, Constant(kSamplerUnbounded)})};
  Verify();
}

TEST_F(Proofs, PoisonOutlivesTestsJoinsAndLoops) {
  const Variable joined = Declare(Constant(0));
  Maybe([&] { Set(joined, Poison()); });
  const Label end = NewLabel();
  Jump(end, kJumpIfNotEqual, Get(joined), Constant(0));
  ExpectPoison(Get(joined));
  Place(end);

  const Variable first = Declare(Constant(0));
  const Variable second = Declare(Constant(0));
  Count(Unknown(), [&](Variable i) {
    ExpectRange(Get(i), 0, INT32_MAX - 1);
    ExpectPoison(Get(second));
    Set(second, Get(first));
    Set(first, Poison());
  });
  Verify();
}

TEST_F(Proofs, PoisonDoesNotHideInAnUnsetVariable) {
  ExpectRange(Constant(1), 1, 1);
  Variable variable{};
  Maybe([&] { variable = Declare(Poison()); });
  ExpectPoison(Get(variable));
  Verify();
}

TEST_F(Proofs, CountersAndTheirCompany) {
  const Variable down = Declare(Constant(500));
  const Variable sometimes = Declare(Constant(0));
  Count(Constant(100), [&](Variable i) {
    ExpectRange(Get(i), 0, 99);
    ExpectRange(Get(down), 203, 500);
    ExpectRange(Get(sometimes), 0, 198);
    Add(down, -3);
    Maybe([&] { Add(sometimes, 2); });
  });
  ExpectRange(Get(down), 200, 200);
  Verify();
}

TEST_F(Proofs, NestedLoops) {
  Count(Constant(10), [&](Variable i) {
    Count(Get(i), [&](Variable j) { ExpectRange(Apply(kSubtract, Get(i), Get(j)), 1, 9); });
  });
  Verify();
}

TEST_F(Proofs, AScalingLoopIsFollowedPassByPass) {
  const Variable step = Declare(Constant(64));
  const Variable sum = Declare(Constant(0));
  Loop([&](Label end) {
    Jump(end, kJumpIfEqual, Get(step), Constant(0));
    Set(sum, Apply(kAdd, Get(sum), Get(step)));
    Set(step, With(kDivide, Get(step), 2));
  });
  summary.loops[0].scales = true;
  ExpectRange(Get(sum), 127, 127);
  Verify();
}

TEST_F(Proofs, ACounterMayWrap) {
  const Variable i = Declare(Constant(250, kUchar));
  Loop([&](Label end) {
    Jump(end, kJumpMaybe);
    ExpectRange(Get(i), 0, 255);
    Add(i, 1);
  });
  Verify();
}

TEST_F(Proofs, ATrendMayBreakLate) {
  const Variable late = Declare(Constant(0));
  Count(Constant(1000), [&](Variable i) {
    ExpectRange(Get(i), 0, 999);
    unsafe.push_back(CheckIndex(Get(late), 7));
    const Label skip = NewLabel();
    Jump(skip, kJumpIfNotEqual, Get(i), Constant(998));
    Set(late, Constant(7));
    Place(skip);
  });
  Verify();
}

TEST_F(Proofs, CompanyMayPartLate) {
  const Variable leader = Declare(Constant(0));
  const Variable loyal = Declare(Constant(0));
  const Variable parting = Declare(Constant(0));
  Count(Constant(100), [&](Variable i) {
    CheckIndex(Apply(kSubtract, Get(leader), Get(loyal)), 1);
    unsafe.push_back(CheckIndex(Apply(kSubtract, Get(leader), Get(parting)), 1));
    const Temp step = Apply(kSubtract, Constant(1), With(kDivide, Get(i), 50));
    Maybe([&] {
      Add(leader, 1);
      Add(loyal, 1);
      Set(parting, Apply(kAdd, Get(parting), step));
    });
  });
  Verify();
}

TEST_F(Proofs, AVariableThatALoopDoesNotListIsNotTrusted) {
  ExpectRange(Constant(1), 1, 1);
  const Variable unlisted = Declare(Constant(0));
  Count(Constant(10), [&](Variable) {
    unsafe.push_back(CheckIndex(Get(unlisted), 9));
    Add(unlisted, 1);
  });
  std::erase(summary.loops[0].modified, unlisted.number);
  Verify();
}

// A twin leaves a loop early only after a fault.
TEST(CutLoops, ForgetTheirTest) {
  for (const bool may_fault : {false, true}) {
    Sketch sketch;
    const Sketch::Temp x = sketch.Unknown(kUint);
    const uint32_t first = sketch.CheckIndex(sketch.Query(kGlobalId), may_fault ? 63 : 64);
    sketch.Loop([&](Sketch::Label end) {
      sketch.Jump(end, kJumpIfLess, x, sketch.Constant(10, kUint));
      sketch.Jump(end, kJumpIfCut);
    });
    sketch.summary.loops[0].is_read_later = false;
    const uint32_t second = sketch.CheckIndex(x, 10);
    if (may_fault) sketch.unsafe = {first, second};
    sketch.Verify();
  }
}

TEST_F(Proofs, OnlyWhatNoBranchCanSkipIsCertain) {
  const int64_t buffer = Buffer(8);
  facts.range.global = {1, 1, 1};
  Count(Unknown(), [](Variable) {});
  Access(buffer, Constant(0));
  const Label differs = NewLabel();
  const Label end = NewLabel();
  for (int test = 0; test < 100; ++test) Jump(differs, kJumpMaybe);
  Jump(end);
  Place(differs);
  Access(buffer, Constant(4));
  Place(end);
  const auto verdict = Prove();
  const std::vector<CertainAccess>& certain = verdict->Certain(analysis, Kernel());
  ASSERT_EQ(certain.size(), 1U);
  EXPECT_EQ(certain[0].at[0], 0U);
}

TEST_F(Proofs, ABrokenInvariantProvesNothing) {
  Access(Buffer(4), Constant(0));
  Apply(kAdd, Constant(1), Constant(1, kUchar));
  const auto verdict = Prove();
  EXPECT_STREQ(verdict->broken_invariant, "operands have their operation's type");
  EXPECT_EQ(verdict->unproved, kernel.sites);
  EXPECT_EQ(verdict->uses[0].end, UINT64_MAX);
  EXPECT_TRUE(verdict->Certain(analysis, Kernel()).empty());
}

TEST_F(Proofs, TooMuchWorkProvesNothing) {
  unsafe = {CheckIndex(Constant(0), 1)};
  const std::function<void(int)> nest = [&](int depth) {
    if (depth > 0) Count(Constant(5), [&](Variable) { nest(depth - 1); });
  };
  nest(20);
  Verify();
}

TEST(WellFormed, RefusesEachKindOfFlaw) {
  using Flaw = void (*)(Sketch&, Sketch::Label);
  const std::pair<const char*, Flaw> flaws[] = {
      {"a jump that never lands", [](Sketch& s, Sketch::Label label) { s.Jump(label); }},
      {"a jump back",
       [](Sketch& s, Sketch::Label label) {
         s.Place(label);
         s.Jump(label);
       }},
      {"a label twice",
       [](Sketch& s, Sketch::Label label) {
         s.Place(label);
         s.Place(label);
       }},
      {"a jump into a loop",
       [](Sketch& s, Sketch::Label label) {
         s.Jump(label);
         s.Loop([&](auto) { s.Place(label); });
       }},
      {"a loop that ends elsewhere",
       [](Sketch& s, auto) {
         s.Loop([](auto) {});
         ++s.summary.loops[0].end;
       }},
      {"an end without a loop", [](Sketch& s, auto) { s.Emit({kLoopEnd}); }},
      {"a skipped temporary",
       [](Sketch& s, auto) {
         Sketch::Temp x = 0;
         s.Maybe([&] { x = s.Unknown(); });
         s.Declare(x);
       }},
      {"a temporary from a loop",
       [](Sketch& s, auto) {
         Sketch::Temp x = 0;
         s.Loop([&](auto) { x = s.Unknown(); });
         s.Declare(x);
       }},
      {"a later operand", [](Sketch& s, auto) { s.Convert(1000, kInt); }},
      {"an unknown variable", [](Sketch& s, auto) { s.Get({0, kInt}); }},
      {"an unknown parameter", [](Sketch& s, auto) { s.Emit({kArgument}); }},
      {"an odd width", [](Sketch& s, auto) { s.Unknown({24}); }},
      {"a site without a check", [](Sketch& s, auto) { s.kernel.sites.push_back(1); }},
      {"a check without a site", [](Sketch& s, auto) { s.kernel.sites.clear(); }},
  };
  for (const auto& [name, add] : flaws) {
    Sketch sketch;
    sketch.CheckIndex(sketch.Constant(0), 1);
    ASSERT_TRUE(IsWellFormed(sketch.summary, sketch.kernel));
    add(sketch, sketch.NewLabel());
    EXPECT_FALSE(IsWellFormed(sketch.summary, sketch.kernel)) << name;
  }
}

}  // namespace
}  // namespace clsan
