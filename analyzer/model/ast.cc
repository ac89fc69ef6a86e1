#include "analyzer/model/ast.h"

#include <clang/AST/Attr.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/Builtins.h>

#include <bit>

namespace clsan {
namespace {

bool IsVectorSubscript(const Expr* expr) {
  const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(expr);
  return subscript && subscript->getBase()->getType()->isVectorType();
}

// Peels the selection of lanes off an lvalue.
void FindWhole(const Expr* expr, Lvalue& lvalue) {
  expr = expr->IgnoreParens();
  if (IsVectorSubscript(expr)) {
    FindWhole(cast<clang::ArraySubscriptExpr>(expr)->getBase(), lvalue);
    lvalue.lanes.clear();
    lvalue.selects = true;
    return;
  }
  const auto* swizzle = dyn_cast<clang::ExtVectorElementExpr>(expr);
  if (!swizzle) {
    lvalue.whole = expr;
    return;
  }
  FindWhole(swizzle->getBase(), lvalue);
  lvalue.whole_is_pointer |= swizzle->isArrow();
  llvm::SmallVector<uint32_t, 4> lanes;
  swizzle->getEncodedElementAccess(lanes);
  if (lvalue.selects && lvalue.lanes.empty()) return;
  for (uint32_t& lane : lanes) {
    if (lvalue.selects) lane = lvalue.lanes[std::min<size_t>(lane, lvalue.lanes.size() - 1)];
  }
  lvalue.lanes = lanes;
  lvalue.selects = true;
}

void LimitAlignment(const ASTContext& context, QualType type, Lvalue& lvalue) {
  if (!type->isIncompleteType())
    lvalue.alignment = std::min<uint32_t>(lvalue.alignment, context.getTypeAlignInChars(type).getQuantity());
}

void FindRoot(const ASTContext& context, const Expr* expr, Lvalue& lvalue) {
  expr = expr->IgnoreParens();
  if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(expr))
    return FindRoot(context, temporary->getSubExpr(), lvalue);
  const auto move_by = [&](std::optional<uint64_t> distance) {
    lvalue.offset = lvalue.offset && distance ? std::optional(*lvalue.offset + *distance) : std::nullopt;
  };
  if (const auto* member = dyn_cast<clang::MemberExpr>(expr)) {
    const uint64_t offset = context.getFieldOffset(member->getMemberDecl()) / 8;
    const QualType record = member->getBase()->getType();
    lvalue.is_in_union |= cast<clang::RecordDecl>(member->getMemberDecl()->getDeclContext())->isUnion();
    LimitAlignment(context, member->isArrow() ? record->getPointeeType() : record, lvalue);
    lvalue.alignment = llvm::MinAlign(lvalue.alignment, offset);
    move_by(offset);
    if (!member->isArrow()) return FindRoot(context, member->getBase(), lvalue);
    lvalue.pointer = member->getBase();
  } else if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(expr)) {
    if (const Expr* array = DecayedArray(subscript->getBase()); array && !IsStringLiteral(array)) {
      const auto index = ConstantOf(context, subscript->getIdx());
      const uint64_t element = std::max<uint64_t>(SizeOf(context, expr->getType()), 1);
      const bool inside =
          index && static_cast<uint64_t>(*index) < SizeOf(context, array->getType()) / element;
      LimitAlignment(context, array->getType(), lvalue);
      move_by(inside ? std::optional(*index * element) : std::nullopt);
      return FindRoot(context, array, lvalue);
    }
    lvalue.pointer = subscript->getBase();
  } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(expr);
             unary && unary->getOpcode() == clang::UO_Deref) {
    lvalue.pointer = unary->getSubExpr();
  } else {
    lvalue.variable = VariableOf(expr);
    if (!lvalue.variable) lvalue.unnamed = expr;
  }
  if (lvalue.pointer) lvalue.offset.reset();
}

bool Escapes(const Stmt* stmt, bool in_loop, bool in_switch) {
  const Jump jump = JumpOf(stmt);
  if (jump == Jump::kReturn || (jump != Jump::kNone && !in_loop && !(jump == Jump::kBreak && in_switch)))
    return true;
  const auto* choice = dyn_cast<clang::SwitchStmt>(stmt);
  return llvm::any_of(RunningChildren(stmt), [&](const Stmt* child) {
    return Escapes(child, in_loop || child == LoopBody(stmt),
                   in_switch || (choice && child == choice->getBody()));
  });
}

}  // namespace

Space SpaceOf(QualType type) {
  switch (type.getCanonicalType().getAddressSpace()) {
    case clang::LangAS::opencl_global:
    case clang::LangAS::opencl_global_device:
    case clang::LangAS::opencl_global_host:
      return Space::kGlobal;
    case clang::LangAS::opencl_constant:
      return Space::kConstant;
    case clang::LangAS::opencl_local:
      return Space::kLocal;
    case clang::LangAS::opencl_generic:
      return Space::kGeneric;
    default:
      return Space::kPrivate;
  }
}

uint64_t SizeOf(const ASTContext& context, QualType type) {
  return type->isIncompleteType() || type->isFunctionType() ? 0
                                                            : context.getTypeSizeInChars(type).getQuantity();
}

std::string DisplayName(const ASTContext& context, QualType type) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.AnonymousTagLocations = false;
  return QualType(type.getTypePtr(), 0).getAsString(policy);
}

QualType ElementOf(QualType type) {
  const auto* vector = type->getAs<clang::VectorType>();
  return vector ? vector->getElementType() : type;
}

unsigned LaneCount(QualType type) {
  const auto* vector = type->getAs<clang::VectorType>();
  return vector ? vector->getNumElements() : 1;
}

std::string Sibling(const ASTContext& context, QualType type, char family) {
  constexpr const char* kIntegers[] = {"char", "short", "int", "long"};
  constexpr const char* kReals[] = {"", "half", "float", "double"};
  const int size = std::countr_zero(SizeOf(context, ElementOf(type)));
  return std::string(family == 'u' ? "u" : "") + (family == 'f' ? kReals : kIntegers)[size] +
         (type->isVectorType() ? std::to_string(LaneCount(type)) : "");
}

const Expr* ConvertedOperand(const Expr& conversion) {
  const auto* call = dyn_cast<CallExpr>(&conversion);
  return call ? call->getArg(0) : cast<clang::CastExpr>(conversion).getSubExpr();
}

bool HoldsPointer(QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  const clang::RecordDecl* record = element->getAsRecordDecl();
  return element->isPointerType() ||
         (record && llvm::any_of(record->fields(), [](const clang::FieldDecl* field) {
            return HoldsPointer(field->getType());
          }));
}

std::optional<int64_t> ConstantOf(const ASTContext& context, const Expr* expr) {
  Expr::EvalResult result;
  if (!expr->getType()->isIntegralOrEnumerationType() || !expr->EvaluateAsInt(result, context))
    return std::nullopt;
  return static_cast<int64_t>(result.Val.getInt().extOrTrunc(64).getZExtValue());
}

const VarDecl* VariableOf(const Expr* expr) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(expr->IgnoreParens());
  return reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
}

const Expr* DecayedArray(const Expr* expr) {
  const auto* decay = dyn_cast<clang::ImplicitCastExpr>(expr->IgnoreParens());
  return decay && decay->getCastKind() == clang::CK_ArrayToPointerDecay ? decay->getSubExpr()->IgnoreParens()
                                                                        : nullptr;
}

const Expr* AddressedLvalue(const Stmt* stmt) {
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(stmt);
      unary && unary->getOpcode() == clang::UO_AddrOf)
    return unary->getSubExpr()->IgnoreParens();
  return isa<clang::ImplicitCastExpr>(stmt) ? DecayedArray(cast<Expr>(stmt)) : nullptr;
}

const Expr* AccessedLvalue(const Stmt* stmt) {
  const auto* load = dyn_cast<clang::ImplicitCastExpr>(stmt);
  return load && load->getCastKind() == clang::CK_LValueToRValue ? load->getSubExpr() : TargetOf(stmt);
}

const Expr* TargetOf(const Stmt* stmt) {
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(stmt); binary && binary->isAssignmentOp())
    return binary->getLHS();
  const auto* unary = dyn_cast<clang::UnaryOperator>(stmt);
  return unary && unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
}

const Expr* AsWritten(const Expr* argument) {
  const auto* conversion = dyn_cast<clang::ImplicitCastExpr>(argument);
  const bool fitting =
      conversion && llvm::is_contained({clang::CK_NoOp, clang::CK_BitCast, clang::CK_AddressSpaceConversion},
                                       conversion->getCastKind());
  return fitting ? AsWritten(conversion->getSubExpr()) : argument;
}

const Expr* InitializerOf(const VarDecl& variable) {
  const auto* list = dyn_cast_or_null<clang::InitListExpr>(variable.getInit());
  return list && list->getNumInits() == 1 && variable.getType()->isScalarType() ? list->getInit(0)
                                                                                : variable.getInit();
}

const Stmt* LoopBody(const Stmt* stmt) {
  if (const auto* loop = dyn_cast<clang::ForStmt>(stmt)) return loop->getBody();
  if (const auto* loop = dyn_cast<clang::WhileStmt>(stmt)) return loop->getBody();
  return isa<clang::DoStmt>(stmt) ? cast<clang::DoStmt>(stmt)->getBody() : nullptr;
}

const Expr* LoopCondition(const Stmt* stmt) {
  if (const auto* loop = dyn_cast<clang::ForStmt>(stmt)) return loop->getCond();
  if (const auto* loop = dyn_cast<clang::WhileStmt>(stmt)) return loop->getCond();
  return isa<clang::DoStmt>(stmt) ? cast<clang::DoStmt>(stmt)->getCond() : nullptr;
}

const Expr* ControllingCondition(const Stmt* stmt) {
  if (const auto* branch = dyn_cast<clang::IfStmt>(stmt)) return branch->getCond();
  if (const auto* choice = dyn_cast<clang::SwitchStmt>(stmt)) return choice->getCond();
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(stmt)) return choice->getCond();
  if (const auto* logical = dyn_cast<clang::BinaryOperator>(stmt); logical && logical->isLogicalOp())
    return logical->getLHS();
  return LoopCondition(stmt);
}

Jump JumpOf(const Stmt* stmt) {
  if (isa<clang::BreakStmt>(stmt)) return Jump::kBreak;
  if (isa<clang::ContinueStmt>(stmt)) return Jump::kContinue;
  return isa<clang::ReturnStmt>(stmt) ? Jump::kReturn : Jump::kNone;
}

bool LeavesByJump(const Stmt* stmt) { return stmt && Escapes(stmt, false, false); }

std::optional<uint8_t> ConstantSampler(const ASTContext& context, const Expr* sampler) {
  sampler = sampler->IgnoreParenCasts();
  if (const VarDecl* variable = VariableOf(sampler)) {
    return variable->getAnyInitializer() ? ConstantSampler(context, variable->getAnyInitializer())
                                         : std::nullopt;
  }
  const auto value = ConstantOf(context, sampler);
  if (!value) return std::nullopt;
  // The encoding of Clang's header.
  constexpr int64_t kNormalized = 1, kAddressingMode = 0xe, kFirstRepeatingMode = 6, kLinear = 0x20;
  const int64_t mode = *value & kAddressingMode;
  return SamplerBitsOf(mode != 0, *value & kNormalized, *value & kLinear, mode >= kFirstRepeatingMode);
}

llvm::SmallVector<const Stmt*, 4> RunningChildren(const Stmt* stmt) {
  llvm::SmallVector<const Stmt*, 4> children;
  if (isa<clang::UnaryExprOrTypeTraitExpr, clang::ConstantExpr, clang::OffsetOfExpr>(stmt)) return children;
  if (const auto* label = dyn_cast<clang::SwitchCase>(stmt)) return {label->getSubStmt()};
  if (isa<clang::PredefinedExpr>(stmt)) return children;
  if (const auto* call = dyn_cast<CallExpr>(stmt);
      call && call->getBuiltinCallee() &&
      (call->getBuiltinCallee() == clang::Builtin::BI__builtin_assume ||
       call->isUnevaluatedBuiltinCall(call->getDirectCallee()->getASTContext())))
    return children;
  if (const auto* choice = dyn_cast<clang::ChooseExpr>(stmt)) return {choice->getChosenSubExpr()};
  if (const auto* selection = dyn_cast<clang::GenericSelectionExpr>(stmt))
    return {selection->getResultExpr()};
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      if (variable && variable->hasInit() && variable->hasLocalStorage())
        children.push_back(variable->getInit());
    }
    return children;
  }
  llvm::copy_if(stmt->children(), std::back_inserter(children),
                [](const Stmt* child) { return child != nullptr; });
  return children;
}

Lvalue AnalyzeLvalue(const ASTContext& context, const Expr* expr) {
  Lvalue lvalue;
  FindWhole(expr, lvalue);
  lvalue.type = lvalue.whole_is_pointer ? lvalue.whole->getType()->getPointeeType() : lvalue.whole->getType();
  lvalue.alignment = 1U << 30;
  LimitAlignment(context, lvalue.type, lvalue);
  if (lvalue.whole_is_pointer) {
    lvalue.pointer = lvalue.whole;
  } else {
    lvalue.offset = 0;
    FindRoot(context, lvalue.whole, lvalue);
  }
  return lvalue;
}

}  // namespace clsan
