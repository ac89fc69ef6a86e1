// Arithmetic that can go wrong for some operands.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

struct Operation {
  SiteKind kind;
  // With a # for each operand, as "# += # * #". The first of an update is its target.
  std::string shape;
  llvm::SmallVector<const Expr*, 3> operands;  // Without that target.
  QualType type;                               // That it computes in.
  clang::BinaryOperatorKind overflowing =
      clang::BO_Add;        // A negation subtracts from 0, and an increment adds 1.
  std::string rounding;     // See Builtin.
  bool is_by_lanes = true;  // Whether each lane of its result depends on that lane of the operands alone.
};

// Nothing for an expression that is outside the program's scope, or cannot go wrong.
std::optional<Operation> OperationOf(const Program& program, const ASTContext& context, const Expr& expr);
// The product of reals that is a part of this sum's operation, and none of its own.
const Expr* FusedProduct(const ASTContext& context, const Expr& sum);

}  // namespace clsan
