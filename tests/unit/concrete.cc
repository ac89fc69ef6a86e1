#include "tests/unit/concrete.h"

#include <bit>
#include <cmath>
#include <stdexcept>

namespace clsan::concrete {
namespace {

struct Datum {
  Int integer = 0;
  float real = 0;
};
using MaybeDatum = std::optional<Datum>;  // Nothing for poison.

MaybeDatum FromInteger(std::optional<Int> integer) {
  return integer ? MaybeDatum(Datum{*integer}) : std::nullopt;
}

Datum AnyOf(NumberType type, std::mt19937& random) {
  const Interval limits = Limits(type);
  const Int small = random() % 24;
  const Int integers[] = {small, small, -small, limits.low + small % 2, limits.high - small % 2, random()};
  const float reals[] = {0.3F, -7.5F, 300, 1e20F, 1e-42F, INFINITY, NAN};
  return {Wrap(integers[random() % std::size(integers)], type), reals[random() % std::size(reals)]};
}

Int Answer(WorkItemQuery query, const Item& item) {
  const Int group = item.id / item.local_size;
  const Int answers[] = {item.id + item.offset,
                         item.id % item.local_size,
                         group,
                         item.global_size,
                         std::min(item.local_size, item.global_size - group * item.local_size),
                         (item.global_size + item.local_size - 1) / item.local_size,
                         item.offset,
                         1};
  return answers[static_cast<size_t>(query)];
}

MaybeDatum Compute(const Instruction& instruction, bool from_real, Datum a, Datum b) {
  const NumberType type = instruction.type;
  switch (instruction.op) {
    case Op::kConstant:
      return type.is_real ? Datum{.real = static_cast<float>(std::bit_cast<double>(instruction.value))}
                          : Datum{Wrap(instruction.value, type)};
    case Op::kConvert:
      if (type.is_real) return from_real ? a : Datum{.real = static_cast<float>(a.integer)};
      return FromInteger(from_real ? Truncate(a.real, type) : Wrap(a.integer, type));
    case Op::kSaturate:
      return Datum{from_real ? Saturate(a.real, type)
                             : std::clamp(a.integer, Limits(type).low, Limits(type).high)};
    case Op::kRound:
      return Datum{.real = std::round(a.real)};
    default:
      return type.is_real ? Datum{.real = Apply(instruction.op, a.real, b.real)}
                          : FromInteger(Apply(instruction.op, type, a.integer, b.integer));
  }
}

bool Holds(Op comparison, Int a, Int b) {
  if (comparison == Op::kJumpIfLess) return a < b;
  return comparison == Op::kJumpIfLessEqual ? a <= b : (a == b) == (comparison == Op::kJumpIfEqual);
}

}  // namespace

Interval Limits(NumberType type) {
  const Int high = (Int{1} << (type.bits - type.is_signed)) - 1;
  return {type.is_signed ? ~high : 0, high};
}

Int Wrap(Int value, NumberType type) {
  const uint64_t top_aligned = static_cast<uint64_t>(value) << (64 - type.bits);
  return type.is_signed ? Int{static_cast<int64_t>(top_aligned) >> (64 - type.bits)}
                        : top_aligned >> (64 - type.bits);
}

std::optional<Int> Apply(Op op, NumberType type, Int a, Int b) {
  const auto fitted = [&](Int result) {
    return type.is_signed && Wrap(result, type) != result ? std::nullopt : std::optional(Wrap(result, type));
  };
  const auto count = static_cast<uint64_t>(b) % type.bits;
  switch (op) {
    case Op::kAdd:
      return fitted(a + b);
    case Op::kSubtract:
      return fitted(a - b);
    case Op::kMultiply:
      return fitted(type.is_signed ? a * b : static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    case Op::kDivide:
      return b == 0 ? std::nullopt : fitted(a / b);
    case Op::kRemainder:
      return b == 0 || !fitted(a / b) ? std::nullopt : std::optional(a % b);
    case Op::kShiftLeft:
      return Wrap(static_cast<uint64_t>(a) << count, type);
    case Op::kShiftRight:
      return a >> count;
    case Op::kAnd:
      return a & b;
    case Op::kOr:
      return a | b;
    case Op::kXor:
      return a ^ b;
    case Op::kMin:
      return std::min(a, b);
    case Op::kMax:
      return std::max(a, b);
    default:
      throw std::logic_error("no operation on two integers");
  }
}

float Apply(Op op, float a, float b) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kSubtract:
      return a - b;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kMin:
      return std::fmin(a, b);
    case Op::kMax:
      return std::fmax(a, b);
    default:
      throw std::logic_error("no operation on two reals");
  }
}

std::optional<Int> Truncate(float real, NumberType type) {
  if (!(std::abs(real) < 0x1p70F)) return std::nullopt;
  const auto whole = static_cast<Int>(real);
  return Wrap(whole, type) == whole ? std::optional(whole) : std::nullopt;
}

Int Saturate(float real, NumberType type) {
  if (std::isnan(real)) return 0;
  return Truncate(real, type).value_or(real < 0 ? Limits(type).low : Limits(type).high);
}

void Run(const KernelSummary& summary, const Item& item, std::mt19937& random,
         const std::function<void(size_t, std::optional<Int>)>& observe) {
  constexpr int kMaxSteps = 3000;
  const std::vector<Instruction>& code = summary.code;
  std::vector<size_t> targets(summary.label_count);
  std::vector<size_t> heads(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i].op == Op::kLabel) targets[code[i].value] = i;
    if (code[i].op == Op::kLoop) heads[summary.loops[code[i].value].end] = i;
  }
  std::vector<MaybeDatum> values(code.size());
  std::vector<MaybeDatum> variables(summary.variable_count);
  size_t at = 0;
  for (int step = 0; step < kMaxSteps && at < code.size(); ++step, ++at) {
    const Instruction& instruction = code[at];
    const Op op = instruction.op;
    const MaybeDatum a = OperandCount(op) > 0 ? values[instruction.a] : Datum();
    const MaybeDatum b = OperandCount(op) > 1 ? values[instruction.b] : Datum();
    if (op == Op::kSet) {
      variables[instruction.value] = a;
    } else if (op == Op::kLoopEnd) {
      at = heads[at];
    } else if (IsJump(op)) {
      bool jumps = op == Op::kJump || random() % 2;
      if (op == Op::kJumpIfCut) jumps = item.may_cut_loops && random() % 8 == 0;
      if (OperandCount(op) == 2 && a && b) jumps = Holds(op, a->integer, b->integer);
      if (jumps) at = targets[instruction.value];
    } else if (op < Op::kLabel) {
      MaybeDatum& value = values[at];
      if (op == Op::kGet) {
        value = variables[instruction.value];
      } else if (op == Op::kUnknown) {
        value = AnyOf(instruction.type, random);
      } else if (op == Op::kWorkItem) {
        value = Datum{Answer(static_cast<WorkItemQuery>(instruction.value), item)};
      } else {
        const bool from_real = OperandCount(op) > 0 && code[instruction.a].type.is_real;
        value = a && b ? Compute(instruction, from_real, *a, *b) : std::nullopt;
      }
      if (!instruction.type.is_real) observe(at, value ? std::optional(value->integer) : std::nullopt);
    }
  }
}

}  // namespace clsan::concrete
