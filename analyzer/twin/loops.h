// Which loops could run for ever on the zeros that suppressed loads give.
#pragma once

#include "analyzer/program.h"

namespace clsan {

enum class LoopGuard : uint8_t {
  kNone,
  kCount,   // It ends by itself, but might take ages over a fault in each pass.
  kSearch,  // Its end depends on data.
  kGroup,   // Likewise, and it holds barriers.
};

class LoopAnalysis {
 public:
  LoopAnalysis(const Program& program, const llvm::SetVector<const Function*>& functions, const std::vector<uint32_t>& checked_sites);
  LoopGuard GuardOf(const Stmt* loop) const { return guards_.lookup(loop); }
  bool has_group_guards() const { return has_group_guards_; }

 private:
  // Whether a statement, or any function that it calls, holds something.
  template <class Predicate>
  bool Reaches(const Stmt* stmt, const Predicate& holds, llvm::DenseMap<const Function*, bool>& known) const;
  bool ReadsData(const Stmt* stmt) const;
  void Spread(const ASTContext& context, const Stmt* stmt, bool under_data, const Stmt* loop);
  void Taint(const void* what);
  LoopGuard Judge(const ASTContext& context, const Stmt* loop);

  const Program& program_;
  const std::vector<uint32_t>& checked_sites_;
  const Function* current_ = nullptr;
  std::vector<const Stmt*> open_loops_;
  llvm::DenseSet<const void*> tainted_;  // Variables, functions' results and loops.
  bool changed_ = false;
  llvm::DenseMap<const Function*, bool> synchronizing_, checking_;
  llvm::DenseMap<const Stmt*, LoopGuard> guards_;
  bool has_group_guards_ = false;
};

}  // namespace clsan
