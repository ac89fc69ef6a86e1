// Asynchronous copies whose events no wait can get.
#include "analyzer/model/control_flow.h"
#include "analyzer/model/passes.h"

namespace clsan {

bool LosesItsEvent(const Program& program, const Function& function, const CallExpr& copy) {
  const ASTContext& context = function.unit->context();
  // A copy that joins an earlier one's event is awaited with that.
  if (ConstantOf(context, copy.getArg(copy.getNumArgs() - 1)->IgnoreParenCasts()) != 0) return false;
  if (program.IsDiscarded(&copy)) return true;
  const Stmt* start = nullptr;
  const VarDecl* holder = nullptr;
  llvm::DenseSet<const Stmt*> harmless;  // Pointers that are not kept.
  llvm::DenseSet<const VarDecl*> escaped;
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) {
    const auto* assignment = dyn_cast<clang::BinaryOperator>(stmt);
    if (assignment && assignment->isAssignmentOp() && assignment->getRHS()->IgnoreParens() == &copy &&
        program.IsDiscarded(assignment)) {
      start = assignment;
      holder = AnalyzeLvalue(context, assignment->getLHS()).variable;
    }
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* declaration : declarations->decls()) {
        const auto* variable = dyn_cast<VarDecl>(declaration);
        if (!variable || !variable->hasInit() || variable->getInit()->IgnoreParens() != &copy) continue;
        start = &copy;
        holder = variable;
      }
    }
    if (const Builtin* builtin = program.BuiltinOf(stmt); builtin && builtin->role == Builtin::kWaitForCopies)
      ForEachInside(stmt, [&](const Stmt* part) { harmless.insert(part); });
    if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(stmt)) harmless.insert(element->getBase());
    if (const Expr* addressed = AddressedLvalue(stmt); addressed && !harmless.contains(stmt))
      escaped.insert(AnalyzeLvalue(context, addressed).variable);
  });
  return holder && !escaped.contains(holder) &&
         !ControlFlow(*function.declaration).MayBeUsedAfter(start, *holder);
}

}  // namespace clsan
