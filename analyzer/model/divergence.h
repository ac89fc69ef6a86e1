// Where a work-group may part ways around a barrier.
//
// Such a statement is a region. The group votes on its condition, and on any jump out of it. While the
// votes differ the group is split: it skips every barrier, so that it cannot hang, and it reports any
// that it reaches. At the region's end it is whole again.
//
// PoCL miscompiles a split wherever barriers lie ahead. So if one of them is sure to be reached, the vote
// reports it, and the group stays together.
#pragma once

#include "analyzer/model/look_ahead.h"
#include "analyzer/model/taint.h"

namespace clsan {

class DivergenceAnalysis {
 public:
  DivergenceAnalysis(const Program& program, const llvm::SetVector<const Function*>& functions);

  // Why divergence cannot be checked; then there are no regions.
  const std::string& obstacle() const { return obstacle_; }
  bool has_regions() const { return !regions_.empty(); }
  bool IsRegion(const Stmt* stmt) const { return regions_.contains(stmt); }
  bool IsVoted(const Stmt* condition) const { return voted_.contains(condition); }
  // For whoever finds a voted condition true, or leaves a region without a jump.
  LookAhead AheadOf(const Stmt* stmt) const { return ahead_.lookup(stmt); }
  // Whether a barrier comes after a return, in a function where the group may part ways.
  bool FollowsReturn(const Stmt* barrier) const { return after_return_.contains(barrier); }
  // The region at whose end a jump arrives: its loop or switch, its loop's body or its function's body.
  const Stmt* DestinationOf(const Stmt* jump) const { return destinations_.lookup(jump); }
  // How many barriers the check adds or makes conditional, and loops that hold one, once all calls are
  // inlined.
  uint32_t ConditionalBarriers(const Function& kernel) const;

 private:
  struct Scope {
    const Stmt* for_break;
    const Stmt* for_continue;
    const Stmt* for_return;
  };
  bool Visit(const Stmt* stmt, Scope scope, bool under_divergence, bool near_barriers);
  bool SkipsBarrier(const Stmt* jump, const Stmt* destination) const;

  const Program& program_;
  const Taint varying_;
  const Reach barriers_;
  const SourceUnit* unit_ = nullptr;
  std::vector<const Stmt*> open_loops_;
  llvm::DenseSet<const Stmt*> regions_, voted_, after_return_;
  llvm::DenseMap<const Stmt*, const Stmt*> destinations_;
  llvm::DenseMap<const Stmt*, LookAhead> ahead_;
  std::string obstacle_;
};

}  // namespace clsan
