// OpenCL C's integer operations on forms. Each result covers all that its operands could give on the path.
// No operand may be poisoned: the interpreter passes poison on by itself.
#pragma once

#include "prover/knowledge.h"

namespace clsan {

struct Value {
  Form form;
  NumberType type;
  // Otherwise the form is only congruent to the value, modulo the type's width.
  bool exact = true;
  // The result of something that may be undefined, such as a signed overflow. Compilers may make anything of
  // it, even a number outside its type, so it has no form.
  bool poisoned = false;

  static Value Poison(NumberType type) { return {.type = type, .poisoned = true}; }
};

Interval RangeOf(NumberType type);

class Arithmetic {
 public:
  Arithmetic(World& world, Knowledge& knowledge) : world_(world), knowledge_(knowledge) {}

  static Value Constant(Int bits, NumberType type);
  Value Unknown(NumberType type) { return {world_.Fresh(RangeOf(type)), type}; }
  // The form that equals the value, which must not be poisoned.
  Form Exact(const Value& value);
  std::optional<Form> UnlessPoisoned(const Value& value);
  Value Convert(const Value& value, NumberType type);
  Value Saturate(const Value& value, NumberType type);
  Value Narrow24(const Value& value);
  Value Apply(Op op, NumberType type, const Value& left, const Value& right);
  void AssumeAtMost(const Form& smaller, const Form& larger);

 private:
  Value Wrapping(Op op, NumberType type, const Value& left, const Value& right);
  std::optional<Form> Product(const Form& left, const Form& right, Interval limits);
  std::pair<Form, Form> FloorDivision(const Form& dividend, Int divisor);
  std::optional<Form> Nonlinear(Op op, NumberType type, const Form& left, const Form& right);
  bool DividesSafely(NumberType type, const Form& left, const Form& right) const;
  std::optional<Form> Divide(Op op, const Form& left, const Form& right);
  std::optional<Form> ShiftRight(NumberType type, const Form& left, const Form& right);
  std::optional<Form> And(NumberType type, const Form& left, const Form& right);
  std::optional<Form> Or(Op op, const Form& left, const Form& right);
  Form Least(const Form& left, const Form& right);
  Form Greatest(const Form& left, const Form& right) {
    return Least(left.Negated(), right.Negated()).Negated();
  }

  World& world_;
  Knowledge& knowledge_;
};

}  // namespace clsan
