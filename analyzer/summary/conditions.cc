// Conditions become jumps, so that each path knows what holds on it.
#include "analyzer/summary/summarizer.h"
#include "common/twin_abi.h"

namespace clsan {

// Whether evaluating it again, or not at all, changes nothing.
bool Summarizer::IsPure(const Expr* expr, bool fixed_only) const {
  return !AnyInside(expr, [&](const Stmt* stmt) {
    if (isa<CallExpr>(stmt))
      return !program_.BuiltinOf(stmt) || !program_.BuiltinOf(stmt)->Has(Builtin::kQuery);
    const auto* reference = dyn_cast<clang::DeclRefExpr>(stmt);
    const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    return TargetOf(stmt) || isa<clang::StmtExpr>(stmt) || program_.HasOwnSite(stmt) ||
           (!fixed_only && program_.SiteOf(stmt, Program::kOperation)) ||
           (fixed_only && variable && !program_.IsFixed(variable));
  });
}

void Summarizer::Compare(clang::BinaryOperatorKind kind, Temp left, Temp right, Label target) {
  if (TypeOf(left).is_real) return Jump(target, Op::kJumpMaybe);
  if (kind == clang::BO_GT || kind == clang::BO_GE)
    return Compare(clang::BinaryOperator::reverseComparisonOp(kind), right, left, target);
  const Op op = kind == clang::BO_LT   ? Op::kJumpIfLess
                : kind == clang::BO_LE ? Op::kJumpIfLessEqual
                : kind == clang::BO_EQ ? Op::kJumpIfEqual
                                       : Op::kJumpIfNotEqual;
  Jump(target, op, left, right);
}

void Summarizer::JumpOnComparison(const clang::BinaryOperator& comparison, bool truth, Label target) {
  const auto kind =
      truth ? comparison.getOpcode() : clang::BinaryOperator::negateComparisonOp(comparison.getOpcode());
  const Lanes left = Value(comparison.getLHS());
  const Lanes right = Value(comparison.getRHS());
  if (left.size() == 1 && right.size() == 1) return Compare(kind, left[0], right[0], target);
  if (!comparison.getLHS()->getType()->isPointerType() || right.size() != 2)
    return Jump(target, Op::kJumpMaybe);
  // Offsets only say something within one object. Two arguments may well be one buffer, but none is NULL.
  const Label unrelated = NewLabel();
  const Label end = NewLabel();
  Jump(unrelated, Op::kJumpIfNotEqual, left[0], right[0]);
  Compare(kind, left[1], right[1], target);
  Jump(end);
  Place(unrelated);
  const auto is_null = [&](const Expr* side) {
    return side->IgnoreParenCasts()->isNullPointerConstant(const_cast<ASTContext&>(context()),
                                                           Expr::NPC_NeverValueDependent);
  };
  const bool against_null =
      comparison.isEqualityOp() && (is_null(comparison.getLHS()) || is_null(comparison.getRHS()));
  if (!against_null || kind == clang::BO_NE) Jump(target, against_null ? Op::kJump : Op::kJumpMaybe);
  Place(end);
}

// For any() and all() of a comparison of vectors.
bool Summarizer::JumpOnLanes(const CallExpr& call, bool truth, Label target) {
  const Builtin* builtin = program_.BuiltinOf(&call);
  if (!builtin || (builtin->meaning != Builtin::kAny && builtin->meaning != Builtin::kAll)) return false;
  const auto* comparison = dyn_cast<clang::BinaryOperator>(call.getArg(0)->IgnoreParens());
  if (!comparison || !comparison->isComparisonOp() || !comparison->getType()->isVectorType()) return false;
  const QualType type = comparison->getLHS()->getType();
  if (!type->isVectorType() || LaneTypes(type).empty()) return false;
  const Lanes left = Converted(Value(comparison->getLHS()), type);
  const Lanes right = Converted(Value(comparison->getRHS()), type);
  // One lane settles any() as true, or all() as false.
  const bool settled_as = builtin->meaning == Builtin::kAny;
  const auto kind = settled_as ? comparison->getOpcode()
                               : clang::BinaryOperator::negateComparisonOp(comparison->getOpcode());
  const Label end = NewLabel();
  for (size_t i = 0; i < left.size(); ++i)
    Compare(kind, left[i], right[i], truth == settled_as ? target : end);
  if (truth != settled_as) Jump(target);
  Place(end);
  return true;
}

void Summarizer::JumpIf(const Expr* condition, bool truth, Label target) {
  condition = condition->IgnoreParens();
  if (const auto* conversion = dyn_cast<clang::ImplicitCastExpr>(condition)) {
    const Expr* operand = conversion->getSubExpr();
    const bool widens_truth =
        conversion->getCastKind() == clang::CK_IntegralCast && operand->isKnownToHaveBooleanValue();
    if (widens_truth || conversion->getCastKind() == clang::CK_IntegralToBoolean ||
        conversion->getCastKind() == clang::CK_PointerToBoolean) {
      return JumpIf(operand, truth, target);
    }
    // As in `bool inside = x < width && y < height; ... if (inside)`.
    const VarDecl* flag =
        conversion->getCastKind() == clang::CK_LValueToRValue ? VariableOf(operand) : nullptr;
    if (program_.IsRegister(flag) && !isa<clang::ParmVarDecl>(flag) && program_.IsFixed(flag) &&
        flag->hasInit() && flag->getType()->isIntegerType() &&
        flag->getInit()->IgnoreImpCasts()->isKnownToHaveBooleanValue() && IsPure(flag->getInit(), true) &&
        !AnyInside(flag->getInit(), [&](const Stmt* stmt) {
          return isa<Expr>(stmt) && VariableOf(cast<Expr>(stmt)) == flag;
        })) {
      return JumpIf(flag->getInit(), truth, target);
    }
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(condition);
      unary && unary->getOpcode() == clang::UO_LNot) {
    return JumpIf(unary->getSubExpr(), !truth, target);
  }
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(condition)) {
    if (binary->isComparisonOp()) return JumpOnComparison(*binary, truth, target);
    const auto kind = binary->getOpcode();
    const bool bitwise = (kind == clang::BO_And || kind == clang::BO_Or) &&
                         binary->isKnownToHaveBooleanValue() && IsPure(binary->getRHS(), false);
    if (binary->isLogicalOp() || bitwise) {
      const bool settled_as = kind == clang::BO_LOr || kind == clang::BO_Or;
      const Label end = NewLabel();
      JumpIf(binary->getLHS(), settled_as, truth == settled_as ? target : end);
      JumpIf(binary->getRHS(), truth, target);
      return Place(end);
    }
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(condition);
      choice && choice->getType()->isScalarType()) {
    const Label otherwise = NewLabel();
    const Label end = NewLabel();
    JumpIf(choice->getCond(), false, otherwise);
    JumpIf(choice->getTrueExpr(), truth, target);
    Jump(end);
    Place(otherwise);
    JumpIf(choice->getFalseExpr(), truth, target);
    return Place(end);
  }
  if (const auto* call = dyn_cast<CallExpr>(condition); call && JumpOnLanes(*call, truth, target)) return;

  const Lanes value = Value(condition);
  if (value.size() == 1)
    return Compare(truth ? clang::BO_NE : clang::BO_EQ, value[0], Constant(0, TypeOf(value[0])), target);
  if (!condition->getType()->isPointerType()) return Jump(target, Op::kJumpMaybe);
  const Label end = NewLabel();
  Jump(truth ? target : end, Op::kJumpIfNotEqual, value[0], Constant(kNullObject));
  Compare(truth ? clang::BO_NE : clang::BO_EQ, value[1], Constant(0), target);
  Place(end);
}

}  // namespace clsan
