#include "analyzer/model/divergence.h"

namespace clsan {
namespace {

// A load at an address that all share gives all the same value, or else is a race.
bool VariesInGroup(const Stmt* stmt) {
  const auto* call = dyn_cast<CallExpr>(stmt);
  if (!call) return isa<clang::AsmStmt>(stmt);
  return ClassifyBuiltin(*call).Has(Builtin::kVaries);
}

}  // namespace

DivergenceAnalysis::DivergenceAnalysis(const Program& program,
                                       const llvm::SetVector<const Function*>& functions)
    : program_(program),
      varying_(program, functions, VariesInGroup),
      barriers_(program, [&program](const Stmt* stmt) {
        return program.SiteOf(stmt, Program::kBarrier).has_value();
      }) {
  for (const Function* function : functions) {
    const Stmt* body = function->declaration->getBody();
    unit_ = function->unit;
    if (!barriers_(body) || !Visit(body, {nullptr, nullptr, body}, false, true)) continue;
    regions_.insert(body);
    bool has_returned = false;
    ForEachInside(body, [&](const Stmt* stmt) {
      has_returned |= JumpOf(stmt) == Jump::kReturn;
      if (has_returned && isa<CallExpr>(stmt)) after_return_.insert(stmt);
    });
  }
  if (obstacle_.empty()) return;
  regions_.clear();
  voted_.clear();
  after_return_.clear();
}

uint32_t DivergenceAnalysis::ConditionalBarriers(const Function& kernel) const {
  if (!has_regions()) return 0;
  llvm::DenseMap<const Function*, uint32_t> in_callee;
  const auto count = [&](auto& self, const Stmt* stmt, bool may_be_split) -> uint32_t {
    // The group votes on a jump out of a region.
    const bool ends_with_vote = IsRegion(stmt) && LeavesByJump(stmt) && stmt != kernel.declaration->getBody();
    if (!barriers_(stmt)) return ends_with_vote;
    may_be_split |= (IsRegion(stmt) && stmt != kernel.declaration->getBody()) || FollowsReturn(stmt);
    uint32_t total = may_be_split && program_.SiteOf(stmt, Program::kBarrier);
    // A loop's test is printed twice, and PoCL gives each loop of barriers one more.
    if (IsVoted(ControllingCondition(stmt))) total += LoopBody(stmt) ? 2 : 1;
    total += ends_with_vote + (LoopBody(stmt) != nullptr);
    if (const Function* callee = program_.Callee(stmt)) {
      if (in_callee.try_emplace(callee).second) {
        const uint32_t inside = self(self, callee->declaration->getBody(), true);
        in_callee[callee] = inside;
      }
      total = llvm::SaturatingAdd(total, in_callee[callee]);
    }
    for (const Stmt* child : RunningChildren(stmt))
      total = llvm::SaturatingAdd(total, self(self, child, may_be_split));
    return total;
  };
  return count(count, kernel.declaration->getBody(), false);
}

bool DivergenceAnalysis::SkipsBarrier(const Stmt* jump, const Stmt* destination) const {
  if (!destination || !barriers_(destination)) return false;
  if (JumpOf(jump) == Jump::kBreak ||
      (JumpOf(jump) == Jump::kReturn && llvm::any_of(open_loops_, std::cref(barriers_))))
    return true;
  const size_t position = unit_->SpanOf(jump).begin;
  return AnyInside(destination, [&](const Stmt* stmt) {
    return isa<CallExpr>(stmt) && barriers_(stmt) && unit_->SpanOf(stmt).begin > position;
  });
}

// Returns whether the group may split in `stmt` to any effect. `near_barriers` says that its parent holds
// one.
bool DivergenceAnalysis::Visit(const Stmt* stmt, Scope scope, bool under_divergence, bool near_barriers) {
  if (const Jump jump = JumpOf(stmt); jump != Jump::kNone) {
    const Stmt* destination = destinations_[stmt] = jump == Jump::kBreak      ? scope.for_break
                                                    : jump == Jump::kContinue ? scope.for_continue
                                                                              : scope.for_return;
    if (under_divergence && SkipsBarrier(stmt, destination)) return true;
  }
  if (isa<clang::GotoStmt>(stmt)) obstacle_ = "it mixes barriers and goto";
  if (isa<clang::StmtExpr>(stmt) && LeavesByJump(stmt))
    obstacle_ = "it mixes barriers and jumps out of expressions";
  const Expr* condition = ControllingCondition(stmt);
  const bool diverges = varying_.Affects(condition);
  bool splits = diverges && barriers_(stmt);
  if (splits && isa<clang::SwitchStmt, Expr>(stmt)) {
    splits = false;
    if (llvm::any_of(RunningChildren(stmt),
                     [&](const Stmt* part) { return part != condition && barriers_(part); })) {
      obstacle_ = "a switch or an operator decides whether it reaches a barrier";
    }
  }
  const Stmt* body = LoopBody(stmt);
  const auto* branch = dyn_cast<clang::IfStmt>(stmt);
  if (splits) {
    voted_.insert(condition);
    ahead_[condition] = LookAheadThrough(program_, unit_->context(), branch ? branch->getThen() : body);
  }

  if (body || isa<clang::SwitchStmt>(stmt)) scope.for_break = stmt;
  if (body) {
    scope.for_continue = body;
    open_loops_.push_back(stmt);
  }
  // A loop that some leave early makes even its plain returns divergent.
  under_divergence |= diverges || (body && !barriers_(stmt) && varying_.AffectsPassesOf(stmt));
  const auto children = RunningChildren(stmt);
  for (llvm::ArrayRef<const Stmt*> rest = children; !rest.empty(); rest = rest.drop_front()) {
    const Stmt* child = rest.front();
    splits |=
        Visit(child, scope, under_divergence, barriers_(stmt) || (near_barriers && !body && !condition));
    if (isa<clang::CompoundStmt>(stmt) && IsRegion(child) && HasJump(child))
      ahead_[child] = LookAheadThrough(program_, unit_->context(), rest.drop_front());
  }
  if (body) open_loops_.pop_back();
  if (splits && near_barriers && (body || isa<clang::IfStmt, clang::SwitchStmt>(stmt))) {
    regions_.insert(stmt);
    if (body && barriers_(stmt)) regions_.insert(body);
  }
  return splits;
}

}  // namespace clsan
