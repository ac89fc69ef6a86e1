// Generated kernels must get the same verdicts from checks=all as from Oclgrind.
#include <regex>

#include "tests/properties/generator.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

constexpr int kKernels = 30;

// The seed also decides which kind of fault the kernel may have, since one kind hides another.
std::string Source(int seed) {
  Generator random(seed);
  const auto fill = [&](char letter) -> std::string {
    if (letter == 'l') return random.Word({"i", "i", "i", "(i + 1) % 8", "7 - i", "i / 2", "i ^ 4"});
    if (letter == 'g') return random.Word({"id", "id", "id", "id", "id ^ 1", "id ^ 8"});
    if (letter == 'b') return random.OneIn(4) ? "" : "SYNC;";
    return random.Word({"i < 8", "id < 8", "i < 5", "g[id] == 0", "n > 2", "i < n", "id / 8 == 1"});
  };
  std::string body;
  if (seed % 3 == 0) {
    body = "l[i] = id; SYNC;\n";
    for (int step = 0; step < 3; ++step) {
      body += Generator::Expand(random.Word({"x += l[$l]; $b\n", "l[$l] = x + id; $b\n", "x += g[$g]; $b\n",
                                             "g[$g] = x + id; $b\n", "atomic_add(&l[$l], 1); $b\n"}),
                                fill);
    }
  } else if (seed % 3 == 1) {
    body =
        Generator::Expand(random.Word({"if ($c) { SYNC; }\n", "if (!($c)) return;\nSYNC;\n",
                                       "for (int j = 0; j < 2; ++j) { if (j == 1 && !($c)) break; SYNC; }\n",
                                       "for (int j = ($c); j < 2; ++j) SYNC;\n"}),
                          fill);
  } else {
    body = Generator::Expand("if ($c) l[i] = 1;\nSYNC;\nif ($c) x = l[$l];\n", fill);
  }
  return fmt::format(
      "#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\nkernel void seed{}(global int* g, "
      "global int* out, int n) {{\n"
      "local int l[8]; int i = get_local_id(0), id = get_global_id(0), x = 1;\n{}out[id] = x;\n}}",
      seed, body);
}

SCENARIO(GeneratedRaces) {
  for (int seed = 0; seed < SeedCount(kKernels); ++seed)
    session.Run(Source(seed), {16}, {8}, session.Buffer(64), session.Buffer(64), 8);
}

using Oclgrind = ProcessTest;

TEST_F(Oclgrind, AgreesOnRacesDivergenceAndUninitializedReads) {
  const Outcome ours = Run("GeneratedRaces", "checks=all");
  const Outcome theirs = Shell(
      "oclgrind --data-races --uniform-writes --uninitialized --max-errors 1000000 $SELF --scenario "
      "GeneratedRaces");
  ASSERT_EQ(ours.status, 0) << ours.output;
  ASSERT_EQ(theirs.status, 0) << theirs.output;
  std::map<std::string, std::set<std::string>> our_verdicts;
  std::map<std::string, std::set<std::string>> their_verdicts;
  for (const auto& finding : ours.findings) {
    const std::string rule = finding["rule"];
    our_verdicts[finding["kernel"]].insert(rule.starts_with("data-race")     ? "data race"
                                           : rule == kBarrierDivergence.name ? "divergence"
                                                                             : "Uninitialized");
  }
  const std::regex report(R"((data race|divergence|Uninitialized)[^\n]*\n\s*Kernel:\s+(\w+))");
  for (std::sregex_iterator match(theirs.output.begin(), theirs.output.end(), report);
       match != std::sregex_iterator(); ++match) {
    their_verdicts[match->str(2)].insert(match->str(1));
  }
  EXPECT_GT(their_verdicts.size(), SeedCount(kKernels) / 5);
  EXPECT_LT(their_verdicts.size(), SeedCount(kKernels));
  for (int seed = 0; seed < SeedCount(kKernels); ++seed) {
    const std::string name = fmt::format("seed{}", seed);
    EXPECT_EQ(our_verdicts[name], their_verdicts[name]) << Source(seed);
  }
}

}  // namespace
}  // namespace clsan
