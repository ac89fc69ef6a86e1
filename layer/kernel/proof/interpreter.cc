#include "layer/kernel/proof/interpreter.h"

#include <algorithm>

namespace clsan {

Interpreter::Interpreter(const Analysis& analysis, const KernelInfo& kernel, const LaunchFacts& facts,
                         std::optional<Triple> only_item)
    : analysis_(analysis), kernel_(kernel), facts_(facts), only_item_(only_item) {
  results_.uses.resize(kernel.parameters.size());
}

bool Interpreter::Run() {
  // About 30 ms of work for a proof, and a tenth of that for a sample.
  world_.budget = only_item_ ? 40'000 : 400'000;
  const SummaryProgram& summary = *kernel_.summary;
  temporaries_.assign(summary.code.size(), 0);
  values_.reserve(summary.code.size() + 1);
  values_.push_back({0, {}, true, true});
  Path path = State{Knowledge(world_), std::vector<ValueId>(summary.variable_count, -1)};
  try {
    SetUpWorkItems(path->knowledge);
    Execute(0, summary.code.size(), path);
  } catch (const Exhausted&) {
    return false;
  }
  return true;
}

std::vector<uint32_t> Interpreter::Unproved() const { return results_.unproved; }

Interpreter::ValueId Interpreter::Store(const Value& value) {
  values_.push_back(value);
  return static_cast<ValueId>(values_.size() - 1);
}

void Interpreter::Execute(size_t begin, size_t end, Path& path) {
  const SummaryProgram& summary = *kernel_.summary;
  for (size_t index = begin; index < end; ++index) {
    const Instruction& instruction = summary.code[index];
    world_.Spend(path || index % 16 == 0 ? 1 : 0);
    if (instruction.op == Op::kLabel) {
      if (auto arrived = results_.waiting.extract(instruction.value)) Join(path, std::move(arrived.mapped()));
    } else if (instruction.op == Op::kLoop) {
      if (path) Loop(index, path);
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
  if (IsCheck(instruction.op)) return Check(instruction, state);
  Arithmetic math = MathIn(state);
  ValueId& result = temporaries_[index];
  switch (instruction.op) {
    case Op::kConstant:
      result = Store(Arithmetic::Constant(instruction.value, instruction.type));
      break;
    case Op::kUnknown:
      result = Store(math.Unknown(instruction.type));
      break;
    case Op::kArgument:
      result = Store(Argument(instruction, state));
      break;
    case Op::kWorkItem:
      result = Store(WorkItem(instruction, state));
      break;
    case Op::kImageSize:
      result = Store(ImageSize(instruction, state));
      break;
    case Op::kGet:
      result = state.variables[instruction.value] >= 0 ? state.variables[instruction.value]
                                                       : Store(math.Unknown(instruction.type));
      break;
    case Op::kSet:
      state.variables[instruction.value] = temporaries_[instruction.a];
      break;
    case Op::kConvert:
      result = Store(math.Convert(Operand(instruction.a), instruction.type));
      break;
    case Op::kNarrow24:
      result = Store(math.Narrow24(Operand(instruction.a)));
      break;
    case Op::kBarrier:
      has_synchronized_ = true;
      break;
    case Op::kLoopEnd:
      break;
    default:
      result =
          Store(math.Apply(instruction.op, instruction.type, Operand(instruction.a), Operand(instruction.b)));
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
  if (!path) return;
  State& state = *path;
  std::optional<Form> difference;
  if (OperandCount(jump.op) == 2 && !Operand(jump.a).poisoned && !Operand(jump.b).poisoned) {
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
  Path waiting;
  if (auto earlier = results_.waiting.extract(label)) waiting = std::move(earlier.mapped());
  Join(waiting, std::move(state));
  if (waiting) results_.waiting.emplace(label, std::move(*waiting));
}

// A variable that differs becomes a new unknown that spans both values, in steps that both share.
void Interpreter::Join(Path& into, State other) {
  if (!into) {
    into = std::move(other);
    return;
  }
  State& own = *into;
  for (size_t i = 0; i < own.variables.size(); ++i) {
    ValueId& variable = own.variables[i];
    if (variable == other.variables[i]) continue;
    if (variable < 0 || other.variables[i] < 0) {
      variable = -1;
      continue;
    }
    const Value first = values_[variable];
    const Value second = values_[other.variables[i]];
    if (first.poisoned || second.poisoned) {
      variable = Store({0, first.type, true, true});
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
    Int stride = Gcd(Gcd(a.Stride(), b.Stride()), a.constant - b.constant);
    if (stride > Int{1} << 40) stride = 1;
    const Int rest = a.constant - FloorDivide(a.constant, stride) * stride;
    const Form steps = world_.Fresh({FloorDivide(std::min(in_own.low, in_other.low) - rest, stride),
                                     FloorDivide(std::max(in_own.high, in_other.high) - rest, stride)});
    const auto joined = Form::Combine(stride, steps, 1, rest);
    variable = Store(joined ? Value{*joined, first.type} : MathIn(own).Unknown(first.type));
    world_.Spend(4);
  }
  own.knowledge.Meet(other.knowledge);
  own.weight += other.weight;
}

}  // namespace clsan
