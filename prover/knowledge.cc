#include "prover/knowledge.h"

#include <algorithm>
#include <utility>

namespace clsan {
namespace {

constexpr size_t kMaxFacts = 48, kMaxMemos = 64, kMaxNarrowed = 64;
constexpr Int kNoGoal = -(Int{1} << 126);

// Forgetting is always sound.
template <class List>
void Keep(List& list, const typename List::value_type& item, size_t most) {
  if (list.size() == most) list.erase(list.begin() + static_cast<ptrdiff_t>(most / 2));
  list.push_back(item);
}

void EraseIf(auto& list, const auto& is_unwanted) {
  list.erase(std::ranges::remove_if(list, is_unwanted).begin(), list.end());
}

// Two forms that have a symbol with the same sign share a bit.
uint64_t SignsOf(const Form& form) {
  uint64_t signs = 0;
  for (const auto& [symbol, factor] : form.terms()) signs |= uint64_t{1} << (symbol * 2 + (factor > 0)) % 64;
  return signs;
}

}  // namespace

Form World::Fresh(Interval interval) {
  Ensure(interval.low <= interval.high, "a symbol has some value");
  // Bounds can be far wider than the number that they bound. Symbols that wide would overflow a hull.
  constexpr Int kLargestSymbol = Int{1} << 64;
  interval = interval.ClampedTo({-kLargestSymbol, kLargestSymbol});
  if (interval.low == interval.high) return interval.low;
  symbols.push_back(interval);
  return Form::Of(symbols.size() - 1);
}

Interval Knowledge::Of(Symbol symbol) const {
  for (const auto& [own, interval] : narrowed_) {
    if (own == symbol) return interval;
  }
  return world_->symbols[symbol];
}

Interval Knowledge::Hull(const Form& form) const {
  Interval hull{form.constant, form.constant};
  for (const auto& [symbol, factor] : form.terms()) {
    const Interval interval = Of(symbol);
    hull.low += factor * (factor > 0 ? interval.low : interval.high);
    hull.high += factor * (factor > 0 ? interval.high : interval.low);
  }
  return hull;
}

Form Knowledge::Simplified(const Form& form) const {
  Form simple = form;
  for (const auto& [symbol, factor] : form.terms()) {
    if (const Interval interval = Of(symbol); interval.low == interval.high)
      simple = Form::Combine(1, simple, factor, Form::Of(symbol, -1, interval.low)).value_or(simple);
  }
  return simple;
}

struct Knowledge::Search {
  Int best, goal;
  int steps_left;
};

// Subtracting a multiple of a fact can only raise a form, and may cancel one of its symbols.
void Knowledge::Improve(Search& search, const Form& form, Int scale, int depth, uint64_t used) const {
  const uint64_t signs = SignsOf(form);
  for (size_t i = facts_.size(); i-- > 0;) {
    if (used >> i & 1 || !(world_->facts[facts_[i]].signs & signs)) continue;
    const Form& fact = world_->facts[facts_[i]].form;
    Int last_ratio[2] = {0, 0};
    for (const auto& [symbol, in_fact] : fact.terms()) {
      const int64_t in_form = form.FactorOf(symbol);
      if (in_form == 0 || (in_form > 0) != (in_fact > 0)) continue;
      if (search.best <= search.goal || --search.steps_left < 0) return;
      const Int common = Gcd(in_form, in_fact) * (in_form > 0 ? 1 : -1);
      const Int own = in_fact / common;
      const Int other = in_form / common;
      if (std::exchange(last_ratio[0], own) == own && last_ratio[1] == other) continue;
      last_ratio[1] = other;
      Ensure(own > 0 && other > 0, "subtracting a fact raises a form");
      const auto raised = Form::Combine(own, form, -other, fact);
      if (!raised || scale * own > Int{1} << 56) continue;
      search.best = std::min(search.best, FloorDivide(Hull(*raised).high, scale * own));
      if (depth > 1) Improve(search, *raised, scale * own, depth - 1, used | uint64_t{1} << i);
    }
  }
}

Int Knowledge::Upper(const Form& form, Int goal, int depth) const {
  constexpr int kSteps = 400;
  Search search{Hull(form).high, goal, kSteps};
  if (search.best <= goal || form.is_constant() || facts_.empty()) return search.best;
  for (int reach = goal == kNoGoal ? depth : 1; reach <= depth && search.best > goal; ++reach)
    Improve(search, form, 1, reach, 0);
  world_->Spend(kSteps - search.steps_left);
  // The form only takes every so many values.
  const Int stride = form.Stride();
  return form.constant + FloorDivide(search.best - form.constant, stride) * stride;
}

Interval Knowledge::Bounds(const Form& form) const {
  const Int low = -Upper(form.Negated(), kNoGoal, 2);
  // The two cross only on a path that no execution takes, where any interval is right.
  return {low, std::max(low, Upper(form, kNoGoal, 2))};
}

bool Knowledge::ProvesAtMost(const Form& form, Int limit) const { return Upper(form, limit, 4) <= limit; }

// Narrows each symbol of a fact by the others' intervals, and follows that up in the other facts.
bool Knowledge::Propagate(const Form& fact, int& rounds) {
  const Int slack = -Hull(fact).low;
  if (slack < 0) return false;
  for (const auto& [symbol, factor] : fact.terms()) {
    Interval interval = Of(symbol);
    const Int room = slack / (factor > 0 ? factor : -factor);
    if (room >= interval.high - interval.low) continue;
    interval = factor > 0 ? Interval{interval.low, interval.low + room}
                          : Interval{interval.high - room, interval.high};
    EraseIf(narrowed_, [symbol = symbol](const auto& entry) { return entry.first == symbol; });
    Keep(narrowed_, {symbol, interval}, kMaxNarrowed);
    for (const uint32_t index : facts_) {
      const Form& other = world_->facts[index].form;
      if (other.FactorOf(symbol) * (factor > 0 ? 1 : -1) >= 0 || rounds-- <= 0) continue;
      if (!Propagate(other, rounds)) return false;
    }
    // The slack serves the next symbol only if nothing has moved it since.
    if (Hull(fact).low == -slack) continue;
    --rounds;
    return rounds < 0 || Propagate(fact, rounds);
  }
  return true;
}

bool Knowledge::Assume(const Form& form) {
  if (Hull(form).high <= 0) return true;
  if (Upper(form.Negated(), -1, 2) < 0) return false;
  world_->Spend(4);
  if (form.terms().size() > 1) {
    Keep(facts_, static_cast<uint32_t>(world_->facts.size()), kMaxFacts);
    world_->facts.push_back({form, SignsOf(form)});
  }
  int rounds = 12;
  return Propagate(form, rounds);
}

void Knowledge::Meet(const Knowledge& other) {
  EraseIf(facts_, [&](uint32_t fact) { return !std::ranges::binary_search(other.facts_, fact); });
  EraseIf(memos_, [&](uint32_t memo) { return !std::ranges::binary_search(other.memos_, memo); });
  for (auto& [symbol, interval] : narrowed_) {
    const Interval theirs = other.Of(symbol);
    interval = {std::min(interval.low, theirs.low), std::max(interval.high, theirs.high)};
  }
  EraseIf(narrowed_, [&](const auto& entry) { return world_->symbols[entry.first].Within(entry.second); });
}

const Form* Knowledge::Recall(Op op, const Form& left, const Form& right) const {
  for (const uint32_t index : memos_) {
    const World::Memo& memo = world_->memos[index];
    if (memo.op == op && memo.left == left && memo.right == right) return &memo.result;
  }
  return nullptr;
}

Form Knowledge::Remember(Op op, const Form& left, const Form& right, const Form& result) {
  Keep(memos_, static_cast<uint32_t>(world_->memos.size()), kMaxMemos);
  world_->memos.push_back({op, left, right, result});
  return result;
}

}  // namespace clsan
