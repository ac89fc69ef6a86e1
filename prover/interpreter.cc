#include "prover/interpreter.h"

#include <algorithm>

namespace clsan {

Interpreter::Interpreter(const Analysis& analysis, const KernelInfo& kernel, const LaunchFacts& facts,
                         std::optional<Triple> only_item)
    : analysis_(analysis), kernel_(kernel), facts_(facts), only_item_(only_item) {
  results_.uses.resize(kernel.parameters.size());
}

bool Interpreter::Run(bool cuts_loops) {
  cuts_loops_ = cuts_loops;
  // About 30 ms of work for a proof, and a tenth of that for a sample.
  world_.budget = only_item_ ? 40'000 : 400'000;
  const KernelSummary& summary = *kernel_.summary;
  temporaries_.assign(summary.code.size(), 0);
  values_.reserve(summary.code.size() + 1);
  values_.push_back(Value::Poison({}));
  Path path = State{Knowledge(world_)};
  path->variables.assign(summary.variable_count, -1);
  try {
    SetUpWorkItems(path->knowledge);
    Execute(0, summary.code.size(), path);
    Ensure(results_.waiting.empty(), "every jump lands");
  } catch (const Exhausted&) {
    return false;
  } catch (const BrokenInvariant& broken) {
    broken_invariant_ = broken.invariant;
    certain_.clear();
    return false;
  }
  return true;
}

std::vector<uint32_t> Interpreter::Unproved() const { return {std::from_range, results_.unproved}; }

Interpreter::ValueId Interpreter::Store(const Value& value) {
  values_.push_back(value);
  return static_cast<ValueId>(values_.size() - 1);
}

void Interpreter::Execute(size_t begin, size_t end, Path& path) {
  const KernelSummary& summary = *kernel_.summary;
  for (size_t index = begin; index < end; ++index) {
    const Instruction& instruction = summary.code[index];
    world_.Spend(path || index % 16 == 0 ? 1 : 0);
    if (instruction.op == Op::kLabel) {
      if (auto arrived = results_.waiting.extract(instruction.value)) Join(path, std::move(arrived.mapped()));
    } else if (instruction.op == Op::kLoop) {
      // Only jumps leave a loop.
      if (path) Loop(index, std::move(*path));
      path.reset();
      index = summary.loops[instruction.value].end;
    } else if (path && IsJump(instruction.op)) {
      Branch(instruction, path);
    } else if (path) {
      Step(index, *path);
    }
  }
}

void Interpreter::Step(size_t index, State& state) {
  const Instruction& instruction = kernel_.summary->code[index];
  if (IsCheck(instruction.op)) {
    Check(instruction, state);
  } else if (instruction.op == Op::kGet && state.variables[instruction.value] >= 0) {
    temporaries_[index] = state.variables[instruction.value];
    Ensure(values_[temporaries_[index]].type == instruction.type, "a variable keeps its type");
  } else if (instruction.op == Op::kSet) {
    state.variables[instruction.value] = temporaries_[instruction.a];
  } else if (instruction.op == Op::kBarrier) {
    has_synchronized_ = true;
  } else if (instruction.op != Op::kLoopEnd) {
    temporaries_[index] = Store(Compute(instruction, state));
  }
}

Value Interpreter::Compute(const Instruction& instruction, State& state) {
  Arithmetic math = MathIn(state);
  Reals reals = RealsIn(state);
  const NumberType type = instruction.type;
  // Not even a mask or a clamp cures poison: a compiler may drop one that only an overflow would need.
  const int operands = OperandCount(instruction.op);
  if ((operands > 0 && Operand(instruction.a).poisoned) || (operands > 1 && Operand(instruction.b).poisoned))
    return Value::Poison(type);
  switch (instruction.op) {
    case Op::kConstant:
      return type.is_real ? reals.Constant(std::bit_cast<double>(instruction.value), type)
                          : Arithmetic::Constant(instruction.value, type);
    case Op::kUnknown:
      return math.Unknown(type);
    case Op::kGet:  // Of an unset variable.
      return Value::Poison(type);
    case Op::kArgument:
      return Argument(instruction, state);
    case Op::kWorkItem:
      return WorkItem(instruction, state);
    case Op::kImageSize:
      return ImageSize(instruction, state);
    case Op::kConvert:
      return type.is_real || Operand(instruction.a).type.is_real ? reals.Convert(Operand(instruction.a), type)
                                                                 : math.Convert(Operand(instruction.a), type);
    case Op::kSaturate:
      Ensure(!type.is_real, "only integers saturate");
      return Operand(instruction.a).type.is_real ? reals.Saturate(Operand(instruction.a), type)
                                                 : math.Saturate(Operand(instruction.a), type);
    case Op::kNarrow24:
      return math.Narrow24(Operand(instruction.a));
    case Op::kRound:
      return reals.Round(Operand(instruction.a));
    default:
      Ensure(instruction.op >= Op::kAdd && instruction.op <= Op::kMax, "each operation is interpreted");
      Ensure(Operand(instruction.a).type == type && Operand(instruction.b).type == type,
             "operands have their operation's type");
      return type.is_real ? reals.Apply(instruction.op, type, Operand(instruction.a), Operand(instruction.b))
                          : math.Apply(instruction.op, type, Operand(instruction.a), Operand(instruction.b));
  }
}

// `difference` is the left side less the right.
bool Interpreter::Assume(State& state, Op comparison, const Form& difference, bool holds) {
  Knowledge& knowledge = state.knowledge;
  const Form opposite = difference.Negated();
  if (comparison == Op::kJumpIfLess) return knowledge.Assume(holds ? difference.Plus(1) : opposite);
  if (comparison == Op::kJumpIfLessEqual) return knowledge.Assume(holds ? difference : opposite.Plus(1));
  if (holds == (comparison == Op::kJumpIfEqual)) {
    const Int stride = difference.Stride();
    return (stride == 0 || difference.constant % stride == 0) && knowledge.Assume(difference) &&
           knowledge.Assume(opposite);
  }
  // An inequality only tells something at the end of an interval.
  if (knowledge.ProvesAtMost(difference, 0)) return knowledge.Assume(difference.Plus(1));
  return !knowledge.ProvesAtMost(opposite, 0) || knowledge.Assume(opposite.Plus(1));
}

void Interpreter::Branch(const Instruction& jump, Path& path) {
  if (!path || (jump.op == Op::kJumpIfCut && !cuts_loops_)) return;
  State& state = *path;
  std::optional<Form> difference;
  const auto is_telling = [](const Value& side) { return !side.type.is_real && !side.poisoned; };
  if (OperandCount(jump.op) == 2 && is_telling(Operand(jump.a)) && is_telling(Operand(jump.b))) {
    const Form left = MathIn(state).Exact(Operand(jump.a));
    difference = Form::Combine(1, left, -1, MathIn(state).Exact(Operand(jump.b)));
  }
  State jumping = state;
  world_.Spend(2 + static_cast<int>(state.variables.size() / 32));
  const bool jumps = !difference || Assume(jumping, jump.op, *difference, true);
  const bool stays = jump.op != Op::kJump && (!difference || Assume(state, jump.op, *difference, false));
  if (jumps && stays) jumping.weight = state.weight /= 2;
  if (jumps) Send(std::move(jumping), jump.value);
  if (!stays) path.reset();
}

void Interpreter::Send(State state, int64_t label) {
  const auto earlier = results_.waiting.find(label);
  if (earlier == results_.waiting.end()) {
    results_.waiting.emplace(label, std::move(state));
  } else {
    Merge(earlier->second, std::move(state));
  }
}

void Interpreter::Join(Path& into, State other) {
  if (into) {
    Merge(*into, std::move(other));
  } else {
    into = std::move(other);
  }
}

// Variables that differ by constants share one new unknown, which says where the execution came from, so that
// they stay related. Any other that differs becomes an unknown that spans both values, in steps that both
// share.
void Interpreter::Merge(State& own, State other) {
  std::optional<Form> came_from_other;
  absl::InlinedVector<std::pair<Form, Interval>, 4> shifted;
  for (uint32_t i = 0; i < own.variables.size(); ++i) {
    ValueId& variable = own.variables[i];
    if (variable == other.variables[i]) continue;
    if (variable < 0 || other.variables[i] < 0) {
      variable = -1;
      continue;
    }
    const Value first = values_[variable];
    const Value second = values_[other.variables[i]];
    Ensure(first.type == second.type, "a variable keeps its type");
    if (first.poisoned || second.poisoned) {
      variable = Store(Value::Poison(first.type));
      continue;
    }
    const Form a = MathIn(own).Exact(first);
    const Form b = MathIn(other).Exact(second);
    if (a == b) {
      variable = Store({a, first.type});
      continue;
    }
    const Interval in_own = own.knowledge.Bounds(a);
    const Interval in_other = other.knowledge.Bounds(b);
    const Interval both{std::min(in_own.low, in_other.low), std::max(in_own.high, in_other.high)};
    std::optional<Form> joined;
    if (std::ranges::equal(a.terms(), b.terms())) {
      if (!came_from_other) came_from_other = world_.Fresh({0, 1});
      joined = Form::Combine(1, a, b.constant - a.constant, *came_from_other);
      if (joined) shifted.emplace_back(*joined, both);
    }
    if (!joined) {
      Int stride = Gcd(Gcd(a.Stride(), b.Stride()), a.constant - b.constant);
      if (stride > Int{1} << 40) stride = 1;
      const Int rest = a.constant - FloorDivide(a.constant, stride) * stride;
      const Form steps =
          world_.Fresh({FloorDivide(both.low - rest, stride), FloorDivide(both.high - rest, stride)});
      joined = Form::Combine(stride, steps, 1, rest);
    }
    variable = Store(joined ? Value{*joined, first.type} : MathIn(own).Unknown(first.type));
    world_.Spend(4);
  }
  own.knowledge.Meet(other.knowledge);
  for (const auto& [form, interval] : shifted) {
    MathIn(own).AssumeAtMost(form, interval.high);
    MathIn(own).AssumeAtMost(interval.low, form);
  }
  Ensure(other.weight <= kWholeWeight - own.weight, "no execution is counted twice");
  own.weight += other.weight;
}

}  // namespace clsan
