#include "analyzer/model/look_ahead.h"

namespace clsan {
namespace {

using Step = LookAhead::Step;

Step InitializerStep(const Stmt* init) {
  if (isa<clang::DeclStmt>(init)) return {Step::kDeclaration, init};
  const auto* assignment = dyn_cast<clang::BinaryOperator>(init);
  const bool sets_counter = assignment && assignment->getOpcode() == clang::BO_Assign &&
                            VariableOf(assignment->getLHS()) && assignment->getType()->isIntegerType();
  return {sets_counter ? Step::kAssignment : Step::kSkipped, init};
}

// Follows the statements, and the first pass of loops, up to a barrier or a jump.
const Stmt* FindBarrier(const Program& program, llvm::ArrayRef<const Stmt*> statements,
                        std::vector<Step>& path) {
  for (const Stmt* stmt : statements) {
    if (const auto* attributed = dyn_cast<clang::AttributedStmt>(stmt)) stmt = attributed->getSubStmt();
    if (program.SiteOf(stmt, Program::kBarrier)) return stmt;
    const size_t length = path.size();
    const Stmt* barrier = nullptr;
    if (const Stmt* body = LoopBody(stmt)) {
      const auto* counted = dyn_cast<clang::ForStmt>(stmt);
      if (counted && counted->getInit()) path.push_back(InitializerStep(counted->getInit()));
      if (LoopCondition(stmt) && !isa<clang::DoStmt>(stmt))
        path.push_back({Step::kTest, LoopCondition(stmt)});
      barrier = FindBarrier(program, body, path);
    } else if (isa<clang::CompoundStmt>(stmt)) {
      barrier = FindBarrier(program, RunningChildren(stmt), path);
    }
    if (barrier || HasJump(stmt)) return barrier;
    path.resize(length);
    path.push_back({isa<clang::DeclStmt>(stmt) ? Step::kDeclaration : Step::kSkipped, stmt});
  }
  return nullptr;
}

// What the tests depend on, gathered from the last step to the first.
class Dependencies {
 public:
  Dependencies(const Program& program, const ASTContext& context) : program_(program), context_(context) {}

  bool Matters(const Step& step) const {
    if (step.kind == Step::kAssignment) return variables_.contains(VariableOf(TargetOf(step.stmt)));
    if (step.kind != Step::kDeclaration) return step.kind == Step::kTest;
    return llvm::any_of(cast<clang::DeclStmt>(step.stmt)->decls(), [&](const clang::Decl* declaration) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      return variable ? variables_.contains(variable) : has_tests_;
    });
  }

  // Returns false if the step cannot be run ahead of time.
  bool Add(const Step& step) {
    if (step.kind == Step::kTest) {
      has_tests_ = true;
      return AddValue(step.stmt);
    }
    if (const auto* assignment = dyn_cast<clang::BinaryOperator>(step.stmt)) {
      const VarDecl* counter = VariableOf(assignment->getLHS());
      variables_.erase(counter);
      return program_.IsRegister(counter) && AddValue(assignment->getRHS()) && !variables_.contains(counter);
    }
    const auto is_register = [&](const clang::Decl* declaration) {
      return isa<VarDecl>(declaration) && program_.IsRegister(cast<VarDecl>(declaration));
    };
    return llvm::all_of(cast<clang::DeclStmt>(step.stmt)->decls(), is_register) &&
           llvm::all_of(RunningChildren(step.stmt), [&](const Stmt* value) { return AddValue(value); });
  }

  bool MayBeChangedBy(const Stmt* stmt) const {
    const auto is_changeable = [&](const Stmt* part) {
      const VarDecl* variable = isa<Expr>(part) ? VariableOf(cast<Expr>(part)) : nullptr;
      return variables_.contains(variable) && !program_.IsFixed(variable);
    };
    return AnyInside(stmt, [&](const Stmt* inner) {
      const bool has_effects = isa<Expr>(inner) && cast<Expr>(inner)->HasSideEffects(context_);
      return (has_tests_ && isa<clang::AsmStmt>(inner)) || (has_effects && reads_memory_) ||
             AnyInside(TargetOf(inner), is_changeable);
    });
  }

 private:
  bool AddValue(const Stmt* value) {
    AddNames(value);
    return !cast<Expr>(value)->HasSideEffects(context_);
  }

  // Even those under sizeof, since they must be in scope.
  void AddNames(const Stmt* stmt) {
    if (const auto* expr = dyn_cast<Expr>(stmt)) {
      const VarDecl* variable = VariableOf(expr);
      if (variable) variables_.insert(variable);
      reads_memory_ |= (variable && !program_.IsRegister(variable)) || expr->getType()->isImageType() ||
                       (expr->getType()->isPointerType() && !expr->getType()->isFunctionPointerType());
    }
    for (const Stmt* child : stmt->children()) {
      if (child) AddNames(child);
    }
  }

  const Program& program_;
  const ASTContext& context_;
  llvm::DenseSet<const VarDecl*> variables_;
  bool has_tests_ = false, reads_memory_ = false;
};

}  // namespace

bool HasJump(const Stmt* stmt) {
  return AnyInside(stmt, [](const Stmt* inner) { return JumpOf(inner) != Jump::kNone; });
}

LookAhead LookAheadThrough(const Program& program, const ASTContext& context,
                           llvm::ArrayRef<const Stmt*> statements) {
  std::vector<Step> path;
  LookAhead ahead{FindBarrier(program, statements, path)};
  if (!ahead.barrier) return {};
  Dependencies dependencies(program, context);
  for (const Step& step : llvm::reverse(path)) {
    const bool matters = dependencies.Matters(step);
    if (matters ? !dependencies.Add(step) : dependencies.MayBeChangedBy(step.stmt)) return {};
    if (matters) ahead.steps.push_back(step);
  }
  std::ranges::reverse(ahead.steps);
  return ahead;
}

}  // namespace clsan
