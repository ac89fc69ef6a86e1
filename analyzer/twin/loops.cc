#include "analyzer/twin/loops.h"

#include "analyzer/model/taint.h"

namespace clsan {
namespace {

// Such a loop ends soon, and the compiler may want to unroll it.
bool CountsToConstant(const ASTContext& context, const Stmt* loop, const Taint& data) {
  const Expr* condition = LoopCondition(loop);
  if (condition && ConstantOf(context, condition) == 0) return true;
  const auto* counted = dyn_cast<clang::ForStmt>(loop);
  const auto* bound = dyn_cast_or_null<clang::BinaryOperator>(condition);
  return counted && bound && bound->isRelationalOp() && ConstantOf(context, bound->getRHS()) &&
         !data.Affects(condition) && counted->getInc() && TargetOf(counted->getInc());
}

}  // namespace

bool Synchronizes(const Stmt* stmt) {
  const auto* call = dyn_cast<CallExpr>(stmt);
  return call && ClassifyBuiltin(*call).synchronizes();
}

LoopAnalysis::LoopAnalysis(const Program& program, const llvm::SetVector<const Function*>& functions,
                           const std::vector<uint32_t>& checked_sites) {
  const auto any_site = [&](const Stmt* stmt, const auto& holds) {
    return llvm::any_of(std::initializer_list<int>{Program::kAccess, Program::kIndex, 0, 1, 2},
                        [&](int which) {
                          const auto site = program.SiteOf(stmt, which);
                          return site && holds(*site);
                        });
  };
  const Taint data(program, functions,
                   [&](const Stmt* stmt) { return any_site(stmt, [](uint32_t) { return true; }); });
  const Reach synchronizes(program, Synchronizes);
  const Reach checks(program, [&](const Stmt* stmt) {
    return any_site(stmt, [&](uint32_t site) { return std::ranges::binary_search(checked_sites, site); });
  });
  for (const Function* function : functions) {
    ForEachInside(function->declaration->getBody(), [&](const Stmt* loop) {
      if (!LoopBody(loop) || CountsToConstant(function->unit->context(), loop, data)) return;
      if (data.AffectsPassesOf(loop)) {
        guards_[loop] = synchronizes(loop) ? LoopGuard::kGroup : LoopGuard::kSearch;
        has_group_guards_ |= synchronizes(loop);
      } else if (checks(loop) && !synchronizes(loop)) {
        guards_[loop] = LoopGuard::kCount;
      }
    });
  }
}

}  // namespace clsan
