#include "tests/generator/judge.h"

#include <cstring>

#include "tests/generator/kernel.h"
#include "tests/generator/second_opinion.h"

namespace clsan::generator {
namespace {

using Blame = Fault::Blame;

Fault LayerFault(std::string kind, std::string detail = "") {
  return {Blame::kLayer, "", std::move(kind), std::move(detail)};
}

bool Has(std::string_view text, std::string_view part) { return text.contains(part); }

// Empty if there is none.
std::string FirstDifference(const Memory& expected, const Memory& actual) {
  for (const auto& [name, bytes] : actual) {
    if (!expected.contains(name)) return name + " is written";
    const std::string& wanted = expected.at(name);
    if (bytes == wanted) continue;
    const size_t word = (std::ranges::mismatch(bytes, wanted).in1 - bytes.begin()) / sizeof(uint32_t);
    const auto value_in = [&](const std::string& memory) {
      uint32_t value = 0;
      memory.copy(reinterpret_cast<char*>(&value), sizeof value, word * sizeof value);
      return value;
    };
    return fmt::format("word {} of {} is {:#x} for {:#x}", word, name, value_in(bytes), value_in(wanted));
  }
  return expected == actual ? "" : "only the original writes to padding";
}

// docs/limits.md allows these gaps, each for kernels that hold some text.
struct ExpectedGap {
  std::string_view reason, text;
  bool hides_overruns = false;
};
constexpr ExpectedGap kExpectedGaps[] = {
    {"barriers and goto", "goto"},
    {"the check for so many barriers", "SYNC"},
    {"barrier divergence, since with that check the driver's compiler did not finish", "SYNC"},
    {"in groups whose first local size is 1", "barrier", true},
    {"nothing tracks the heap", ""},
    {"uninitialized reads of the private variable", ""},
    {"jumps out of expressions", "({"},
    {"protocol of its own", "atomic_"},
    {"lacks 64-bit atomics", ""},
    {"races on program-scope variables", ""},
    {"uninitialized reads, since its program has program-scope variables", ""},
    {"allows smaller work-groups", "", true},
    {"followed a pointer from memory", "* global", true},
    {"another branch of its _Generic", "_Generic", true},
};

const ExpectedGap* FindExpected(const Trial& trial, std::string_view reason) {
  const auto* found = std::ranges::find_if(kExpectedGaps, [&](const ExpectedGap& gap) {
    return Has(reason, gap.reason) && Has(trial.source, gap.text);
  });
  return found == std::end(kExpectedGaps) ? nullptr : found;
}

// The rules that a planted fault may name, with the option that each needs.
constexpr std::pair<std::string_view, std::string_view> kPlantedRules[] = {
    {"kernel-member-out-of-bounds", ""},
    {"kernel-sampler-mismatch", ""},
    {"kernel-async-copy-not-awaited", ""},
    {"kernel-signed-overflow", "checks=all"},
    {"kernel-mul24-out-of-range", "checks=all"},
    {"kernel-conversion-out-of-range", "checks=all"},
    {"kernel-uninitialized-variable", "checks=all"},
    {"kernel-nan-or-infinity", "nan=1"},
};

std::pair<std::string_view, std::string_view> PlantedRule(const Trial& trial) {
  for (const auto& planted : kPlantedRules) {
    if (Has(trial.source, planted.first)) return planted;
  }
  return {"out-of-bounds", ""};
}

// A launch with a deliberate fault must be reported at the marked line, and nowhere else.
std::optional<Fault> JudgeDeliberate(const Trial& trial, const Launch& launch, std::string_view mark,
                                     std::string_view rule) {
  const std::string_view before = std::string_view(trial.source).substr(0, trial.source.find(mark));
  const int line = 1 + std::ranges::count(before, '\n');
  const std::string what(mark.substr(std::strlen("// ")));
  if (launch.reports.empty()) return LayerFault(what + " fault missed");
  for (const Report& report : launch.reports) {
    if (report.proved_safe) return LayerFault(what + " fault proved safe", report.message);
    if (report.line != line || !Has(report.rule, rule)) {
      return LayerFault(fmt::format("{} fault misreported as {}", what, report.rule),
                        fmt::format("line {}, not {}: {}", report.line, line, report.message));
    }
  }
  return std::nullopt;
}

std::optional<Fault> JudgeTwin(const Trial& trial, const Setup& setup, const Memory& expected,
                               const Outcome& twin) {
  if (!twin.failure.empty()) return LayerFault(twin.failure, twin.detail);
  if (!twin.correct.reports.empty()) {
    const Report& report = twin.correct.reports[0];
    return LayerFault("false " + report.rule, fmt::format("line {}: {}", report.line, report.message));
  }
  if (expected != twin.correct.memory)
    return LayerFault("wrong result", FirstDifference(expected, twin.correct.memory));
  bool may_miss = false;
  for (const std::string& reason : twin.gaps) {
    const ExpectedGap* gap = FindExpected(trial, reason);
    if (!gap) return LayerFault("unchecked: " + reason.substr(0, reason.find(':')), reason);
    may_miss |= gap->hides_overruns;
  }
  if (!Has(trial.source, kPlantedMark) || (may_miss && twin.armed.reports.empty())) return std::nullopt;
  if (auto fault = JudgeDeliberate(trial, twin.canary, kCanaryMark, "out-of-bounds")) return fault;
  const auto [rule, option] = PlantedRule(trial);
  if (!Has(setup.layer_options, option)) return std::nullopt;
  if (auto fault = JudgeDeliberate(trial, twin.armed, kPlantedMark, rule)) return fault;
  if (expected != twin.armed.memory)
    return LayerFault("planted fault changes the result", FirstDifference(expected, twin.armed.memory));
  return std::nullopt;
}

std::optional<Fault> JudgeAgainstOriginal(Runner& runner, const Setup& setup, const Trial& trial,
                                          const Memory& original, const Outcome& twin) {
  auto fault = JudgeTwin(trial, setup, original, twin);
  // A miscompiled original explains nothing about a launch that gave the same result.
  if (!fault || (twin.correct.ran && twin.correct.memory == original)) return fault;
  const auto truth = TrueResult(runner, trial, original, twin.correct.memory);
  if (!truth) fault->detail += "\nno second opinion settles whether the original is right";
  if (!truth || *truth == original) return fault;
  fault = JudgeTwin(trial, setup, *truth, twin);
  if (fault && twin.correct.memory == *truth) return fault;
  return Fault{Blame::kDriver, "", fault ? "original and twin both wrong" : "original wrong, twin right",
               FirstDifference(*truth, original)};
}

}  // namespace

std::vector<std::optional<Fault>> Judge(Runner& runner, const std::vector<Trial>& trials,
                                        const std::vector<std::string>& levels) {
  const std::vector<Outcome> originals = runner.Run({}, trials);
  std::vector<std::optional<Fault>> faults(trials.size());
  for (size_t i = 0; i < trials.size(); ++i) {
    const Outcome& original = originals[i];
    if (original.failure.empty()) continue;
    const bool died = original.failure == "crash" || original.failure == "hang";
    faults[i] = {died ? Blame::kDriver : Blame::kGenerator, "", "original: " + original.failure,
                 original.detail};
  }
  for (const std::string& level : levels) {
    std::vector<size_t> indices;
    std::vector<Trial> open;
    for (size_t i = 0; i < trials.size(); ++i) {
      // A wrong original does not keep the next level from showing a fault of the layer.
      if (!originals[i].failure.empty() || (faults[i] && faults[i]->blame == Blame::kLayer)) continue;
      indices.push_back(i);
      open.push_back(trials[i]);
    }
    const Setup setup{fmt::format("checks={}:{}", level, OptionsFor(trials.at(0).seed))};
    const std::vector<Outcome> twins = runner.Run(setup, open);
    for (size_t i = 0; i < open.size(); ++i) {
      auto fault =
          JudgeAgainstOriginal(runner, setup, open[i], originals[indices[i]].correct.memory, twins[i]);
      if (!fault) continue;
      fault->checks = level;
      faults[indices[i]] = std::move(fault);
    }
  }
  return faults;
}

}  // namespace clsan::generator
