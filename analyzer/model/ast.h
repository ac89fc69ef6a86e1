// Small questions about Clang's syntax tree.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>

#include <optional>
#include <string>

#include "common/analysis.h"

namespace clsan {

using clang::ASTContext;
using clang::CallExpr;
using clang::Expr;
using clang::FunctionDecl;
using clang::QualType;
using clang::Stmt;
using clang::VarDecl;
using llvm::cast;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;

Space SpaceOf(QualType type);
uint64_t SizeOf(const ASTContext& context, QualType type);
// As the user would write it, without qualifiers.
std::string DisplayName(const ASTContext& context, QualType type);
// The type of a vector's lanes, or else the type itself.
QualType ElementOf(QualType type);
// 1 for anything but a vector.
unsigned LaneCount(QualType type);
// The built-in type with the lanes of `type` and elements of its size: `family` is 'i', 'u' or 'f'.
std::string Sibling(const ASTContext& context, QualType type, char family);
bool HoldsPointer(QualType type);
std::optional<int64_t> ConstantOf(const ASTContext& context, const Expr* expr);
const VarDecl* VariableOf(const Expr* expr);
// The array that `expr` is the decay of.
const Expr* DecayedArray(const Expr* expr);
// What a cast, or a call of convert_T, converts.
const Expr* ConvertedOperand(const Expr& conversion);
// The lvalue that `stmt` takes the address of, with & or by decay.
const Expr* AddressedLvalue(const Stmt* stmt);
// The lvalue that `stmt` loads, stores or updates.
const Expr* AccessedLvalue(const Stmt* stmt);
inline bool IsStringLiteral(const Expr* expr) {
  return isa<clang::StringLiteral, clang::PredefinedExpr>(expr);
}
// What an assignment, an increment or a decrement changes.
const Expr* TargetOf(const Stmt* stmt);
// A pointer argument before the conversions that merely fit it to the parameter.
const Expr* AsWritten(const Expr* argument);
// A scalar's initializer without the braces that it may have.
const Expr* InitializerOf(const VarDecl& variable);
// The body of a for, while or do statement.
const Stmt* LoopBody(const Stmt* stmt);
const Expr* LoopCondition(const Stmt* stmt);
// What decides which of its parts an if, a loop, a switch or a ?: runs.
const Expr* ControllingCondition(const Stmt* stmt);
enum class Jump : uint8_t { kNone, kBreak, kContinue, kReturn };
Jump JumpOf(const Stmt* stmt);
// Whether a break, a continue or a return inside `stmt` leads out of it.
bool LeavesByJump(const Stmt* stmt);
// SamplerBits, where the sampler is a constant.
std::optional<uint8_t> ConstantSampler(const ASTContext& context, const Expr* sampler);

// The children that run when `stmt` does: no operand of sizeof, no case label, no constant's initializer.
llvm::SmallVector<const Stmt*, 4> RunningChildren(const Stmt* stmt);

template <class Predicate>
bool AnyInside(const Stmt* stmt, const Predicate& holds) {
  return stmt && (holds(stmt) || llvm::any_of(RunningChildren(stmt),
                                              [&](const Stmt* child) { return AnyInside(child, holds); }));
}

template <class Visit>
void ForEachInside(const Stmt* stmt, const Visit& visit) {
  AnyInside(stmt, [&](const Stmt* inner) {
    visit(inner);
    return false;
  });
}

// Where an lvalue leads.
struct Lvalue {
  // The memory that is loaded or stored: the whole vector, where lanes are selected. For `p->x` on a
  // pointer to a vector, it is the pointer.
  const Expr* whole = nullptr;
  bool whole_is_pointer = false;
  QualType type;
  // Exactly one of these.
  const VarDecl* variable = nullptr;
  const Expr* unnamed = nullptr;  // A literal or a temporary.
  const Expr* pointer = nullptr;
  std::optional<uint64_t> offset;  // In either of the first two, where it is constant and inside it.
  uint32_t alignment = 1;
  llvm::SmallVector<uint32_t, 4> lanes;  // Those selected, where that is known.
  bool selects = false;
  bool is_in_union = false;
};
Lvalue AnalyzeLvalue(const ASTContext& context, const Expr* expr);

}  // namespace clsan
