// Tells, before a group parts ways, whether a work-item is sure to reach a barrier.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

// The barrier is reached if every test passes. The steps can be run ahead of time, to no effect.
struct LookAhead {
  struct Step {
    enum Kind : uint8_t { kTest, kDeclaration, kAssignment, kSkipped } kind;
    const Stmt* stmt;
  };

  const Stmt* barrier = nullptr;  // Null where nothing is sure.
  std::vector<Step> steps;
};

LookAhead LookAheadThrough(const Program& program, const ASTContext& context,
                           llvm::ArrayRef<const Stmt*> statements);

bool HasJump(const Stmt* stmt);

}  // namespace clsan
