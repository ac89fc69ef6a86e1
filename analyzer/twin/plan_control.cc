// Loops that must end after a fault, barriers, and the regions of divergence.h.
#include "analyzer/twin/planner.h"

namespace clsan {
namespace {

// Whether a switch or a goto outside a loop leads into it.
bool HasSideEntrance(const Stmt* loop, const Stmt* function_body) {
  const auto is_inside = [&](const Stmt* wanted) {
    return AnyInside(loop, [&](const Stmt* stmt) { return stmt == wanted; });
  };
  if (!AnyInside(loop, llvm::IsaPred<clang::LabelStmt, clang::SwitchCase>)) return false;
  return AnyInside(function_body, [&](const Stmt* stmt) {
    if (const auto* jump = dyn_cast<clang::GotoStmt>(stmt))
      return is_inside(jump->getLabel()->getStmt()) && !is_inside(jump);
    const auto* choice = dyn_cast<clang::SwitchStmt>(stmt);
    for (const auto* label = choice ? choice->getSwitchCaseList() : nullptr; label;
         label = label->getNextSwitchCase()) {
      if (is_inside(label)) return !is_inside(choice);
    }
    return false;
  });
}

}  // namespace

void Planner::PlanGuard(const Stmt* stmt) {
  LoopGuard guard = loops_.GuardOf(stmt);
  if (const auto* jump = dyn_cast<clang::GotoStmt>(stmt)) {
    const size_t label = function_.unit->SpanOf(clang::SourceRange(jump->getLabel()->getLocation())).begin;
    if (label < BeginOf(jump) && !own_.synchronizes) guard = LoopGuard::kSearch;
  }
  // PoCL mishandles a loop of barriers that has a second way out.
  if (guard == LoopGuard::kGroup && LoopCondition(stmt)) {
    Wrap(LoopCondition(stmt), StopWithGroup{});
  } else if (guard != LoopGuard::kNone) {
    plan_.statements[stmt].guard = guard;
    plan_.statements[stmt].is_tangled = HasSideEntrance(stmt, function_.declaration->getBody());
  }
  // PoCL puts a barrier of its own before a loop of barriers, so a part of a group must not even enter one
  // that makes no pass. An optimizer sees to that only where the test is short.
  if (plan_.may_split && LoopCondition(stmt) && !isa<clang::DoStmt>(stmt) && synchronizes_(LoopBody(stmt)) &&
      !LeavesByJump(LoopCondition(stmt)))
    plan_.statements[stmt].is_rotated = true;
  if (isa<clang::CompoundStmt>(stmt) && !yielding_blocks_.contains(stmt) && synchronizes_(stmt))
    plan_.statements[stmt].rejoins = true;
}

Replacement Planner::PlanSynchronization(const CallExpr& call, const Builtin& builtin) {
  Synchronization planned{.builtin = &builtin,
                          .stops_loops = builtin.role == Builtin::kBarrier && loops_.has_group_guards(),
                          .orders_accesses = plan_.request.checks_all};
  // A barrier stays unconditional where it can, since PoCL miscompiles some conditional ones.
  if (divergence_ && (own_.is_called || regions_.size() > 1 || divergence_->FollowsReturn(&call)))
    planned.counter = CounterOf(&call, Program::kBarrier);
  return planned.stops_loops || planned.orders_accesses ? planned : Replacement();
}

Vote Planner::VoteAt(const Stmt* stmt) const {
  const LookAhead ahead = divergence_->AheadOf(stmt);
  return {.line = std::max(function_.unit->PlaceOf(stmt).line, 1U),
          .barrier_ahead = ahead.barrier ? CounterOf(ahead.barrier, Program::kBarrier) : std::nullopt,
          .steps = ahead.steps};
}

Hop Planner::HopTo(const Stmt* destination, Jump jump) const {
  const bool leaves_region = !regions_.empty() && BeginOf(destination) <= BeginOf(regions_.back().first);
  return {jump, leaves_region ? std::optional(regions_.back().second) : std::nullopt};
}

void Planner::PlanJump(const Stmt* stmt) {
  const Stmt* destination = divergence_ ? divergence_->DestinationOf(stmt) : nullptr;
  if (!destination) return;
  if (const Hop hop = HopTo(destination, JumpOf(stmt)); hop.region) plan_.statements[stmt].hop = hop;
}

Region Planner::CloseRegion(const Stmt* stmt) {
  Region region{.number = regions_.back().second, .vote = VoteAt(stmt)};
  regions_.pop_back();
  std::map<Jump, const Stmt*> onward;
  ForEachInside(stmt, [&](const Stmt* inner) {
    const Stmt* destination = divergence_->DestinationOf(inner);
    if (destination == stmt) region.arriving.insert(JumpOf(inner));
    if (destination && BeginOf(destination) < BeginOf(stmt)) onward[JumpOf(inner)] = destination;
  });
  for (const auto& [jump, destination] : onward) region.onward.push_back(HopTo(destination, jump));
  return region;
}

}  // namespace clsan
