// Bounds travel with pointers: each pointer variable has a second one that names its object.
#include <fmt/format.h>

#include "analyzer/twin/rewriter.h"

namespace clsan {

bool Rewriter::HasBounds(const VarDecl* variable) const {
  return program_.IsRegister(variable) && variable->getType()->isPointerType();
}

std::string Rewriter::BoundsVariable(const void* owner) {
  const std::string name =
      bounds_variables_.try_emplace(owner, fmt::format("__clsan_bounds{}", bounds_variables_.size()))
          .first->second;
  declared_bounds_[function_].insert(name);
  return name;
}

// Where there is a generic space, its addresses are the only ones that all pointers agree on.
std::string Rewriter::AddressOf(const std::string& pointer, Space space) const {
  const bool generic = source_.unit.dialect.generic && space != Space::kConstant;
  return fmt::format("(size_t){}({})", generic ? "(const volatile void*)" : "", pointer);
}

std::string Rewriter::Lost(QualType pointer) {
  plan_.lost_spaces.insert(SpaceOf(pointer->getPointeeType()));
  return "CLSAN_LOST";
}

std::string Rewriter::BoundsOfVariable(const VarDecl& variable) {
  const uint32_t object = program_.ObjectOf(&variable);
  const uint64_t size = object ? program_.objects[object - kFirstDeclaredObject].size : 0;
  // As for an array that another unit defines.
  if (size == 0) return "CLSAN_ANYWHERE";
  std::string bounds =
      fmt::format("__clsan_object({}, {}, {})",
                  AddressOf("&" + variable.getNameAsString(), SpaceOf(variable.getType())), size, object);
  uint64_t offset = 0;
  for (const VarDecl* local : function_->local_variables) {
    if (local == &variable && plan_.request.deep)
      return fmt::format("__clsan_in_group(__clsan, {}, {} >> CLSAN_LOCAL_SHIFT)", bounds, offset);
    offset += llvm::alignTo(SizeOf(context(), local->getType()), kLocalPadding);
  }
  return bounds;
}

std::string Rewriter::BoundsOfLvalue(const Expr* expr) {
  if (isa<clang::StringLiteral>(expr)) {
    keeping_bounds_.insert(expr);
    return BoundsVariable(expr);
  }
  const Lvalue lvalue = AnalyzeLvalue(context(), expr);
  if (lvalue.variable) return BoundsOfVariable(*lvalue.variable);
  if (lvalue.pointer) return Bounds(lvalue.pointer);
  return "CLSAN_ANYWHERE";
}

// The text is valid once the pointer has been evaluated.
std::string Rewriter::Bounds(const Expr* pointer) {
  pointer = pointer->IgnoreParens();
  const QualType type = pointer->getType();
  if (!type->isPointerType()) {
    if (const auto bits = type->isSamplerT() ? ConstantSampler(context(), pointer) : std::nullopt)
      return fmt::format("__clsan_object({}, 0, 0)", *bits);
    const VarDecl* parameter = VariableOf(pointer->IgnoreParenImpCasts());
    if (llvm::isa_and_nonnull<clang::ParmVarDecl>(parameter)) return BoundsVariable(parameter);
    return type->isSamplerT() ? "CLSAN_NULL" : "__clsan_object(7, 0, CLSAN_LOST_OBJECT)";
  }
  if (const Expr* array = DecayedArray(pointer)) return BoundsOfLvalue(array);
  const auto* binary = dyn_cast<clang::BinaryOperator>(pointer);
  if (const Expr* lvalue = AccessedLvalue(pointer)) {
    if (const VarDecl* variable = VariableOf(lvalue); HasBounds(variable)) return BoundsVariable(variable);
    return binary && binary->getOpcode() == clang::BO_Assign ? Bounds(binary->getRHS()) : Lost(type);
  }
  if (const auto* conversion = dyn_cast<clang::CastExpr>(pointer)) {
    if (conversion->getCastKind() == clang::CK_NullToPointer) return "CLSAN_NULL";
    return conversion->getSubExpr()->getType()->isPointerType() ? Bounds(conversion->getSubExpr())
                                                                : Lost(type);
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(pointer);
      unary && unary->getOpcode() == clang::UO_AddrOf) {
    return BoundsOfLvalue(unary->getSubExpr()->IgnoreParens());
  }
  if (binary)
    return Bounds(binary->isCommaOp() || !binary->getLHS()->getType()->isPointerType() ? binary->getRHS()
                                                                                       : binary->getLHS());
  if (isa<clang::ConditionalOperator>(pointer) || program_.Callee(pointer)) {
    keeping_bounds_.insert(pointer);
    return BoundsVariable(pointer);
  }
  const auto* call = dyn_cast<CallExpr>(pointer);
  return call && ClassifyBuiltin(*call).name.starts_with("to_") ? Bounds(call->getArg(0)) : Lost(type);
}

// The pointer's text, extended to leave its bounds in a variable.
std::string Rewriter::Tracked(const Expr* pointer, const std::string& bounds_variable) {
  const std::string bounds = Bounds(pointer);
  if (bounds == bounds_variable) return Text(pointer);
  return fmt::format("({{ {0} __clsan_pointer = ({0})({1}); {2} = {3}; __clsan_pointer; }})",
                     spell_(pointer->getType()), Text(pointer), bounds_variable, bounds);
}

std::optional<std::string> Rewriter::KeepBounds(const Expr* expr) {
  if (!keeping_bounds_.contains(expr)) return std::nullopt;
  const std::string kept = BoundsVariable(expr);
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(expr)) {
    return fmt::format("(({}) ? {} : {})", Text(choice->getCond()), Tracked(choice->getTrueExpr(), kept),
                       Tracked(choice->getFalseExpr(), kept));
  }
  if (const auto* literal = dyn_cast<clang::StringLiteral>(expr)) {
    return fmt::format(
        "({{ __constant char* __clsan_pointer = {}; {} = __clsan_object((size_t)__clsan_pointer, {}, {}); "
        "__clsan_pointer; }})",
        Original(source_.SpanOf(literal)), kept, SizeOf(context(), literal->getType()),
        program_.ObjectOf(literal));
  }
  return fmt::format("({{ {} __clsan_pointer = {}; {} = __clsan->returned; __clsan_pointer; }})",
                     spell_(expr->getType()), RewriteCall(*cast<CallExpr>(expr), *program_.Callee(expr)),
                     kept);
}

// A statement that lists an object for the checks of lost pointers, where there are any.
std::string Rewriter::Enlist(uint32_t object, Space space, const std::string& bounds) {
  if (!plan_.MayBeLost(space)) return "";
  const size_t slot = plan_.slots.try_emplace(object, plan_.slots.size(), space).first->second.first;
  return fmt::format(" __clsan->objects[{}] = {};\n", slot, bounds);
}

std::string Rewriter::EnlistVariable(const VarDecl& variable) {
  if (!program_.IsExposed(&variable)) return "";
  return Enlist(program_.ObjectOf(&variable), SpaceOf(variable.getType()), BoundsOfVariable(variable));
}

void Rewriter::CollectDeclarations(const clang::DeclStmt& declarations, Edits& edits) {
  for (const clang::Decl* declaration : declarations.decls()) {
    if (const auto* prototype = dyn_cast<FunctionDecl>(declaration)) RewriteDeclaration(*prototype, edits);
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (!variable || !variable->hasInit() || !variable->hasLocalStorage()) continue;
    const Expr* initializer = InitializerOf(*variable);
    if (HasBounds(variable) && !isa<clang::InitListExpr>(initializer)) {
      edits.push_back({source_.SpanOf(initializer), Tracked(initializer, BoundsVariable(variable))});
    } else {
      Collect(variable->getInit(), edits);
    }
  }
}

}  // namespace clsan
