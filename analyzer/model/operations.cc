#include "analyzer/model/operations.h"

#include <fmt/format.h>

namespace clsan {
namespace {

// Narrower types are promoted, and the lanes of their vectors wrap around.
bool CanOverflow(const ASTContext& context, QualType type) {
  const QualType element = ElementOf(type);
  return element->isSignedIntegerType() && !element->isBitIntType() &&
         llvm::is_contained({4U, 8U}, SizeOf(context, element));
}

bool IsWholeNumber(const ASTContext& context, QualType type) {
  const QualType element = ElementOf(type);
  return element->isIntegerType() && !element->isBooleanType() && !element->isBitIntType() &&
         SizeOf(context, element) <= sizeof(int64_t);
}

clang::BinaryOperatorKind OperatorOf(const clang::BinaryOperator& binary) {
  return binary.isCompoundAssignmentOp()
             ? clang::BinaryOperator::getOpForCompoundAssignment(binary.getOpcode())
             : binary.getOpcode();
}

// Through parentheses and a minus sign.
const clang::BinaryOperator* ProductIn(const Expr* term) {
  term = term->IgnoreParens();
  if (const auto* minus = dyn_cast<clang::UnaryOperator>(term);
      minus && minus->getOpcode() == clang::UO_Minus)
    term = minus->getSubExpr()->IgnoreParens();
  const auto* product = dyn_cast<clang::BinaryOperator>(term);
  return product && product->getOpcode() == clang::BO_Mul && product->getType()->hasFloatingRepresentation()
             ? product
             : nullptr;
}

// A compiler may contract a product and a sum, so the two stay in one expression.
void DescribeBinary(const ASTContext& context, const clang::BinaryOperator& binary, Operation& operation) {
  const Expr* fused = FusedProduct(context, binary);
  const auto describe = [&](const Expr* side) -> std::string {
    const clang::BinaryOperator* product = ProductIn(side);
    if (!product || product != fused) {
      if (side != TargetOf(&binary)) operation.operands.push_back(side);
      return "#";
    }
    operation.operands.append({product->getLHS(), product->getRHS()});
    return side->IgnoreParens() == product ? "# * #" : "-(# * #)";
  };
  const std::string left = describe(binary.getLHS());
  operation.shape = fmt::format("{} {} {}", left, binary.getOpcodeStr().str(), describe(binary.getRHS()));
}

std::optional<Operation> OfBinary(const Program& program, const ASTContext& context,
                                  const clang::BinaryOperator& binary) {
  const auto* update = dyn_cast<clang::CompoundAssignOperator>(&binary);
  Operation operation{.type = update ? update->getComputationResultType() : binary.getType(),
                      .overflowing = OperatorOf(binary)};
  const bool divides = operation.overflowing == clang::BO_Div || operation.overflowing == clang::BO_Rem;
  if (!divides && !llvm::is_contained({clang::BO_Add, clang::BO_Sub, clang::BO_Mul}, operation.overflowing))
    return std::nullopt;
  if (program.scope.values && operation.type->hasFloatingRepresentation() &&
      IsWholeNumber(context, binary.getType())) {
    operation.kind = SiteKind::kToInteger;
  } else if (program.scope.values && CanOverflow(context, operation.type) &&
             !binary.getLHS()->getType()->isPointerType() &&
             (!divides || ConstantOf(context, binary.getRHS()).value_or(-1) == -1)) {
    operation.kind = SiteKind::kOverflow;
  } else if (program.scope.nans && binary.getType()->hasFloatingRepresentation()) {
    operation.kind = SiteKind::kRealResult;
  } else {
    return std::nullopt;
  }
  DescribeBinary(context, binary, operation);
  return operation;
}

std::optional<Operation> OfUnary(const Program& program, const ASTContext& context,
                                 const clang::UnaryOperator& unary) {
  const bool negates = unary.getOpcode() == clang::UO_Minus;
  if (!program.scope.values || (!negates && !unary.isIncrementDecrementOp()) ||
      !CanOverflow(context, unary.getType()))
    return std::nullopt;
  const std::string sign = clang::UnaryOperator::getOpcodeStr(unary.getOpcode()).str();
  Operation operation{.kind = SiteKind::kOverflow,
                      .shape = unary.isPostfix() ? "#" + sign : sign + "(#)",
                      .type = unary.getType(),
                      .overflowing = unary.isIncrementOp() ? clang::BO_Add : clang::BO_Sub};
  if (negates) operation.operands = {unary.getSubExpr()};
  return operation;
}

std::optional<Operation> OfCast(const Program& program, const ASTContext& context,
                                const clang::CastExpr& conversion) {
  const Expr* operand = conversion.getSubExpr();
  const QualType type = conversion.getType();
  // What it yields is converted as it is assigned.
  if (program.scope.values && conversion.getCastKind() == clang::CK_FloatingToIntegral &&
      IsWholeNumber(context, type))
    return Operation{SiteKind::kToInteger, "#", {operand}, operand->getType()};
  const bool may_overflow = (conversion.getCastKind() == clang::CK_FloatingCast &&
                             SizeOf(context, type) < SizeOf(context, operand->getType())) ||
                            (conversion.getCastKind() == clang::CK_IntegralToFloating && type->isHalfType() &&
                             IsWholeNumber(context, operand->getType()));
  if (program.scope.nans && may_overflow)
    return Operation{SiteKind::kRealResult,
                     fmt::format("({})#", DisplayName(context, type.getCanonicalType())),
                     {operand},
                     type};
  return std::nullopt;
}

std::optional<Operation> OfCall(const Program& program, const ASTContext& context, const CallExpr& call,
                                const Builtin& builtin) {
  const bool rounds_to_halves = builtin.converts_halves && builtin.Has(Builtin::kWrites) &&
                                (builtin.rounding.empty() || builtin.rounding == "_rte");
  if (program.scope.nans && rounds_to_halves)
    return Operation{SiteKind::kRealResult, "(half)#", {call.getArg(0)}, call.getArg(0)->getType()};
  if (builtin.role != Builtin::kPlain || call.getNumArgs() == 0 || call.getNumArgs() > 3) return std::nullopt;
  const QualType first = call.getArg(0)->getType();
  Operation operation{
      .shape = fmt::format("{}({})", builtin.name, fmt::join(std::vector(call.getNumArgs(), '#'), ", ")),
      .operands = {call.arg_begin(), call.arg_end()},
      .type = first,
      .rounding = builtin.rounding,
      .is_by_lanes = false};
  if (program.scope.values && builtin.meaning == Builtin::kMultiply24) {
    operation.kind = SiteKind::k24Bits;
  } else if (program.scope.values && builtin.meaning == Builtin::kConvert && !builtin.saturates &&
             first->hasFloatingRepresentation() && IsWholeNumber(context, call.getType())) {
    operation.kind = SiteKind::kToInteger;
  } else if (program.scope.nans && call.getType()->hasFloatingRepresentation() &&
             (first->hasFloatingRepresentation() || builtin.meaning == Builtin::kConvert) &&
             llvm::all_of(operation.operands, [](const Expr* operand) {
               return ElementOf(operand->getType())->isArithmeticType();
             })) {
    operation.kind = SiteKind::kRealResult;
  } else {
    return std::nullopt;
  }
  return operation;
}

}  // namespace

const Expr* FusedProduct(const ASTContext& context, const Expr& sum) {
  const auto* binary = dyn_cast<clang::BinaryOperator>(&sum);
  if (!binary || !clang::BinaryOperator::isAdditiveOp(OperatorOf(*binary))) return nullptr;
  const Expr* left = binary->isAssignmentOp() ? nullptr : ProductIn(binary->getLHS());
  const bool is_folded = left && left->isEvaluatable(context);
  return left && !is_folded ? left : ProductIn(binary->getRHS());
}

std::optional<Operation> OperationOf(const Program& program, const ASTContext& context, const Expr& expr) {
  if (program.scope == Scope()) return std::nullopt;
  std::optional<Operation> operation;
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr))
    operation = OfBinary(program, context, *binary);
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expr))
    operation = OfUnary(program, context, *unary);
  if (const auto* conversion = dyn_cast<clang::CastExpr>(&expr))
    operation = OfCast(program, context, *conversion);
  if (const Builtin* builtin = program.BuiltinOf(&expr))
    operation = OfCall(program, context, cast<CallExpr>(expr), *builtin);
  // A constant may stand where only a constant can.
  return operation && !expr.isEvaluatable(context, Expr::SE_AllowUndefinedBehavior) ? operation
                                                                                    : std::nullopt;
}

}  // namespace clsan
