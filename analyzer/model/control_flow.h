// Questions about the paths through one function.
#pragma once

#include <clang/Analysis/AnalysisDeclContext.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include "analyzer/model/ast.h"

namespace clsan {

class ControlFlow {
 public:
  explicit ControlFlow(const FunctionDecl& function);

  // The reads of variables that nothing can have written.
  std::vector<std::pair<const VarDecl*, const Expr*>> UnsetReads();
  // Whether some path from `start` uses the variable before it assigns the whole of it. A part of it may be
  // assigned.
  bool MayBeUsedAfter(const Stmt* start, const VarDecl& variable);
  bool MayBeUsedUnset(const VarDecl& variable);

 private:
  using Place = std::pair<const clang::CFGBlock*, size_t>;
  // Both are null where Clang has no graph.
  const clang::CFG* Graph();
  const Place* PlaceOf(const void* stmt_or_variable);
  bool MayBeUsedFrom(const Place* start, const VarDecl& variable);

  const FunctionDecl& function_;
  clang::AnalysisDeclContext analysis_;
  llvm::DenseMap<const void*, Place> places_;
  llvm::DenseSet<const Stmt*> assigned_names_;  // The `x` of each `x = y` and `x[i] = y`.
};

}  // namespace clsan
