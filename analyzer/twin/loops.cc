#include "analyzer/twin/loops.h"

namespace clsan {

LoopAnalysis::LoopAnalysis(const Program& program, const llvm::SetVector<const Function*>& functions, const std::vector<uint32_t>& checked_sites)
    : program_(program), checked_sites_(checked_sites) {
  do {
    changed_ = false;
    for (const Function* function : functions) {
      current_ = function;
      Spread(function->unit->context(), function->declaration->getBody(), false, nullptr);
    }
  } while (changed_);
  for (const Function* function : functions) {
    ForEachInside(function->declaration->getBody(), [&](const Stmt* stmt) {
      if (!LoopBody(stmt)) return;
      guards_[stmt] = Judge(function->unit->context(), stmt);
      has_group_guards_ |= guards_[stmt] == LoopGuard::kGroup;
    });
  }
}

template <class Predicate>
bool LoopAnalysis::Reaches(const Stmt* stmt, const Predicate& holds, llvm::DenseMap<const Function*, bool>& known) const {
  return AnyInside(stmt, [&](const Stmt* inner) {
    const Function* callee = program_.Callee(inner);
    if (!callee) return holds(inner);
    if (known.try_emplace(callee, false).second) {
      const bool found = Reaches(callee->declaration->getBody(), holds, known);
      known[callee] = found;
    }
    return known[callee];
  });
}

void LoopAnalysis::Taint(const void* what) { changed_ |= what && tainted_.insert(what).second; }

bool LoopAnalysis::ReadsData(const Stmt* stmt) const {
  return AnyInside(stmt, [&](const Stmt* inner) {
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(inner)) {
      const auto* variable = dyn_cast<VarDecl>(reference->getDecl());
      return variable && (tainted_.contains(variable) || (program_.IsExposed(variable) && !variable->getType()->isArrayType()));
    }
    return tainted_.contains(program_.Callee(inner)) || program_.SiteOf(inner, Program::kAccess) || program_.SiteOf(inner, 0) || program_.SiteOf(inner, 1);
  });
}

// `loop` is the one that a break here would leave.
void LoopAnalysis::Spread(const ASTContext& context, const Stmt* stmt, bool under_data, const Stmt* loop) {
  if (const Expr* target = TargetOf(stmt); target && (under_data || ReadsData(stmt))) Taint(AnalyzeLvalue(context, target).variable);
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && ReadsData(variable->getInit())) Taint(variable);
    }
  }
  if (const Function* callee = program_.Callee(stmt)) {
    for (const auto [parameter, argument] : llvm::zip(callee->declaration->parameters(), cast<CallExpr>(stmt)->arguments())) {
      if (ReadsData(argument)) Taint(static_cast<const VarDecl*>(parameter));
    }
  }
  if (isa<clang::ReturnStmt>(stmt) && (under_data || ReadsData(stmt))) Taint(current_);
  if (under_data && isa<clang::BreakStmt, clang::ContinueStmt>(stmt)) Taint(loop);
  if (under_data && isa<clang::ReturnStmt, clang::GotoStmt>(stmt)) {
    for (const Stmt* open : open_loops_) Taint(open);
  }

  const Expr* condition = LoopCondition(stmt);
  if (const auto* branch = dyn_cast<clang::IfStmt>(stmt)) condition = branch->getCond();
  if (const auto* choice = dyn_cast<clang::SwitchStmt>(stmt)) condition = choice->getCond();
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(stmt)) condition = choice->getCond();
  const bool is_loop = LoopBody(stmt) != nullptr;
  if (is_loop && ReadsData(condition)) Taint(stmt);
  if (is_loop) open_loops_.push_back(stmt);
  under_data |= is_loop ? tainted_.contains(stmt) : ReadsData(condition);
  for (const Stmt* child : RunningChildren(stmt)) {
    // A for loop's own counter is set afresh, however the loop was reached.
    const auto* counted = dyn_cast<clang::ForStmt>(stmt);
    const bool own_counter = counted && counted->getInit() && child == counted->getInc() && isa<clang::DeclStmt>(counted->getInit());
    Spread(context, child, under_data && !own_counter, is_loop ? stmt : loop);
  }
  if (is_loop) open_loops_.pop_back();
}

LoopGuard LoopAnalysis::Judge(const ASTContext& context, const Stmt* loop) {
  const auto synchronizes = [](const Stmt* stmt) {
    const auto* call = dyn_cast<CallExpr>(stmt);
    return call && llvm::is_contained({Builtin::kBarrier, Builtin::kCollective, Builtin::kAsyncCopy}, ClassifyBuiltin(*call).kind);
  };
  const auto is_checked = [&](const Stmt* stmt) {
    return llvm::any_of(std::initializer_list<int>{Program::kAccess, 0, 1, 2}, [&](int which) {
      const auto site = program_.SiteOf(stmt, which);
      return site && std::ranges::binary_search(checked_sites_, *site);
    });
  };
  const Expr* condition = LoopCondition(loop);
  if (condition && ConstantOf(context, condition) == 0) return LoopGuard::kNone;
  // A counter that runs up to a constant ends soon, and the compiler may want to unroll it.
  const auto* counted = dyn_cast<clang::ForStmt>(loop);
  const auto* bound = dyn_cast_or_null<clang::BinaryOperator>(condition);
  const bool constant_bound = counted && bound && bound->isRelationalOp() && ConstantOf(context, bound->getRHS()) && !ReadsData(condition) &&
                              counted->getInc() && TargetOf(counted->getInc());
  const bool searches = tainted_.contains(loop) && !constant_bound;
  if (Reaches(loop, synchronizes, synchronizing_)) return searches ? LoopGuard::kGroup : LoopGuard::kNone;
  if (searches) return LoopGuard::kSearch;
  return !constant_bound && Reaches(loop, is_checked, checking_) ? LoopGuard::kCount : LoopGuard::kNone;
}

}  // namespace clsan
