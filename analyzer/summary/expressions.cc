#include "analyzer/summary/summarizer.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

std::optional<Op> OpOf(clang::BinaryOperatorKind kind) {
  constexpr std::pair<clang::BinaryOperatorKind, Op> kOps[] = {
      {clang::BO_Add, Op::kAdd},        {clang::BO_Sub, Op::kSubtract},  {clang::BO_Mul, Op::kMultiply},
      {clang::BO_Div, Op::kDivide},     {clang::BO_Rem, Op::kRemainder}, {clang::BO_Shl, Op::kShiftLeft},
      {clang::BO_Shr, Op::kShiftRight}, {clang::BO_And, Op::kAnd},       {clang::BO_Or, Op::kOr},
      {clang::BO_Xor, Op::kXor}};
  for (const auto& [own, op] : kOps) {
    if (own == kind) return op;
  }
  return std::nullopt;
}

}  // namespace

// Runs an expression for its checks and side effects alone.
Summarizer::Lanes Summarizer::Opaque(const Expr* expr) {
  for (const Stmt* child : RunningChildren(expr)) Statement(child);
  return Unknown(expr->getType());
}

Summarizer::Lanes Summarizer::Converted(const Lanes& value, QualType type) {
  const std::vector<NumberType> types = LaneTypes(type);
  const bool splats = value.size() == 1 && type->isVectorType();
  if (value.size() != types.size() && !splats) return Unknown(type);
  Lanes lanes;
  for (size_t i = 0; i < types.size(); ++i) lanes.push_back(Convert(value[splats ? 0 : i], types[i]));
  return lanes;
}

// Addresses wrap around; it is the access that must be in range.
Summarizer::Lanes Summarizer::Moved(const Lanes& pointer, Temp index, int64_t element_size) {
  const Temp distance =
      Emit({Op::kMultiply, kWrapping, Convert(index, kWrapping), Constant(element_size, kWrapping)});
  return {pointer[0],
          Convert(Emit({Op::kAdd, kWrapping, Convert(pointer[1], kWrapping), distance}), kOffset)};
}

Summarizer::Lanes Summarizer::Address(const Expr* lvalue) {
  lvalue = lvalue->IgnoreParens();
  if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(lvalue))
    return Address(temporary->getSubExpr());
  if (const auto* member = dyn_cast<clang::MemberExpr>(lvalue)) {
    const Lanes base = member->isArrow() ? Value(member->getBase()) : Address(member->getBase());
    return Moved(base, Constant(static_cast<int64_t>(context().getFieldOffset(member->getMemberDecl()) / 8)),
                 1);
  }
  if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(lvalue);
      subscript && subscript->getBase()->getType()->isPointerType()) {
    const Lanes base = Value(subscript->getBase());
    return Arithmetic(clang::BO_Add, subscript->getBase()->getType(), base, Value(subscript->getIdx()));
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(lvalue);
      unary && unary->getOpcode() == clang::UO_Deref)
    return Value(unary->getSubExpr());
  lvalue->isLValue() ? Opaque(lvalue) : Value(lvalue);
  const Lvalue root = AnalyzeLvalue(context(), lvalue);
  const uint32_t object = root.selects ? 0 : ProvenanceOf(program_, context(), root).object;
  return object ? Lanes{Constant(object), Constant(0)} : Unknown(context().VoidPtrTy);
}

void Summarizer::CheckAccess(std::optional<uint32_t> site, const Lanes& address, std::optional<Temp> bytes) {
  if (!site) return;
  const Temp size = bytes ? *bytes : Constant(static_cast<int64_t>(program_.sites[*site].size));
  Emit({Op::kCheckAccess, {}, address[0], address[1], size, *site});
}

void Summarizer::CheckDivisor(const Expr& operation, const Lanes& divisor) {
  const auto site = program_.SiteOf(&operation, Program::kDivisor);
  if (!site) return;
  for (const Temp lane : divisor.empty() ? Unknown(context().IntTy) : divisor)
    Emit({.op = Op::kCheckDivisor, .a = lane, .value = *site});
}

// The prover poisons the result of an overflow, and that of a real or a factor that does not fit.
void Summarizer::CheckOperation(const Expr& operation, const Lanes& result) {
  const auto site = program_.SiteOf(&operation, Program::kOperation);
  if (!site || program_.sites[*site].kind == SiteKind::kRealResult) return;
  if (result.empty()) return LeaveUnproved(*site);
  for (const Temp lane : result) Emit({.op = Op::kCheckValue, .a = lane, .value = *site});
}

void Summarizer::CheckConversion(const Expr& conversion, std::optional<Temp> real) {
  const auto site = program_.SiteOf(&conversion, Program::kConversion);
  if (!site) return;
  const QualType type = ElementOf(conversion.getType());
  const int64_t values = int64_t{1} << context().getTypeSize(type);
  const Temp whole = real ? Convert(*real, kOffset) : Emit({Op::kUnknown, kOffset});
  const Temp above_least =
      Emit({Op::kAdd, kOffset, whole, Constant(type->isSignedIntegerOrEnumerationType() ? values / 2 : 0)});
  Emit({.op = Op::kCheckIndex, .a = above_least, .b = Constant(values), .value = *site});
}

// Evaluates the lvalue of an access, checks it, and gives what it holds.
Summarizer::Lanes Summarizer::Load(const Expr* access, const Expr* expr) {
  const Lvalue lvalue = AnalyzeLvalue(context(), expr);
  const auto selected = [&](const Lanes& whole) {
    if (!lvalue.selects) return whole;
    Lanes lanes;
    for (const uint32_t lane : lvalue.lanes) {
      if (lane < whole.size()) lanes.push_back(whole[lane]);
    }
    return lanes.size() == LaneTypes(expr->getType()).size() ? lanes : Unknown(expr->getType());
  };
  for (const Expr* part = expr->IgnoreParens(); part != lvalue.whole;) {
    const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(part);
    // Its order among the address's own effects is the compiler's to choose.
    if (subscript && subscript->getIdx()->HasSideEffects(context(), false) && !VariableOf(lvalue.whole))
      throw Unsupported();
    if (subscript) Value(subscript->getIdx());
    part = (subscript ? subscript->getBase() : cast<clang::ExtVectorElementExpr>(part)->getBase())
               ->IgnoreParens();
  }
  const auto& variables = frames_.back().variables;
  if (const auto known = variables.find(VariableOf(lvalue.whole)); known != variables.end())
    return selected(Get(known->second, lvalue.type));
  // A vector literal is an lvalue to Clang.
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(lvalue.whole);
      literal && !lvalue.whole_is_pointer)
    return selected(Converted(Value(literal->getInitializer()), lvalue.type));
  CheckAccess(program_.SiteOf(access, Program::kAccess),
              lvalue.whole_is_pointer ? Value(lvalue.whole) : Address(lvalue.whole));

  const auto* parameter = dyn_cast_or_null<clang::ParmVarDecl>(lvalue.variable);
  if (parameter && frames_.size() == 1 && lvalue.offset && program_.IsFixed(parameter) &&
      lvalue.type->hasIntegerRepresentation()) {
    Lanes field;
    for (const NumberType lane : LaneTypes(lvalue.type)) {
      const auto offset = static_cast<int64_t>(*lvalue.offset + field.size() * lane.bits / 8);
      field.push_back(Emit({.op = Op::kArgument,
                            .type = lane,
                            .value = int64_t{parameter->getFunctionScopeIndex()} << 32 | offset}));
    }
    return selected(field);
  }
  const auto constant = lvalue.offset && SpaceOf(lvalue.type) == Space::kConstant && access != nullptr
                            ? ConstantOf(context(), access)
                            : std::nullopt;
  if (constant) return Converted({Constant(*constant)}, expr->getType());
  return lvalue.variable && !lvalue.selects ? TableEntry(*lvalue.variable, expr->getType())
                                            : Unknown(expr->getType());
}

// An entry of a fixed array of integers lies between the least and the greatest, or is a suppressed load's 0.
Summarizer::Lanes Summarizer::TableEntry(const VarDecl& table, QualType type) {
  const bool is_fixed =
      SpaceOf(table.getType()) == Space::kConstant || (table.hasLocalStorage() && program_.IsFixed(&table));
  if (!is_fixed || !table.getType()->isArrayType() || !table.hasInit() || context().getTypeSize(type) > 32 ||
      !context().getBaseElementType(table.getType())->isIntegerType() || !type->isIntegerType())
    return Unknown(type);
  const auto [known, is_new] = table_ranges_.try_emplace(&table, std::pair<int64_t, int64_t>());
  auto& range = known->second;
  for (std::vector<const Expr*> parts(is_new, table.getInit()); range && !parts.empty();) {
    const Expr* part = parts.back();
    parts.pop_back();
    if (!part) continue;
    if (const auto* list = dyn_cast<clang::InitListExpr>(part)) {
      parts.insert(parts.end(), list->inits().begin(), list->inits().end());
    } else if (const auto entry = isa<clang::ImplicitValueInitExpr>(part) ? 0 : ConstantOf(context(), part)) {
      range = {std::min(range->first, *entry), std::max(range->second, *entry)};
    } else {
      range.reset();
    }
  }
  const Temp any = Unknown(type)[0];
  if (!range) return {any};
  const Temp raised = Emit({Op::kMax, TypeOf(any), any, Constant(range->first, TypeOf(any))});
  return {Emit({Op::kMin, TypeOf(any), raised, Constant(range->second, TypeOf(any))})};
}

Summarizer::Lanes Summarizer::Update(const Expr& operation, llvm::function_ref<Lanes(const Lanes&)> compute,
                                     bool yields_old) {
  const Expr* target = TargetOf(&operation);
  const Lanes old = Load(&operation, target);
  const Lanes computed = compute(old);
  // Conversion to bool is no truncation.
  const bool is_bool = target->getType()->isBooleanType() &&
                       !(isa<clang::BinaryOperator>(operation) &&
                         cast<clang::BinaryOperator>(operation).getOpcode() == clang::BO_Assign);
  const Lanes updated = Converted(is_bool ? Lanes() : computed, target->getType());
  CheckOperation(operation, is_bool || computed.empty() ? Lanes() : updated);
  const Lvalue lvalue = AnalyzeLvalue(context(), target);
  const auto& variables = frames_.back().variables;
  if (const auto known = variables.find(VariableOf(lvalue.whole)); known != variables.end()) {
    const size_t width = LaneTypes(lvalue.type).size();
    if (!lvalue.selects) {
      Set(known->second, updated);
    } else if (!updated.empty() && lvalue.lanes.size() == updated.size() &&
               std::ranges::max(lvalue.lanes) < width) {
      for (size_t i = 0; i < updated.size(); ++i) Set(known->second + lvalue.lanes[i], {updated[i]});
    } else {
      Set(known->second, Unknown(lvalue.type));
    }
  }
  return yields_old ? old : updated;
}

Summarizer::Lanes Summarizer::Arithmetic(clang::BinaryOperatorKind kind, QualType type, const Lanes& left,
                                         const Lanes& right) {
  if (type->isPointerType()) {
    if (left.size() == 1 && right.size() == 2) return Arithmetic(kind, type, right, left);
    if (left.size() != 2 || right.size() != 1) return Unknown(type);
    const auto size = static_cast<int64_t>(std::max<uint64_t>(SizeOf(context(), type->getPointeeType()), 1));
    return Moved(left, right[0], kind == clang::BO_Sub ? -size : size);
  }
  const auto op = OpOf(kind);
  if (!op) return Unknown(type);
  const Lanes a = Converted(left, type);
  const Lanes b = Converted(right, type);
  Lanes lanes;
  for (size_t i = 0; i < a.size(); ++i) lanes.push_back(Emit({*op, TypeOf(a[i]), a[i], b[i]}));
  return lanes;
}

Summarizer::Lanes Summarizer::Choose(QualType type, const Expr* condition,
                                     llvm::function_ref<Lanes(bool)> value) {
  const uint32_t result = NewVariable(type);
  const Label otherwise = NewLabel();
  const Label end = NewLabel();
  JumpIf(condition, false, otherwise);
  Set(result, Converted(value(true), type));
  Jump(end);
  Place(otherwise);
  Set(result, Converted(value(false), type));
  Place(end);
  return Get(result, type);
}

Summarizer::Lanes Summarizer::Cast(const clang::CastExpr& conversion) {
  const Expr* operand = conversion.getSubExpr();
  const QualType type = conversion.getType();
  switch (conversion.getCastKind()) {
    case clang::CK_LValueToRValue:
      return Load(&conversion, operand);
    case clang::CK_ArrayToPointerDecay:
      return Address(operand);
    case clang::CK_NullToPointer:
      return {Constant(kNullObject), Constant(0)};
    case clang::CK_IntegralToBoolean:
    case clang::CK_PointerToBoolean:
    case clang::CK_FloatingToBoolean:
      return Choose(type, operand, [&](bool truth) { return Lanes{Constant(truth)}; });
    case clang::CK_BitCast:
    case clang::CK_AddressSpaceConversion:
      return type->isPointerType() && operand->getType()->isPointerType() ? Value(operand)
                                                                          : Opaque(&conversion);
    case clang::CK_FloatingToIntegral: {
      const Lanes real = Value(operand);
      CheckConversion(conversion, real.empty() ? std::nullopt : std::optional(real[0]));
      return real.empty() ? FromUnknownReal(type) : Converted(real, type);
    }
    case clang::CK_NoOp:
    case clang::CK_IntegralCast:
    case clang::CK_IntegralToFloating:
    case clang::CK_FloatingCast:
    case clang::CK_VectorSplat:
      return Converted(Value(operand), type);
    default:
      return Opaque(&conversion);
  }
}

Summarizer::Lanes Summarizer::Unary(const clang::UnaryOperator& operation) {
  const Expr* operand = operation.getSubExpr();
  const QualType type = operation.getType();
  if (operation.isIncrementDecrementOp()) {
    // Narrow types are promoted, so they wrap instead of overflowing.
    const QualType computed = context().isPromotableIntegerType(type) ? context().IntTy : type;
    const auto step = [&](const Lanes& old) {
      return Arithmetic(operation.isIncrementOp() ? clang::BO_Add : clang::BO_Sub, computed, old,
                        {Constant(1)});
    };
    return Update(operation, step, operation.isPostfix());
  }
  switch (operation.getOpcode()) {
    case clang::UO_AddrOf:
      return Address(operand);
    case clang::UO_Plus:
    case clang::UO_Extension:
      return Value(operand);
    case clang::UO_Minus:
    case clang::UO_Not:
      return Arithmetic(clang::BO_Sub, type, {Constant(operation.getOpcode() == clang::UO_Not ? -1 : 0)},
                        Value(operand));
    case clang::UO_LNot:
      return type->isVectorType()
                 ? Opaque(&operation)
                 : Choose(type, operand, [&](bool truth) { return Lanes{Constant(!truth)}; });
    default:
      return Opaque(&operation);
  }
}

Summarizer::Lanes Summarizer::Binary(const clang::BinaryOperator& operation) {
  const QualType type = operation.getType();
  if (operation.isCommaOp()) {
    Value(operation.getLHS());
    return Value(operation.getRHS());
  }
  if (operation.isComparisonOp() || operation.isLogicalOp()) {
    return type->isVectorType()
               ? Opaque(&operation)
               : Choose(type, &operation, [&](bool truth) { return Lanes{Constant(truth)}; });
  }
  if (operation.isAssignmentOp()) {
    const Lanes right = Value(operation.getRHS());
    CheckDivisor(operation, right);
    const auto* compound = dyn_cast<clang::CompoundAssignOperator>(&operation);
    const auto compute = [&](const Lanes& old) {
      if (compound && compound->getComputationResultType()->isHalfType()) return FromUnknownReal(type);
      return compound ? Arithmetic(clang::BinaryOperator::getOpForCompoundAssignment(operation.getOpcode()),
                                   compound->getComputationResultType(), old, right)
                      : right;
    };
    return Update(operation, compute, false);
  }
  if (operation.getRHS()->getType()->isPointerType() && !type->isPointerType()) return Opaque(&operation);
  const Lanes left = Value(operation.getLHS());
  const Lanes right = Value(operation.getRHS());
  CheckDivisor(operation, right);
  return Arithmetic(operation.getOpcode(), type, left, right);
}

Summarizer::Lanes Summarizer::Value(const Expr* expr) {
  expr = expr->IgnoreParens();
  const Lanes value = Evaluate(expr);
  if (!TargetOf(expr)) CheckOperation(*expr, value);
  if (const auto site = program_.SiteOf(expr, Program::kIndex)) {
    const Temp index = value.size() == 1 ? Convert(value[0], kOffset) : Emit({Op::kUnknown, kOffset});
    Emit({.op = Op::kCheckIndex,
          .a = index,
          .b = Constant(static_cast<int64_t>(program_.sites[*site].size)),
          .value = *site});
  }
  const bool is_lost = expr->isPRValue() && HasProvenance(expr->getType()) &&
                       ProvenanceOf(program_, context(), expr).kind == Provenance::kLost;
  return is_lost ? Unknown(expr->getType()) : value;
}

Summarizer::Lanes Summarizer::Evaluate(const Expr* expr) {
  const QualType type = expr->getType();
  if (const auto bits = type->isSamplerT() ? ConstantSampler(context(), expr) : std::nullopt)
    return {Constant(*bits)};
  if (const auto* conversion = dyn_cast<clang::CastExpr>(expr)) return Cast(*conversion);
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(expr)) return Unary(*unary);
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(expr)) return Binary(*binary);
  if (const auto* call = dyn_cast<CallExpr>(expr)) return Call(*call);
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(expr);
      choice && !choice->getCond()->getType()->isVectorType()) {
    return Choose(type, choice->getCond(),
                  [&](bool truth) { return Value(truth ? choice->getTrueExpr() : choice->getFalseExpr()); });
  }
  if (isa<clang::BinaryConditionalOperator>(expr)) throw Unsupported();
  if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(expr))
    return Converted(Value(literal->getInitializer()), type);
  if (const auto* list = dyn_cast<clang::InitListExpr>(expr); list && type->isVectorType()) {
    Lanes lanes;
    for (const Expr* element : list->inits()) lanes.append(Value(element));
    return lanes.size() == LaneTypes(type).size() ? Converted(lanes, type) : Unknown(type);
  }
  if (const auto* literal = dyn_cast<clang::FloatingLiteral>(expr); literal && !LaneTypes(type).empty()) {
    return {Emit({.op = Op::kConstant,
                  .type = LaneTypes(type)[0],
                  .value = std::bit_cast<int64_t>(literal->getValueAsApproximateDouble())})};
  }
  if (isa<clang::IntegerLiteral, clang::CharacterLiteral, clang::UnaryExprOrTypeTraitExpr,
          clang::OffsetOfExpr, clang::ConstantExpr, clang::DeclRefExpr>(expr)) {
    if (const auto constant = expr->isLValue() ? std::nullopt : ConstantOf(context(), expr);
        constant && LaneTypes(type).size() == 1) {
      return {Constant(*constant, LaneTypes(type)[0])};
    }
  }
  return Opaque(expr);
}

}  // namespace clsan
