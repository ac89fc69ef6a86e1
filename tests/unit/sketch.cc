#include "tests/unit/sketch.h"

#include <gtest/gtest.h>

#include <set>

#include "prover/validation.h"

namespace clsan {

Sketch::Temp Sketch::Emit(const Instruction& instruction) {
  summary.code.push_back(instruction);
  return static_cast<Temp>(summary.code.size() - 1);
}

Sketch::Temp Sketch::Real(double value) {
  return Constant(std::bit_cast<int64_t>(double{static_cast<float>(value)}), kFloat);
}

Sketch::Temp Sketch::Query(WorkItemQuery query) {
  return Convert(
      Emit({.op = Op::kWorkItem, .type = kUlong, .a = Constant(0), .value = static_cast<int64_t>(query)}),
      kInt);
}

int64_t Sketch::AddArgument(ParameterKind kind, ArgumentFacts argument) {
  kernel.parameters.push_back({.kind = kind});
  facts.arguments.push_back(std::move(argument));
  return std::ssize(facts.arguments) - 1;
}

Sketch::Variable Sketch::Declare(Temp value) {
  const Variable variable{summary.variable_count++, TypeOf(value)};
  Set(variable, value);
  return variable;
}

void Sketch::Set(Variable variable, Temp value) {
  Emit({.op = Op::kSet, .type = variable.type, .a = value, .value = variable.number});
}

void Sketch::Maybe(const std::function<void()>& body) {
  const Label end = NewLabel();
  Jump(end, Op::kJumpMaybe);
  body();
  Place(end);
}

void Sketch::Loop(const std::function<void(Label)>& body) {
  const uint32_t outer_variables = summary.variable_count;
  const size_t number = summary.loops.size();
  summary.loops.emplace_back();
  const Label end = NewLabel();
  const Temp head = Emit({.op = Op::kLoop, .value = static_cast<int64_t>(number)});
  body(end);
  std::set<uint32_t> modified;
  for (size_t i = head; i < summary.code.size(); ++i) {
    const Instruction& instruction = summary.code[i];
    if (instruction.op == Op::kSet && instruction.value < outer_variables) modified.insert(instruction.value);
  }
  summary.loops[number] = {.end = static_cast<uint32_t>(Emit({Op::kLoopEnd})),
                           .modified = {modified.begin(), modified.end()},
                           .is_read_later = true};
  Place(end);
}

void Sketch::Count(Temp count, const std::function<void(Variable)>& body) {
  const Variable i = Declare(Constant(0, TypeOf(count)));
  Loop([&](Label end) {
    Jump(end, Op::kJumpIfLessEqual, count, Get(i));
    body(i);
    Add(i, 1);
  });
}

uint32_t Sketch::Check(Instruction check, const Site& site) {
  const auto number = static_cast<uint32_t>(analysis.sites.size());
  analysis.sites.push_back(site);
  kernel.sites.push_back(number);
  check.value = check.op == Op::kCheckCoordinate ? number << 2 : number;
  Emit(check);
  return number;
}

void Sketch::ExpectRange(Temp value, int64_t low, int64_t high) {
  const Temp index = With(Op::kSubtract, Convert(value, kLong), low);
  CheckIndex(index, high - low + 1);
  unsafe.push_back(CheckIndex(index, high - low));
  unsafe.push_back(CheckIndex(With(Op::kSubtract, index, 1), INT64_MAX));
}

void Sketch::ExpectPoison(Temp value) {
  unsafe.push_back(CheckIndex(With(Op::kSubtract, Convert(value, kLong), INT32_MIN), INT64_MAX));
}

KernelInfo Sketch::Kernel() const {
  KernelInfo whole = kernel;
  whole.summary = summary;
  return whole;
}

std::shared_ptr<const Verdict> Sketch::Prove() const {
  if (!IsWellFormed(summary, kernel)) throw std::logic_error("the sketch is not well formed");
  return clsan::Prove(analysis, Kernel(), facts);
}

void Sketch::Verify() const {
  const auto verdict = Prove();
  EXPECT_STREQ(verdict->broken_invariant, nullptr);
  EXPECT_EQ(verdict->unproved, unsafe);
}

}  // namespace clsan
