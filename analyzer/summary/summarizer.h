// Lowers a kernel, with its callees inlined, to a KernelSummary.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "analyzer/model/provenance.h"

namespace clsan {

class Summarizer {
 public:
  // Thrown for what a summary cannot express.
  struct Unsupported {};

  explicit Summarizer(const Program& program) : program_(program) {}
  KernelSummary Run(const Function& kernel);
  size_t written() const { return summary_.code.size(); }

 private:
  using Temp = int32_t;
  using Label = uint32_t;
  // A number has one lane, and a short vector of integers several. A pointer is its object and its offset, an
  // image its object, a sampler its bits. Anything else has none.
  using Lanes = llvm::SmallVector<Temp, 4>;

  struct Frame {
    const Function* function;
    Label exit;
    uint32_t result;
    llvm::DenseMap<const VarDecl*, uint32_t> variables{};
    llvm::DenseMap<const void*, Label> labels{};  // Of cases and of goto's targets.
    llvm::DenseSet<const void*> placed{};
    std::vector<Label> breaks, continues;
  };

  // statements.cc
  void Statement(const Stmt* stmt);
  void Declare(const VarDecl& variable, const Lanes& value);
  void Loop(const Stmt* loop);
  void Switch(const clang::SwitchStmt& choice);
  Label LabelOf(const void* target);
  Lanes Inline(const Function& callee, const std::vector<Lanes>& arguments);

  // expressions.cc
  Lanes Value(const Expr* expr);
  Lanes Evaluate(const Expr* expr);
  Lanes Load(const Expr* access, const Expr* expr);
  Lanes TableEntry(const VarDecl& table, QualType type);
  Lanes Cast(const clang::CastExpr& conversion);
  Lanes Unary(const clang::UnaryOperator& operation);
  Lanes Binary(const clang::BinaryOperator& operation);
  Lanes Arithmetic(clang::BinaryOperatorKind kind, QualType type, const Lanes& left, const Lanes& right);
  Lanes Update(const Expr& operation, llvm::function_ref<Lanes(const Lanes&)> compute, bool yields_old);
  Lanes Choose(QualType type, const Expr* condition, llvm::function_ref<Lanes(bool)> value);
  Lanes Address(const Expr* lvalue);
  Lanes Moved(const Lanes& pointer, Temp index, int64_t element_size);
  Lanes Converted(const Lanes& value, QualType type);
  Lanes Opaque(const Expr* expr);
  void CheckAccess(std::optional<uint32_t> site, const Lanes& address,
                   std::optional<Temp> bytes = std::nullopt);
  void CheckConversion(const Expr& conversion, std::optional<Temp> real);
  void CheckOperation(const Expr& operation, const Lanes& result);
  void CheckDivisor(const Expr& operation, const Lanes& divisor);

  // conditions.cc
  void JumpIf(const Expr* condition, bool truth, Label target);
  void JumpOnComparison(const clang::BinaryOperator& comparison, bool truth, Label target);
  bool JumpOnLanes(const CallExpr& call, bool truth, Label target);
  void Compare(clang::BinaryOperatorKind kind, Temp left, Temp right, Label target);
  bool IsPure(const Expr* expr, bool fixed_only) const;

  // calls.cc
  Lanes Call(const CallExpr& call);
  Lanes PlainCall(const CallExpr& call, const Builtin& builtin, const std::vector<Lanes>& arguments);
  Temp IntegerCall(const Builtin& builtin, NumberType type, size_t lane, const std::vector<Lanes>& arguments);
  Temp RealCall(const Builtin& builtin, NumberType type, const std::vector<Lanes>& arguments);
  Lanes Conversion(const Builtin& builtin, const CallExpr& call, Lanes value);
  Temp Clamp(Temp value, Temp low, Temp high);
  void CheckImage(const CallExpr& call, const std::vector<Lanes>& arguments);
  void FollowCopies(const CallExpr& call, const Builtin& builtin);
  void CheckPointers(const CallExpr& call, const Builtin& builtin, const std::vector<Lanes>& arguments);

  // emit.cc
  const ASTContext& context() const { return frames_.back().function->unit->context(); }
  std::vector<NumberType> LaneTypes(QualType type) const;
  Temp Emit(Instruction instruction);
  Temp Constant(int64_t value, NumberType type = {});
  Temp Convert(Temp value, NumberType type);
  NumberType TypeOf(Temp value) const { return summary_.code[value].type; }
  Lanes Unknown(QualType type);
  // What a real that is not followed converts to: perhaps not even a value of the type.
  Lanes FromUnknownReal(QualType type);
  uint32_t NewVariable(QualType type);
  Lanes Get(uint32_t variable, QualType type);
  void Set(uint32_t variable, const Lanes& value);
  void LeaveUnproved(uint32_t site) {
    Emit({.op = Op::kCheckIndex, .a = Constant(1), .b = Constant(1), .value = site});
  }
  Label NewLabel() { return summary_.label_count++; }
  void Place(Label label) { Emit({.op = Op::kLabel, .value = label}); }
  void Jump(Label label, Op op = Op::kJump, Temp left = -1, Temp right = -1) {
    Emit({.op = op, .a = left, .b = right, .value = label});
  }

  static constexpr NumberType kOffset{64, true}, kWrapping{64, false};

  const Program& program_;
  KernelSummary summary_;
  // A compiler may pass the surplus bits of such a conversion on through memory, which is not followed.
  bool may_overflow_narrow_types_ = false;
  std::deque<Frame> frames_;
  std::map<uint32_t, uint32_t>
      unawaited_;  // By the site of a copy, a variable that is 1 until the next wait.
  llvm::DenseSet<uint32_t> lowered_sites_;
  llvm::DenseMap<const VarDecl*, std::optional<std::pair<int64_t, int64_t>>> table_ranges_;
};

}  // namespace clsan
