// Writes a kernel's summary by hand, as the analyzer would from source, and proves a launch of it.
#pragma once

#include <functional>

#include "prover/proof.h"

namespace clsan {

inline constexpr NumberType kChar{8, true}, kUchar{8, false}, kShort{16, true}, kUshort{16, false};
inline constexpr NumberType kInt{32, true}, kUint{32, false}, kLong{64, true}, kUlong{64, false};
inline constexpr NumberType kFloat{32, true, true};

class Sketch {
 public:
  using Temp = int32_t;
  using Label = int64_t;
  struct Variable {
    uint32_t number;
    NumberType type;
  };

  Temp Emit(const Instruction& instruction);
  NumberType TypeOf(Temp value) const { return summary.code[value].type; }
  Temp Constant(int64_t value, NumberType type = kInt) {
    return Emit({.op = Op::kConstant, .type = type, .value = value});
  }
  Temp Real(double value);
  Temp Unknown(NumberType type = kInt) { return Emit({Op::kUnknown, type}); }
  // An int that overflows for some inputs.
  Temp Poison() { return With(Op::kAdd, Unknown(), 1); }
  // An int, along the first dimension.
  Temp Query(WorkItemQuery query);
  Temp Convert(Temp value, NumberType type) { return Emit({Op::kConvert, type, value}); }
  Temp Apply(Op op, Temp left, Temp right) { return Emit({op, TypeOf(left), left, right}); }
  Temp With(Op op, Temp left, int64_t right) { return Apply(op, left, Constant(right, TypeOf(left))); }
  // Adds a parameter with its argument, and gives its number.
  int64_t AddArgument(ParameterKind kind, ArgumentFacts argument);

  Variable Declare(Temp value);
  Temp Get(Variable variable) {
    return Emit({.op = Op::kGet, .type = variable.type, .value = variable.number});
  }
  void Set(Variable variable, Temp value);
  void Add(Variable variable, int64_t step) { Set(variable, With(Op::kAdd, Get(variable), step)); }

  Label NewLabel() { return summary.label_count++; }
  void Place(Label label) { Emit({.op = Op::kLabel, .value = label}); }
  void Jump(Label label, Op op = Op::kJump, Temp left = -1, Temp right = -1) {
    Emit({.op = op, .a = left, .b = right, .value = label});
  }
  void Maybe(const std::function<void()>& body);
  // `body` gets the label behind the loop.
  void Loop(const std::function<void(Label)>& body);
  // for (i = 0; i < count; ++i) body(i);
  void Count(Temp count, const std::function<void(Variable)>& body);

  // Each adds a site, and gives its number.
  uint32_t Check(Instruction check, const Site& site = {});
  uint32_t CheckIndex(Temp index, int64_t count) {
    return Check({.op = Op::kCheckIndex, .a = index, .b = Constant(count, kLong)});
  }
  // Adds checks at and just inside each end: the outer ones must be proved, and the inner ones must not.
  void ExpectRange(Temp value, int64_t low, int64_t high);
  // Adds a check with room for any int, which must not be proved.
  void ExpectPoison(Temp value);

  KernelInfo Kernel() const;
  std::shared_ptr<const Verdict> Prove() const;
  // Fails the test unless just the sites in `unsafe` stay unproved.
  void Verify() const;

  KernelSummary summary;
  Analysis analysis;
  KernelInfo kernel;
  LaunchFacts facts{.range = {.global = {64, 1, 1}}, .max_group = 256};
  std::vector<uint32_t> unsafe;
};

}  // namespace clsan
