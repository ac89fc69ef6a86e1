// Follows indices back, through variables and calls, to the expressions that they are computed from.
#include "analyzer/model/passes.h"

namespace clsan {
namespace {

class IndexFlow {
 public:
  explicit IndexFlow(const Program& program) : program_(program) {
    for (const Function& function : program.functions)
      ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) { Note(function, stmt); });
  }

  llvm::DenseSet<const Stmt*> Run() {
    while (!wanted_.empty()) Follow(wanted_.pop_back_val());
    return std::move(reached_);
  }

 private:
  void Note(const Function& function, const Stmt* stmt) {
    const ASTContext& context = function.unit->context();
    if (const Expr* target = TargetOf(stmt); target && isa<clang::BinaryOperator>(stmt))
      sources_[AnalyzeLvalue(context, target).variable].push_back(
          cast<clang::BinaryOperator>(stmt)->getRHS());
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* declaration : declarations->decls()) {
        if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && variable->hasInit())
          sources_[variable].push_back(variable->getInit());
      }
    }
    if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt); exit && exit->getRetValue())
      sources_[&function].push_back(exit->getRetValue());
    if (const Function* callee = program_.Callee(stmt)) {
      for (const auto [parameter, argument] :
           llvm::zip(callee->declaration->parameters(), cast<CallExpr>(stmt)->arguments()))
        sources_[static_cast<const VarDecl*>(parameter)].push_back(argument);
    }

    if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(stmt))
      wanted_.push_back(subscript->getIdx());
    if (const auto* sum = dyn_cast<clang::BinaryOperator>(stmt); sum && sum->getType()->isPointerType())
      wanted_.append({sum->getLHS(), sum->getRHS()});
    if (const Builtin* builtin = program_.BuiltinOf(stmt); builtin && builtin->role == Builtin::kVectorAccess)
      wanted_.push_back(cast<CallExpr>(stmt)->getArg(cast<CallExpr>(stmt)->getNumArgs() - 2));
  }

  // An index never depends on more of a real than its conversion, nor on a condition's bits.
  void Follow(const Stmt* stmt) {
    const auto* expr = dyn_cast<Expr>(stmt);
    if ((expr && expr->getType()->hasFloatingRepresentation()) || !reached_.insert(stmt).second) return;
    const Function* callee = program_.Callee(stmt);
    const void* holder = callee ? static_cast<const void*>(callee) : expr ? VariableOf(expr) : nullptr;
    if (const auto sources = sources_.find(holder); holder && sources != sources_.end())
      wanted_.append(std::exchange(sources->second, {}));
    if (callee || (expr && expr->isKnownToHaveBooleanValue())) return;
    for (const Stmt* child : RunningChildren(stmt)) {
      if (child != ControllingCondition(stmt)) wanted_.push_back(child);
    }
  }

  const Program& program_;
  // What is given to each variable, and what each function returns.
  llvm::DenseMap<const void*, llvm::SmallVector<const Stmt*, 2>> sources_;
  llvm::SmallVector<const Stmt*, 0> wanted_;
  llvm::DenseSet<const Stmt*> reached_;
};

}  // namespace

llvm::DenseSet<const Stmt*> PartsOfIndices(const Program& program) { return IndexFlow(program).Run(); }

}  // namespace clsan
