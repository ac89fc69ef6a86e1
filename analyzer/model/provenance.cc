#include "analyzer/model/provenance.h"

namespace clsan {
namespace {

Provenance OfImageOrSampler(const Program& program, const ASTContext& context, const Expr* value) {
  if (const auto bits = value->getType()->isSamplerT() ? ConstantSampler(context, value) : std::nullopt)
    return {.kind = Provenance::kSampler, .sampler_bits = *bits};
  // Neither can be assigned.
  const VarDecl* variable = VariableOf(value->IgnoreParenImpCasts());
  if (llvm::isa_and_nonnull<clang::ParmVarDecl>(variable))
    return {.kind = Provenance::kCarried, .variable = variable};
  return variable && variable->hasInit() ? ProvenanceOf(program, context, variable->getInit()) : Provenance();
}

// The operand that a pointer expression only converts, moves or passes on.
const Expr* OperandPassedOn(const Program& program, const Expr* pointer) {
  const Expr* operand = nullptr;
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(pointer)) {
    if (binary->isCompoundAssignmentOp()) return nullptr;
    const bool moves_left = binary->isAdditiveOp() && binary->getLHS()->getType()->isPointerType();
    operand = moves_left ? binary->getLHS() : binary->getRHS();
  } else if (const auto* conversion = dyn_cast<clang::CastExpr>(pointer)) {
    if (conversion->getCastKind() != clang::CK_LValueToRValue) operand = conversion->getSubExpr();
  } else if (const Builtin* builtin = program.BuiltinOf(pointer);
             builtin && builtin->role == Builtin::kSpaceCast) {
    operand = cast<CallExpr>(pointer)->getArg(0);
  }
  return operand && operand->getType()->isPointerType() ? operand : nullptr;
}

}  // namespace

bool HasProvenance(QualType type) {
  return type->isPointerType() || type->isImageType() || type->isSamplerT();
}

bool CarriesProvenance(const Program& program, const VarDecl* variable) {
  return program.IsRegister(variable) && variable->getType()->isPointerType();
}

const Expr* YieldOf(const Expr* block) {
  const auto* statements = dyn_cast<clang::StmtExpr>(block);
  const Stmt* last = statements ? statements->getSubStmt()->getStmtExprResult() : nullptr;
  const auto* value = llvm::dyn_cast_or_null<clang::ValueStmt>(last);
  return value ? value->getExprStmt() : nullptr;
}

Provenance ProvenanceOf(const Program& program, const ASTContext& context, const Lvalue& lvalue) {
  if (lvalue.pointer) return ProvenanceOf(program, context, lvalue.pointer);
  if (lvalue.variable)
    return {.kind = Provenance::kVariable,
            .variable = lvalue.variable,
            .object = program.ObjectOf(lvalue.variable)};
  return {.kind = Provenance::kUnnamed, .expr = lvalue.unnamed, .object = program.ObjectOf(lvalue.unnamed)};
}

Provenance ProvenanceOf(const Program& program, const ASTContext& context, const Expr* value) {
  value = value->IgnoreParens();
  if (!value->getType()->isPointerType()) return OfImageOrSampler(program, context, value);
  if (const Expr* addressed = AddressedLvalue(value))
    return ProvenanceOf(program, context, AnalyzeLvalue(context, addressed));
  if (const Expr* accessed = AccessedLvalue(value);
      accessed && CarriesProvenance(program, VariableOf(accessed)))
    return {.kind = Provenance::kCarried, .variable = VariableOf(accessed)};
  if (const auto* conversion = dyn_cast<clang::CastExpr>(value);
      conversion && conversion->getCastKind() == clang::CK_NullToPointer)
    return {Provenance::kNull};
  if (const Expr* operand = OperandPassedOn(program, value)) return ProvenanceOf(program, context, operand);
  if (isa<clang::ConditionalOperator>(value) || program.Callee(value) || YieldOf(value))
    return {.kind = Provenance::kComputed, .expr = value};
  return {};
}

}  // namespace clsan
