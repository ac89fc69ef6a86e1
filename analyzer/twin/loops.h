// Which loops could run for ever on the zeros that suppressed loads give.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

enum class LoopGuard : uint8_t {
  kNone,
  kCount,   // It ends by itself, but might take ages over a fault in each pass.
  kSearch,  // Its end depends on data.
  kGroup,   // Likewise, and it holds barriers.
};

// Whether a call of a built-in holds several work-items together.
bool Synchronizes(const Stmt* stmt);

class LoopAnalysis {
 public:
  LoopAnalysis(const Program& program, const llvm::SetVector<const Function*>& functions,
               const std::vector<uint32_t>& checked_sites);
  LoopGuard GuardOf(const Stmt* loop) const { return guards_.lookup(loop); }
  bool has_group_guards() const { return has_group_guards_; }

 private:
  llvm::DenseMap<const Stmt*, LoopGuard> guards_;
  bool has_group_guards_ = false;
};

}  // namespace clsan
