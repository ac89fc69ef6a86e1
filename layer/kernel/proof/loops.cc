// A loop is either followed pass by pass, or proved by induction: guess how each variable changes,
// run one pass that stands for all, and confirm the guess at its end.
#include <algorithm>

#include "layer/kernel/proof/interpreter.h"

namespace clsan {

// Returns whether the loop ended. If not, `path` is at the head of the next pass.
bool Interpreter::Unroll(size_t begin, size_t end, Path& path, int passes) {
  for (int pass = 0; pass < passes && path; ++pass) Execute(begin, end, path);
  return !path;
}

std::vector<Interpreter::Trend> Interpreter::GuessTrends(const LoopSummary& loop, State& entry,
                                                         State& after_one_pass) {
  std::vector<Trend> trends;
  for (const uint32_t variable : loop.modified) {
    if (entry.variables[variable] < 0) continue;
    const Value first = values_[entry.variables[variable]];
    Trend& trend = trends.emplace_back(variable, first.type, MathIn(entry).Exact(first));
    const ValueId next = after_one_pass.variables[variable];
    const auto change = next < 0
                            ? std::nullopt
                            : Form::Combine(1, MathIn(after_one_pass).Exact(values_[next]), -1, trend.start);
    if (first.poisoned || (next >= 0 && values_[next].poisoned)) {
      trend.kind = Trend::kPoisoned;
    } else if (!change) {
      trend.kind = Trend::kAny;
    } else if (change->is_constant()) {
      trend.step = change->constant;
    } else {
      const Interval bounds = after_one_pass.knowledge.Bounds(*change);
      trend.kind = bounds.low >= 0 || bounds.high <= 0 ? Trend::kOneSided : Trend::kAny;
      trend.step = Gcd(change->Stride(), change->constant) * (bounds.low >= 0 ? 1 : -1);
    }
  }
  return trends;
}

// Returns the number of passes made so far.
Form Interpreter::AssumeTrends(std::vector<Trend>& trends, State& head, Int most_passes) {
  const Form passes = world_.Fresh({0, most_passes});
  for (Trend& trend : trends) {
    const Interval range = RangeOf(trend.type);
    const auto moved =
        trend.kind > Trend::kOneSided
            ? std::nullopt
            : Form::Combine(1, trend.start, trend.step,
                            trend.kind == Trend::kSteady ? passes : world_.Fresh({0, UINT64_MAX}));
    if (!moved) trend.kind = std::max(trend.kind, Trend::kAny);
    trend.head = moved ? *moved : world_.Fresh(range);
    const Interval limits = trend.limits.value_or(range);
    head.knowledge.Assume(trend.head.Plus(-limits.high));
    head.knowledge.Assume(trend.head.Negated().Plus(limits.low));
    head.variables[trend.variable] = Store({trend.head, trend.type, true, trend.kind == Trend::kPoisoned});
  }
  return passes;
}

// Weakens the trend if the pass did not keep to it.
bool Interpreter::Confirm(Trend& trend, State& next) {
  if (trend.kind == Trend::kPoisoned) return true;
  const ValueId id = next.variables[trend.variable];
  const bool poisoned = id >= 0 && values_[id].poisoned;
  if (trend.kind == Trend::kAny) {
    if (poisoned) trend.kind = Trend::kPoisoned;
    return !poisoned;
  }
  // Poison may only be the fruit of another variable's wrong trend, so it is not final yet.
  const auto value = id < 0 || poisoned ? std::nullopt : std::optional(MathIn(next).Exact(values_[id]));
  if (value && trend.kind == Trend::kSteady && *value == trend.head.Plus(trend.step)) return true;
  const auto change = value ? Form::Combine(1, *value, -1, trend.start) : std::nullopt;
  if (!change) {
    trend.kind = Trend::kAny;
    return false;
  }
  const bool rises = trend.step >= 0 && next.knowledge.ProvesAtMost(change->Negated(), 0);
  const bool falls = !rises && trend.step <= 0 && next.knowledge.ProvesAtMost(*change, 0);
  const Int step = Gcd(Gcd(change->Stride(), change->constant), trend.step) * (rises ? 1 : -1);
  if (trend.kind == Trend::kOneSided && (rises || falls) && step == trend.step) return true;
  trend.kind = rises || falls ? Trend::kOneSided : Trend::kAny;
  trend.step = step;
  return false;
}

// At the head of a pass, a variable has its first value or that at the end of a pass.
void Interpreter::Limit(Trend& trend, const State& entry, State& next) {
  const ValueId id = next.variables[trend.variable];
  if (trend.kind == Trend::kPoisoned || id < 0) return;
  const Interval first = entry.knowledge.Bounds(trend.start);
  const Interval later = next.knowledge.Bounds(MathIn(next).Exact(values_[id]));
  const Interval range = RangeOf(trend.type);
  trend.limits = {std::max(std::min(first.low, later.low), range.low),
                  std::min(std::max(first.high, later.high), range.high)};
}

void Interpreter::Loop(size_t index, Path& path) {
  constexpr int kMaxScalingPasses = 65;
  constexpr int kSampledPasses = 8;
  const SummaryProgram& summary = *kernel_.summary;
  const LoopSummary& loop = summary.loops[summary.code[index].value];
  const size_t begin = index + 1;
  if (only_item_ && Unroll(begin, loop.end, path, kSampledPasses)) return;
  if (!path) return;
  State entry = std::move(*path);
  const double weight = entry.weight;
  const Results before = results_;
  path = entry;
  if (Unroll(begin, loop.end, path, 1) || !path) return;
  State after_one_pass = *path;
  if (loop.scales && Unroll(begin, loop.end, path, kMaxScalingPasses)) return;

  std::vector<Trend> trends = GuessTrends(loop, entry, after_one_pass);
  // A pass that stands for many is sure of nothing.
  entry.weight /= 2;
  bool narrowed = false;
  for (Int most_passes = UINT64_MAX;;) {
    results_ = before;
    path = entry;
    const Form passes = AssumeTrends(trends, *path, most_passes);
    Execute(begin, loop.end, path);
    if (!path) break;
    bool confirmed = true;
    for (Trend& trend : trends) confirmed &= Confirm(trend, *path);
    if (!confirmed) {
      most_passes = UINT64_MAX;
      for (Trend& trend : trends) trend.limits.reset();
      continue;
    }
    // The loop's tests bound its variables only now, which may prove what just failed, or what follows it.
    if (narrowed || (results_.unproved.size() == before.unproved.size() && !loop.is_read_later)) break;
    narrowed = true;
    for (Trend& trend : trends) Limit(trend, entry, *path);
    most_passes = path->knowledge.Bounds(passes).high + 1;
  }
  // Where the loop has one way out, every execution that ends takes it.
  const auto changed = [&](const auto& waiting) {
    const auto earlier = before.waiting.find(waiting.first);
    return earlier == before.waiting.end() || earlier->second.weight != waiting.second.weight;
  };
  if (const auto exit = std::ranges::find_if(results_.waiting, changed);
      only_item_ && std::ranges::count_if(results_.waiting, changed) == 1) {
    const auto earlier = before.waiting.find(exit->first);
    exit->second.weight = weight + (earlier == before.waiting.end() ? 0 : earlier->second.weight);
  }
  path.reset();
}

}  // namespace clsan
