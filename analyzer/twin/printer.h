// Spells out a plan for one unit.
//
// Each changed expression becomes `__builtin_choose_expr(__clsan_mark + N, new form, 0)`. That is a primary
// expression whatever stands around it, and it lets verify.h find the new form again. The original operator
// stays inside, so the compiler orders and contracts the arithmetic as it did.
#pragma once

#include "analyzer/twin/spelling.h"
#include "analyzer/twin/verify.h"

namespace clsan {

class Printer {
 public:
  Printer(const TwinPlan& plan, const SourceUnit& source)
      : plan_(plan), program_(plan.program), source_(source), spell_(source, plan) {}
  std::string Run();
  const Marks& marks() const { return marks_; }

 private:
  using Span = SourceUnit::Span;
  struct Edit {
    Span span;
    std::string text;
  };
  using Edits = std::vector<Edit>;

  // The variables of one check, inside the statement expression that holds it.
  struct Operand {
    const Check& check;
    std::string pointer, bounds, address;
  };

  // printer.cc
  std::string Apply(Span span, Edits edits) const;
  void Collect(const Stmt* stmt, Edits& edits);
  void CollectInside(const Stmt* stmt, Edits& edits);
  std::string Text(const Stmt* stmt, bool with_votes = true);
  std::string Print(const Expr& expr, std::monostate);
  // `({ statements T result = value; result; })`
  std::string Yield(const std::string& statements, QualType type, const std::string& value) const;

  // print_functions.cc
  void CollectFunction(const FunctionDecl& declaration, Edits& edits);
  std::string CalledName(const Function& function) const;
  std::string CalledHead(const Function& function, const FunctionDecl& declaration,
                         const std::string& parameters) const;
  std::string Prototypes(const Function& caller);
  std::string EntryParameters(const FunctionDecl& declaration) const;
  std::string EntryPrologue() const;
  std::string CalledPrologue() const;
  std::string Body(bool as_entry);
  std::string Print(const Expr& expr, const CallWithBounds& planned);

  // print_bounds.cc
  std::string AddressOf(const std::string& pointer, Space space) const;
  std::string Print(const Bounds& bounds) const;
  std::string Listing(uint32_t object, const std::string& bounds) const;
  std::string Storage() const;
  std::string Wrap(const Expr& expr, const std::string& text, const KeepBounds& planned) const;
  std::string Wrap(const Expr& expr, const std::string& text, const Locate& planned);
  std::string Wrap(const Expr& expr, const std::string& text, const Enlist& planned) const;

  // print_accesses.cc
  Operand OperandOf(const Check& check, unsigned number = 0) const;
  std::string Evaluate(const Operand& operand, const std::string& pointer) const;
  static std::string Fits(const Operand& operand);
  static std::string Watch(const Operand& operand, const std::string& stored, const Lvalue* lvalue = nullptr);
  static std::string DeclareCopy(const Operand& operand, const std::string& type);
  static std::string Salvage(const Operand& operand, bool stores);
  static std::string Store(const Operand& operand, const std::string& type, const std::string& lanes = "",
                           const Lvalue* lvalue = nullptr);
  struct Selection;
  void Select(const Expr* lvalue, const Expr* whole, Selection& selection);
  struct AccessSteps;
  void AddTagSteps(const Expr& expr, const Lvalue& lvalue, const AccessTags& planned,
                   AccessSteps& steps) const;
  AccessSteps StepsOf(const Expr& expr, const CheckedAccess& planned);
  std::string PrintChange(const Expr& expr, const CheckedAccess& planned, const AccessSteps& steps);
  std::string Print(const Expr& expr, const CheckedAccess& planned);
  std::string Wrap(const Expr& expr, const std::string& text, const GuardDivisor& planned) const;
  std::string Wrap(const Expr& expr, const std::string& text, const GuardIndex& planned) const;

  // print_operations.cc
  // For an update, `fetch` is the statements that make `target` ready.
  std::string PrintOperation(const Expr& expr, const CheckedOperation& planned, const std::string& fetch,
                             const std::string& target);
  std::string Print(const Expr& expr, const CheckedOperation& planned) {
    return PrintOperation(expr, planned, "", "");
  }

  // print_tags.cc
  static std::string Collector(uint32_t number);
  std::string PlaceText(const VarDecl& variable) const;
  struct TagRange;
  TagRange RangeOf(const TagPlace& place, const Lvalue& lvalue) const;
  static std::string SingleTag(const TagRange& range, uint64_t begin, uint64_t bytes);
  std::string ReadTags(const TagPlace& place, const Lvalue& lvalue) const;
  std::string WriteTags(const TagPlace& place, const Lvalue& lvalue, const std::string& tag) const;
  std::string FillTags(const VarDecl& variable, const std::string& tag) const;
  std::string IsFinite(const std::string& value, QualType type) const;
  std::string UseTag(const TagUse& use, const std::string& tag, const std::string& value,
                     QualType type) const;
  std::string Blame(const CheckedOperation& planned, const std::vector<std::string>& operands,
                    QualType result) const;
  std::string Wrap(const Expr& expr, const std::string& text, const PassTag& planned) const;
  std::string Wrap(const Expr& expr, const std::string& text, const CollectTags& planned) const;
  std::string Wrap(const Expr& expr, const std::string& text, const ClearTags& planned) const;

  // print_builtins.cc
  struct Arguments {
    std::string setup;
    std::vector<std::string> texts;
  };
  Arguments EvaluateArguments(const CallExpr& call, const std::map<unsigned, Check>& checks = {},
                              uint32_t stride = 0);
  std::string Print(const Expr& expr, const CheckedBuiltin& planned);
  std::string PrintVectorAccess(const CallExpr& call, const CheckedBuiltin& planned);
  std::string PrintAtomic(const CallExpr& call, const CheckedBuiltin& planned);
  std::string PrintResultPointer(const CallExpr& call, const CheckedBuiltin& planned);
  std::string PrintAsyncCopy(const CallExpr& call, const CheckedBuiltin& planned);
  static std::string Wrap(const Expr& expr, const std::string& text, const AwaitCopy& planned);
  std::string Print(const Expr& expr, const CheckedImageAccess& planned);
  std::string Print(const Expr& expr, const CheckedConversion& planned);
  std::string Print(const Expr& expr, const Synchronization& planned);

  // print_control.cc
  void CollectStatement(const Stmt* stmt, const StatementPlan& planned, Edits& edits);
  void CollectGuard(const Stmt* stmt, const StatementPlan& planned, Edits& edits) const;
  void CollectRejoining(const clang::CompoundStmt& block, Edits& edits);
  void CollectRotated(const Stmt* loop, Edits& edits);
  size_t HeaderEnd(const Stmt* loop) const;
  std::string PrintHop(const Stmt* stmt, const Hop& hop);
  std::string PrintVote(const Vote& vote, const std::string& choice, bool on_jump);
  std::string RegionEnd(const Region& region);
  std::string Wrap(const Expr& expr, const std::string& text, const Vote& planned);
  std::string Wrap(const Expr& expr, const std::string& text, const StopWithGroup& planned) const;

  const ASTContext& context() const { return source_.context(); }
  const FunctionPlan& own() const { return plan_.functions.find(function_)->second; }

  const TwinPlan& plan_;
  const Program& program_;
  const SourceUnit& source_;
  const Spelling spell_;
  Marks marks_;
  const Function* function_ = nullptr;
  bool is_entry_ = false;
  bool is_looking_ahead_ = false;             // Then the tags are not yet those of the values.
  llvm::DenseSet<const Function*> declared_;  // Whose called forms the text so far declares.
};

}  // namespace clsan
