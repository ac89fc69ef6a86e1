#include "prover/reals.h"

#include <algorithm>
#include <cmath>

namespace clsan {
namespace {

constexpr double kUnit = 0x1p-24;
constexpr double kLargestReal = 0x1p36;
// The error allowed for one operation, relative to its operands: 32 units in a float's last place.
constexpr double kSlack = 0x1p-18;

double Below(double number) { return number - std::abs(number) * kSlack; }
double Above(double number) { return number + std::abs(number) * kSlack; }

}  // namespace

std::optional<Reals::Span> Reals::SpanOf(const Value& value) {
  const Interval bounds = knowledge_.Bounds(Arithmetic(world_, knowledge_).Exact(value));
  const double unit = value.type.is_real ? kUnit : 1;
  const Span span{static_cast<double>(bounds.low) * unit, static_cast<double>(bounds.high) * unit};
  return span.low > -kLargestReal && span.high < kLargestReal ? std::optional(span) : std::nullopt;
}

Value Reals::Within(std::optional<Span> span, NumberType type) {
  const double unit = type.is_real ? kUnit : 1;
  if (span && span->low > -kLargestReal && span->high < kLargestReal) {
    const Interval interval{static_cast<Int>(std::floor(span->low / unit)),
                            static_cast<Int>(std::ceil(span->high / unit))};
    if (interval.Within(RangeOf(type))) return {world_.Fresh(interval), type};
  }
  // The compiler may make anything of a real that does not fit, even a number outside the integer's type.
  return type.is_real ? Value{world_.Fresh(RangeOf(type)), type} : Value::Poison(type);
}

Value Reals::Constant(double number, NumberType type) { return Within(Span{number, number}, type); }

Value Reals::Convert(const Value& value, NumberType type) {
  const auto span = SpanOf(value);
  if (!span) return Within(span, type);
  return Within(type.is_real ? Span{Below(span->low), Above(span->high)}
                             : Span{std::trunc(span->low), std::trunc(span->high)},
                type);
}

Value Reals::Saturate(const Value& value, NumberType type) {
  const Interval range = RangeOf(type);
  const auto span = SpanOf(value);
  const Interval truncated =
      span ? Interval{static_cast<Int>(span->low), static_cast<Int>(span->high)} : range;
  return {world_.Fresh(truncated.ClampedTo(range)), type};
}

Value Reals::Round(const Value& value) {
  const auto span = SpanOf(value);
  return Within(span ? Span{std::floor(span->low), std::ceil(span->high)} : span, value.type);
}

Value Reals::Apply(Op op, NumberType type, const Value& left, const Value& right) {
  const auto a = SpanOf(left);
  const auto b = SpanOf(right);
  if (!a || !b) return Within(std::nullopt, type);
  const auto corners = [&](const auto& combine) {
    const auto [low, high] = std::minmax({combine(a->low, b->low), combine(a->low, b->high),
                                          combine(a->high, b->low), combine(a->high, b->high)});
    return Span{Below(low), Above(high)};
  };
  std::optional<Span> result;
  if (op == Op::kAdd) result = {Below(a->low) + Below(b->low), Above(a->high) + Above(b->high)};
  if (op == Op::kSubtract) result = {Below(a->low) - Above(b->high), Above(a->high) - Below(b->low)};
  if (op == Op::kMultiply) result = corners(std::multiplies());
  if (op == Op::kDivide && (b->low > 0 || b->high < 0)) result = corners(std::divides());
  if (op == Op::kMin) result = {std::min(a->low, b->low), std::min(a->high, b->high)};
  if (op == Op::kMax) result = {std::max(a->low, b->low), std::max(a->high, b->high)};
  return Within(result, type);
}

}  // namespace clsan
