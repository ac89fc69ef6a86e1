#pragma once

#include "analyzer/model/divergence.h"
#include "analyzer/model/provenance.h"
#include "analyzer/twin/plan.h"

namespace clsan {

void AllotTags(TwinPlan& plan, const Function& function);

// Plans one function. It visits parents before their children.
class Planner {
 public:
  // `divergence` is null unless groups may split.
  Planner(TwinPlan& plan, const Function& function, const LoopAnalysis& loops,
          const DivergenceAnalysis* divergence)
      : plan_(plan),
        program_(plan.program),
        function_(function),
        own_(plan.functions[&function]),
        loops_(loops),
        divergence_(divergence) {}
  void Run();

 private:
  // plan.cc
  void Visit(const Stmt* stmt);
  void Wrap(const Stmt* expr, Wrapper wrapper) {
    plan_.expressions[expr].wrappers.push_back(std::move(wrapper));
  }
  // The site's first counter in the log, if it is to be checked.
  std::optional<uint32_t> CounterOf(const Stmt* stmt, int which) const;
  std::optional<Check> CheckOf(const Stmt* stmt, int which, llvm::function_ref<Provenance()> provenance);
  void PlanExpression(const Expr* expr);
  std::optional<CheckedOperation> PlanOperation(const Expr& expr);
  Replacement PlanAccess(const Expr& expr, const Lvalue& lvalue);
  Replacement PlanCall(const CallExpr& call);
  Replacement PlanBuiltin(const CallExpr& call, const Builtin& builtin);

  // plan_bounds.cc
  Bounds HolderOf(const void* owner);
  Bounds BoundsOf(const Provenance& provenance, Space space);
  Bounds BoundsOf(const Expr* value);
  Bounds BoundsOfVariable(const VarDecl& variable) const;
  void Keep(const Expr* pointer, const Bounds& to);
  Enlist List(const VarDecl& variable);
  void PlanBounds(const Stmt* stmt);
  void PlanDeclarations(const clang::DeclStmt& declarations);
  bool NeedsPin(const VarDecl& variable) const;
  void PlanParameters();

  // plan_tags.cc
  void PlanTags(const Stmt* stmt);
  void Follow(const Expr* value, Outflow to);
  void FollowOperands(const Expr* value, Outflow to);
  CollectTags& Collect(const Expr* value);
  // If anything wants the expression's tag.
  void PassOn(const Expr& expr, decltype(PassTag::from) from);
  std::optional<AccessTags> PlanAccessTags(const Expr& expr, const Lvalue& lvalue);
  void PlanInitializer(const VarDecl& variable, const Expr* value, bool is_element);
  void PlanDeclarationTags(const Stmt& holder, const clang::DeclStmt& declarations);
  void PlanBuiltinTags(const CallExpr& call, const Builtin& builtin);

  // plan_control.cc
  void PlanGuard(const Stmt* stmt);
  Replacement PlanSynchronization(const CallExpr& call, const Builtin& builtin);
  Vote VoteAt(const Stmt* stmt) const;
  Hop HopTo(const Stmt* destination, Jump jump) const;
  void PlanJump(const Stmt* stmt);
  Region CloseRegion(const Stmt* stmt);

  const ASTContext& context() const { return function_.unit->context(); }
  size_t BeginOf(const Stmt* stmt) const { return function_.unit->SpanOf(stmt).begin; }

  TwinPlan& plan_;
  const Program& program_;
  const Function& function_;
  FunctionPlan& own_;
  const LoopAnalysis& loops_;
  const DivergenceAnalysis* divergence_;
  const Reach synchronizes_{program_, Synchronizes};
  llvm::DenseSet<const Stmt*> yielding_blocks_, loop_headers_;
  llvm::DenseMap<const Expr*, Outflow> outflows_;  // Of those that are yet to be visited.
  // The regions around the current statement, with their numbers.
  std::vector<std::pair<const Stmt*, size_t>> regions_;
  size_t region_count_ = 0;
};

}  // namespace clsan
