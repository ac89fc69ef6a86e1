// OpenCL C's integer operations on forms.
#pragma once

#include "layer/kernel/proof/knowledge.h"

namespace clsan {

struct Value {
  Form form;
  IntType type;
  // Otherwise the form is only congruent to the value, modulo the type's width.
  bool exact = true;
  // After a possible signed overflow, of which compilers may make anything.
  bool poisoned = false;
};

Interval RangeOf(IntType type);

class Arithmetic {
 public:
  Arithmetic(World& world, Knowledge& knowledge) : world_(world), knowledge_(knowledge) {}

  static Value Constant(Int bits, IntType type);
  Value Unknown(IntType type) { return {world_.Fresh(RangeOf(type)), type}; }
  // The form that equals the value.
  Form Exact(const Value& value);
  Value Convert(const Value& value, IntType type);
  Value Narrow24(const Value& value);
  Value Apply(Op op, IntType type, const Value& left, const Value& right);

 private:
  Value Wrapping(Op op, IntType type, const Value& left, const Value& right);
  std::optional<Form> Product(const Form& left, const Form& right, Interval limits);
  std::pair<Form, Form> FloorDivision(const Form& dividend, Int divisor);
  std::optional<Form> Nonlinear(Op op, IntType type, const Form& left, const Form& right);
  std::optional<Form> Divide(Op op, const Form& left, const Form& right);
  std::optional<Form> ShiftRight(IntType type, const Form& left, const Form& right);
  std::optional<Form> And(IntType type, const Form& left, const Form& right);
  std::optional<Form> Or(Op op, const Form& left, const Form& right);
  Form Least(const Form& left, const Form& right);
  void AssumeAtMost(const Form& smaller, const Form& larger);

  World& world_;
  Knowledge& knowledge_;
};

}  // namespace clsan
