// Floating-point values, as far as they lead to indices. Each is an interval of fixed-point numbers, wide
// enough for any rounding, contraction or fast-math reordering. One that nears its type's ends may also be
// infinite or NaN. No operand may be poisoned.
#pragma once

#include "prover/arithmetic.h"

namespace clsan {

class Reals {
 public:
  Reals(World& world, Knowledge& knowledge) : world_(world), knowledge_(knowledge) {}

  Value Constant(double number, NumberType type);
  // To or from a real type. Poison, if the type is an integer's and may not hold the value.
  Value Convert(const Value& value, NumberType type);
  Value Saturate(const Value& value, NumberType type);
  Value Round(const Value& value);
  Value Apply(Op op, NumberType type, const Value& left, const Value& right);

 private:
  struct Span {
    double low, high;
  };
  // Nothing if it may not be finite.
  std::optional<Span> SpanOf(const Value& value);
  Value Within(std::optional<Span> span, NumberType type);

  World& world_;
  Knowledge& knowledge_;
};

}  // namespace clsan
