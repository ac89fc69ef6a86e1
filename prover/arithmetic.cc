#include "prover/arithmetic.h"

#include <algorithm>

namespace clsan {
namespace {

Int Wrapped(Int value, NumberType type) {
  const Int period = Int{1} << type.bits;
  const Int low = RangeOf(type).low;
  return ((value - low) & (period - 1)) + low;
}

// The congruent number nearest to zero, which keeps factors small: 0xffffffff is -1.
Int Nearest(Int value, NumberType type) { return Wrapped(value, {type.bits, true}); }

bool IsPowerOfTwo(Int value) { return value > 0 && (value & (value - 1)) == 0; }

Int PowerOfTwoAbove(Int value) {
  Int power = 1;
  while (power <= value) power *= 2;
  return power;
}

}  // namespace

Interval RangeOf(NumberType type) {
  const Int period = Int{1} << (type.is_real ? 64 : type.bits);
  return type.is_signed ? Interval{-period / 2, period / 2 - 1} : Interval{0, period - 1};
}

Value Arithmetic::Constant(Int bits, NumberType type) { return {Wrapped(bits, type), type}; }

Form Arithmetic::Exact(const Value& value) {
  Ensure(!value.poisoned, "poison has no form");
  if (value.exact) return value.form;
  const Interval range = RangeOf(value.type);
  if (value.form.is_constant()) return Wrapped(value.form.constant, value.type);
  if (knowledge_.ProvesWithin(value.form, range)) return value.form;
  const Interval bounds = knowledge_.Bounds(value.form);
  const Int shift = Wrapped(bounds.low, value.type) - bounds.low;
  if (bounds.high + shift <= range.high) return value.form.Plus(shift);
  if (const Form* known = knowledge_.Recall(Op::kConvert, value.form, range.high)) return *known;
  // Wrapping keeps the low bits.
  const Int stride = std::min(Gcd(value.form.Stride(), Int{1} << value.type.bits), Int{128});
  const Int rest = value.form.constant & (stride - 1);
  const auto wrapped =
      Form::Combine(stride, world_.Fresh({range.low / stride, range.high / stride}), 1, rest);
  return knowledge_.Remember(Op::kConvert, value.form, range.high, wrapped ? *wrapped : world_.Fresh(range));
}

std::optional<Form> Arithmetic::UnlessPoisoned(const Value& value) {
  return value.poisoned ? std::nullopt : std::optional(Exact(value));
}

Value Arithmetic::Convert(const Value& value, NumberType type) {
  if (type.bits <= value.type.bits) return {value.form, type, false};
  return {Exact(value), type, type.is_signed || !value.type.is_signed};
}

Value Arithmetic::Saturate(const Value& value, NumberType type) {
  const Interval range = RangeOf(type);
  return {Least(Greatest(Exact(value), range.low), range.high), type};
}

Value Arithmetic::Narrow24(const Value& value) {
  const Form form = Exact(value);
  return knowledge_.ProvesWithin(form, RangeOf({24, value.type.is_signed})) ? Value{form, value.type}
                                                                            : Value::Poison(value.type);
}

void Arithmetic::AssumeAtMost(const Form& smaller, const Form& larger) {
  if (const auto difference = Form::Combine(1, smaller, -1, larger)) knowledge_.Assume(*difference);
}

std::optional<Form> Arithmetic::Product(const Form& left, const Form& right, Interval limits) {
  if (right.is_constant()) return Form::Combine(right.constant, left, 0, 0);
  if (left.is_constant()) return Product(right, left, limits);
  if (const Form* known = knowledge_.Recall(Op::kMultiply, left, right)) return *known;
  const Interval a = knowledge_.Bounds(left);
  const Interval b = knowledge_.Bounds(right);
  Int corners[4];
  for (int i = 0; i < 4; ++i) {
    if (__builtin_mul_overflow(i & 1 ? a.low : a.high, i & 2 ? b.low : b.high, &corners[i]))
      return std::nullopt;
  }
  const Interval product{std::ranges::min(corners), std::ranges::max(corners)};
  if (!product.Within(limits)) return std::nullopt;
  return knowledge_.Remember(Op::kMultiply, left, right, world_.Fresh(product));
}

// Sums and products of congruent forms are congruent, so the wrap can wait until a value is compared.
Value Arithmetic::Wrapping(Op op, NumberType type, const Value& left, const Value& right) {
  Form a = left.form;
  Form b = right.form;
  a.constant = Nearest(a.constant, type);
  b.constant = Nearest(b.constant, type);
  std::optional<Form> result;
  if (op == Op::kMultiply) {
    result = a.is_constant() || b.is_constant() ? Product(a, b, {})
                                                : Product(Exact(left), Exact(right), RangeOf(type));
    if (a.is_constant() && b.is_constant()) result = a.constant * b.constant;
  } else {
    result = Form::Combine(1, a, op == Op::kAdd ? 1 : -1, b);
  }
  if (result) {
    result->constant = Nearest(result->constant, type);
    return {*result, type, false};
  }
  // Too many terms: each side becomes one.
  const auto sum = op == Op::kMultiply ? std::nullopt
                                       : Form::Combine(1, world_.Fresh(knowledge_.Bounds(Exact(left))),
                                                       op == Op::kAdd ? 1 : -1,
                                                       world_.Fresh(knowledge_.Bounds(Exact(right))));
  return sum ? Value{*sum, type, false} : Unknown(type);
}

// The quotient rounded down, and a remainder that is never negative.
std::pair<Form, Form> Arithmetic::FloorDivision(const Form& dividend, Int divisor) {
  const auto [whole, rest] = dividend.SplitBy(divisor);
  if (knowledge_.ProvesWithin(rest, {0, divisor - 1})) return {whole, rest};
  const Form* known_quotient = knowledge_.Recall(Op::kDivide, dividend, divisor);
  const Form* known_remainder = knowledge_.Recall(Op::kRemainder, dividend, divisor);
  if (known_quotient && known_remainder) return {*known_quotient, *known_remainder};
  const Interval bounds = knowledge_.Bounds(dividend);
  const Interval quotients{FloorDivide(bounds.low, divisor), FloorDivide(bounds.high, divisor)};
  if (quotients.low == quotients.high) return {quotients.low, dividend.Plus(-quotients.low * divisor)};
  const Form quotient = knowledge_.Remember(Op::kDivide, dividend, divisor, world_.Fresh(quotients));
  const Form remainder =
      knowledge_.Remember(Op::kRemainder, dividend, divisor, world_.Fresh({0, divisor - 1}));
  if (const auto sum = Form::Combine(divisor, quotient, 1, remainder)) {
    AssumeAtMost(*sum, dividend);
    AssumeAtMost(dividend, *sum);
  }
  return {quotient, remainder};
}

// Neither by zero, nor a type's least number by -1.
bool Arithmetic::DividesSafely(NumberType type, const Form& left, const Form& right) const {
  if (knowledge_.ProvesAtMost(right.Negated(), -1) || knowledge_.ProvesAtMost(right, -2)) return true;
  return knowledge_.ProvesAtMost(right, -1) && knowledge_.ProvesAtMost(left.Negated(), RangeOf(type).high);
}

std::optional<Form> Arithmetic::Divide(Op op, const Form& left, const Form& right) {
  const Interval divisor = knowledge_.Bounds(right);
  if (divisor.low < 1) return std::nullopt;
  const bool natural = knowledge_.ProvesAtMost(left.Negated(), 0);
  if (natural && divisor.low == divisor.high) {
    const auto [quotient, remainder] = FloorDivision(left, divisor.low);
    return op == Op::kDivide ? quotient : remainder;
  }
  const Interval dividend = knowledge_.Bounds(left);
  if (op == Op::kDivide) {
    return world_.Fresh({std::min(dividend.low / divisor.low, dividend.low / divisor.high),
                         std::max(dividend.high / divisor.low, dividend.high / divisor.high)});
  }
  const Form remainder = world_.Fresh({natural ? 0 : std::clamp(dividend.low, 1 - divisor.high, Int{0}),
                                       std::clamp(dividend.high, Int{0}, divisor.high - 1)});
  AssumeAtMost(remainder.Plus(1), right);
  return remainder;
}

std::optional<Form> Arithmetic::ShiftRight(NumberType type, const Form& left, const Form& right) {
  if (right.is_constant()) return FloorDivision(left, Int{1} << (right.constant & (type.bits - 1))).first;
  const Interval bounds = knowledge_.Bounds(left);
  Interval counts = knowledge_.Bounds(right);
  if (!counts.Within({0, type.bits - 1})) counts = {0, type.bits - 1};
  return world_.Fresh({std::min(bounds.low >> counts.low, bounds.low >> counts.high),
                       std::max(bounds.high >> counts.low, bounds.high >> counts.high)});
}

std::optional<Form> Arithmetic::And(NumberType type, const Form& left, const Form& right) {
  if (left.is_constant())
    return right.is_constant() ? Form(left.constant & right.constant) : And(type, right, left);
  if (right.is_constant()) {
    if (IsPowerOfTwo(right.constant + 1)) return FloorDivision(left, right.constant + 1).second;
    if (const Int step = -Nearest(right.constant, type); IsPowerOfTwo(step))
      return Form::Combine(step, FloorDivision(left, step).first, 0, 0);
  }
  const Interval a = knowledge_.Bounds(left);
  const Interval b = knowledge_.Bounds(right);
  if (a.low < 0 && b.low < 0) return std::nullopt;
  const Int most = a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high);
  const Int stride = right.is_constant() ? right.constant & -right.constant : 1;
  auto result = Form::Combine(stride, world_.Fresh({0, most / stride}), 0, 0);
  if (result && a.low >= 0) AssumeAtMost(*result, left);
  return result;
}

std::optional<Form> Arithmetic::Or(Op op, const Form& left, const Form& right) {
  if (left.is_constant() && right.is_constant())
    return op == Op::kOr ? left.constant | right.constant : left.constant ^ right.constant;
  const Interval a = knowledge_.Bounds(left);
  const Interval b = knowledge_.Bounds(right);
  if (a.low < 0 || b.low < 0) return std::nullopt;
  const auto leaves_room = [](const Form& high_bits, Int low_bits) {
    return Gcd(high_bits.Stride(), high_bits.constant) % PowerOfTwoAbove(low_bits) == 0;
  };
  if (leaves_room(left, b.high) || leaves_room(right, a.high)) return Form::Combine(1, left, 1, right);
  // The bits above those of the smaller operand stay as they are.
  const Int most = std::max(a.high, b.high) | (PowerOfTwoAbove(std::min(a.high, b.high)) - 1);
  return world_.Fresh({op == Op::kOr ? std::max(a.low, b.low) : 0, std::min(most, a.high + b.high)});
}

Form Arithmetic::Least(const Form& left, const Form& right) {
  if (const auto difference = Form::Combine(1, left, -1, right)) {
    if (knowledge_.ProvesAtMost(*difference, 0)) return left;
    if (knowledge_.ProvesAtMost(difference->Negated(), 0)) return right;
  }
  const Interval a = knowledge_.Bounds(left);
  const Interval b = knowledge_.Bounds(right);
  const Form least = world_.Fresh({std::min(a.low, b.low), std::min(a.high, b.high)});
  AssumeAtMost(least, left);
  AssumeAtMost(least, right);
  return least;
}

std::optional<Form> Arithmetic::Nonlinear(Op op, NumberType type, const Form& left, const Form& right) {
  if (op == Op::kDivide || op == Op::kRemainder) {
    if (!left.is_constant() || !right.is_constant()) return Divide(op, left, right);
    return op == Op::kDivide ? left.constant / right.constant : left.constant % right.constant;
  }
  if (op == Op::kShiftRight) return ShiftRight(type, left, right);
  if (op == Op::kAnd) return And(type, left, right);
  if (op == Op::kMin) return Least(left, right);
  return op == Op::kMax ? Greatest(left, right) : Or(op, left, right);
}

Value Arithmetic::Apply(Op op, NumberType type, const Value& left, const Value& right) {
  if (op == Op::kShiftLeft) {
    // OpenCL C masks the count, and lets the result wrap even if it is signed.
    Interval counts = knowledge_.Bounds(Exact(right));
    if (counts.low == counts.high) counts.low = counts.high = counts.low & (type.bits - 1);
    if (!counts.Within({0, type.bits - 1})) return Unknown(type);
    const Form factor = world_.Fresh({Int{1} << counts.low, Int{1} << counts.high});
    return Wrapping(Op::kMultiply, type, left, {factor, type, false});
  }
  const bool is_linear = op == Op::kAdd || op == Op::kSubtract || op == Op::kMultiply;
  if (is_linear && !type.is_signed) return Wrapping(op, type, left, right);
  const Form a = Exact(left);
  const Form b = Exact(right);
  if (is_linear) {
    auto result =
        op == Op::kMultiply ? Product(a, b, RangeOf(type)) : Form::Combine(1, a, op == Op::kAdd ? 1 : -1, b);
    if (!result && op != Op::kMultiply)
      result = Form::Combine(1, world_.Fresh(knowledge_.Bounds(a)), op == Op::kAdd ? 1 : -1,
                             world_.Fresh(knowledge_.Bounds(b)));
    return result && knowledge_.ProvesWithin(*result, RangeOf(type)) ? Value{*result, type}
                                                                     : Value::Poison(type);
  }
  const bool divides = op == Op::kDivide || op == Op::kRemainder;
  if (divides && !DividesSafely(type, a, b)) return Value::Poison(type);
  // Dividing by a constant keeps its own memos, of a division that rounds down.
  const bool repeats = !(divides && b.is_constant()) && op != Op::kShiftRight;
  if (const Form* known = repeats ? knowledge_.Recall(op, a, b) : nullptr) return {*known, type};
  const auto result = Nonlinear(op, type, a, b);
  if (!result) return Unknown(type);
  return {repeats && !result->is_constant() ? knowledge_.Remember(op, a, b, *result) : *result, type};
}

}  // namespace clsan
