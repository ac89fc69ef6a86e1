#pragma once

#include <functional>

#include "analyzer/model/program.h"

namespace clsan {

using StmtPredicate = std::function<bool(const Stmt*)>;

// Whether a statement, or any function that it calls, holds something.
class Reach {
 public:
  Reach(const Program& program, StmtPredicate holds) : program_(program), holds_(std::move(holds)) {}
  bool operator()(const Stmt* stmt) const;

 private:
  const Program& program_;
  StmtPredicate holds_;
  mutable llvm::DenseMap<const Stmt*, bool> known_;
};

// What depends, through data or control, on the expressions that are named as sources.
class Taint {
 public:
  Taint(const Program& program, const llvm::SetVector<const Function*>& functions, StmtPredicate is_source);

  bool Affects(const Stmt* stmt) const;
  bool AffectsPassesOf(const Stmt* loop) const { return tainted_.contains(loop); }

 private:
  void Spread(const Stmt* stmt, bool under_taint, const Stmt* loop);
  void Add(const void* what);

  const Program& program_;
  StmtPredicate is_source_;
  const Function* current_ = nullptr;
  std::vector<const Stmt*> open_loops_;
  llvm::DenseSet<const void*> tainted_;  // Variables, functions' results and loops.
  bool changed_ = false;
};

}  // namespace clsan
