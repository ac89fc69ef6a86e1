// A loop is either followed pass by pass, or proved by induction: guess how each variable changes,
// run one pass that stands for all, and confirm the guess at its end. Guesses may be anything: only
// AssumeTrends, Confirm and Limit bear on soundness. README.md has the argument.
#include <algorithm>
#include <utility>

#include "prover/interpreter.h"

namespace clsan {
namespace {

// Most counters stay far from the ends of their type, where a test such as `i + 4 < n` would wrap.
Interval Moderate(NumberType type) {
  const Interval range = RangeOf(type);
  return {range.low / 2, range.high / 2 + 1};
}

// How many steps make up `change`, if that is whole.
std::optional<Form> StepsIn(const Form& change, Int step) {
  if (step == 0) return change == 0 ? std::optional(change) : std::nullopt;
  const auto [whole, rest] = (step > 0 ? change : change.Negated()).SplitBy(step > 0 ? step : -step);
  return rest == 0 ? std::optional(whole) : std::nullopt;
}

}  // namespace

Interpreter::Body::Body(const KernelSummary& summary, size_t head)
    : loop(summary.loops[summary.code[head].value]), begin(head + 1) {
  for (size_t index = begin; index < loop.end; ++index) {
    const Instruction& instruction = summary.code[index];
    if (instruction.op == Op::kSet &&
        std::ranges::find(loop.modified, instruction.value) == loop.modified.end())
      own_variables.push_back(static_cast<uint32_t>(instruction.value));
  }
}

// What is set but has no trend starts each pass unset, so no proof depends on the summary's list of them.
void Interpreter::Pass(const Body& body, Path& path) {
  world_.Spend(1);
  for (const uint32_t variable : body.own_variables) path->variables[variable] = -1;
  Execute(body.begin, body.loop.end, path);
}

// Returns whether the loop ended. If not, `path` is at the head of the next pass.
bool Interpreter::Unroll(const Body& body, Path& path, int passes) {
  for (int pass = 0; pass < passes && path; ++pass) Pass(body, path);
  return !path;
}

// Nothing if it is unset or poisoned.
std::optional<Form> Interpreter::ValueIn(State& state, uint32_t variable) {
  const ValueId id = state.variables[variable];
  if (id < 0 || values_[id].poisoned) return std::nullopt;
  return state.knowledge.Simplified(MathIn(state).Exact(values_[id]));
}

// As in `if (y < rows) { ++y; index += pitch; }`, where both step in the same passes, and at most once in
// each.
void Interpreter::GuessCompany(Trend& trend, const std::vector<Trend>& trends, const Form& change) {
  trend.steps = StepsIn(change, trend.step).value_or(0);
  trend.lags = true;
  for (size_t other = 0; &trends[other] != &trend && !trend.leader; ++other) {
    if (trends[other].kind == Trend::kOneSided && trends[other].steps == trend.steps) trend.leader = other;
  }
}

std::vector<Interpreter::Trend> Interpreter::GuessTrends(const LoopSummary& loop, State& entry,
                                                         State& after_one_pass) {
  std::vector<Trend> trends;
  for (const uint32_t variable : loop.modified) {
    if (entry.variables[variable] < 0) continue;
    const auto start = ValueIn(entry, variable);
    const auto next = ValueIn(after_one_pass, variable);
    Trend& trend = trends.emplace_back(variable, values_[entry.variables[variable]].type, start.value_or(0));
    if (!start || !next) {
      trend.kind = Trend::kPoisoned;
      continue;
    }
    const Interval moderate = Moderate(trend.type);
    if (entry.knowledge.ProvesWithin(*start, moderate) &&
        after_one_pass.knowledge.ProvesWithin(*next, moderate))
      trend.limits = moderate;
    const auto change = Form::Combine(1, *next, -1, *start);
    if (!change) {
      trend.kind = Trend::kAny;
    } else if (change->is_constant()) {
      trend.step = change->constant;
    } else {
      const Interval bounds = after_one_pass.knowledge.Bounds(*change);
      trend.kind = bounds.low >= 0 || bounds.high <= 0 ? Trend::kOneSided : Trend::kAny;
      trend.step = Gcd(change->Stride(), change->constant) * (bounds.low >= 0 ? 1 : -1);
      GuessCompany(trend, trends, *change);
    }
  }
  return trends;
}

// Returns the number of passes made so far.
Form Interpreter::AssumeTrends(std::vector<Trend>& trends, State& head, Int most_passes) {
  const Form passes = world_.Fresh({0, most_passes});
  for (Trend& trend : trends) {
    if (trend.kind == Trend::kSteady) trend.steps = passes;
    if (trend.kind == Trend::kOneSided) {
      if (trend.leader && trends[*trend.leader].kind != Trend::kOneSided) trend.leader.reset();
      trend.steps = trend.leader ? trends[*trend.leader].steps : world_.Fresh({0, UINT64_MAX});
      if (trend.lags && !trend.leader) MathIn(head).AssumeAtMost(trend.steps, passes);
    }
    const auto moved =
        trend.kind > Trend::kOneSided ? std::nullopt : Form::Combine(1, trend.start, trend.step, trend.steps);
    if (!moved) trend.kind = std::max(trend.kind, Trend::kAny);
    const Interval limits = trend.limits.value_or(RangeOf(trend.type));
    trend.head = moved ? *moved : world_.Fresh(limits);
    head.knowledge.Assume(trend.head.Plus(-limits.high));
    head.knowledge.Assume(trend.head.Negated().Plus(limits.low));
    head.variables[trend.variable] =
        Store({.form = trend.head, .type = trend.type, .poisoned = trend.kind == Trend::kPoisoned});
  }
  return passes;
}

// Weakens the trend if the pass did not keep to it. Sets its `steps` to those taken by the pass's end.
bool Interpreter::Confirm(Trend& trend, const std::vector<Trend>& trends, const Form& passes, State& next) {
  if (trend.kind == Trend::kPoisoned) return true;
  const auto value = ValueIn(next, trend.variable);
  const Knowledge& knowledge = next.knowledge;
  const bool limited = !trend.limits || (value && knowledge.ProvesWithin(*value, *trend.limits));
  if (!limited) trend.limits.reset();
  if (trend.kind == Trend::kAny) {
    if (!value) trend.kind = Trend::kPoisoned;
    return limited && value;
  }
  if (trend.kind == Trend::kSteady && value == knowledge.Simplified(trend.head.Plus(trend.step)))
    return limited;
  // Poison may only be the fruit of another variable's wrong trend, so it is not final yet.
  const auto change = value ? Form::Combine(1, *value, -1, knowledge.Simplified(trend.start)) : std::nullopt;
  const bool rises = change && trend.step >= 0 && knowledge.ProvesAtMost(change->Negated(), 0);
  const bool falls = change && !rises && trend.step <= 0 && knowledge.ProvesAtMost(*change, 0);
  const auto steps =
      trend.kind == Trend::kOneSided && (rises || falls) ? StepsIn(*change, trend.step) : std::nullopt;
  if (!steps) {
    const bool was_steady = trend.kind == Trend::kSteady;
    trend.kind = rises || falls ? Trend::kOneSided : Trend::kAny;
    trend.step = change ? Gcd(Gcd(change->Stride(), change->constant), trend.step) * (rises ? 1 : -1) : 0;
    trend.leader.reset();
    if (was_steady && change) GuessCompany(trend, trends, *change);
    return false;
  }
  trend.steps = *steps;
  const auto ahead = Form::Combine(1, *steps, -1, passes);
  const bool lags = !trend.lags || (ahead && knowledge.ProvesAtMost(*ahead, 1));
  const bool follows = !trend.leader || (trends[*trend.leader].kind == Trend::kOneSided &&
                                         trends[*trend.leader].steps == *steps);
  if (!lags) trend.lags = false;
  if (!follows) trend.leader.reset();
  return limited && lags && follows;
}

// At the head of a pass, a variable has its first value or that at the end of a pass.
void Interpreter::Limit(Trend& trend, const State& entry, State& next) {
  const auto value = trend.kind == Trend::kPoisoned ? std::nullopt : ValueIn(next, trend.variable);
  if (!value) return;
  const Interval first = entry.knowledge.Bounds(trend.start);
  const Interval later = next.knowledge.Bounds(*value);
  const Interval both{std::min(first.low, later.low), std::max(first.high, later.high)};
  trend.limits = both.ClampedTo(RangeOf(trend.type));
}

// Follows all passes from `entry` on at once. Leaves the exits of one pass that stands for them all.
void Interpreter::Induct(const Body& body, State entry, std::vector<Trend> trends, const Results& before) {
  // Each failed round weakens a trend for good, and README.md counts how often that can happen.
  constexpr size_t kMaxWeakenings = 128;
  // A pass that stands for many is sure of nothing.
  entry.weight /= 2;
  bool narrowed = false;
  Int most_passes = UINT64_MAX;
  for (size_t round = 0;; ++round) {
    Ensure(round <= kMaxWeakenings * trends.size() + 1, "the search for trends ends");
    results_ = before;
    Path path = entry;
    const Form passes = AssumeTrends(trends, *path, most_passes);
    Pass(body, path);
    // With no way to its end, the first pass is the only one. What is narrowed follows from confirmed trends.
    if (!path || narrowed) return;
    bool confirmed = true;
    for (Trend& trend : trends) confirmed &= Confirm(trend, trends, passes, *path);
    if (!confirmed) continue;
    // The loop's tests bound its variables only now, which may prove what just failed, or what follows it.
    if (results_.unproved.size() == before.unproved.size() && !body.loop.is_read_later) return;
    narrowed = true;
    for (Trend& trend : trends) Limit(trend, entry, *path);
    most_passes = std::max<Int>(path->knowledge.Bounds(passes).high, 0) + 1;
  }
}

void Interpreter::FollowToEnd(const Body& body, State entry) {
  constexpr int kMaxScalingPasses = 65;
  const uint64_t weight = entry.weight;
  const Results before = results_;
  Path path = entry;
  if (Unroll(body, path, 1)) return;
  State after_one_pass = *path;
  if (body.loop.scales && Unroll(body, path, kMaxScalingPasses)) return;
  std::vector<Trend> trends = GuessTrends(body.loop, entry, after_one_pass);
  Induct(body, std::move(entry), std::move(trends), before);
  // Where the loop has one way out, every execution that ends takes it.
  if (results_.waiting.size() == 1) results_.waiting.begin()->second.weight = weight;
}

void Interpreter::Loop(size_t index, State entry) {
  constexpr int kSampledPasses = 8;
  // Each level takes some of the host program's stack.
  constexpr int kMaxLoopDepth = 32;
  if (++loop_depth_ > kMaxLoopDepth) throw Exhausted();
  const Body body(*kernel_.summary, index);
  Path path = std::move(entry);
  if (!only_item_ || !Unroll(body, path, kSampledPasses)) {
    // No jump enters a loop, so those that wait already can stand aside.
    auto earlier = std::exchange(results_.waiting, {});
    FollowToEnd(body, std::move(*path));
    for (auto& [label, exit] : std::exchange(results_.waiting, std::move(earlier)))
      Send(std::move(exit), label);
  }
  --loop_depth_;
}

}  // namespace clsan
