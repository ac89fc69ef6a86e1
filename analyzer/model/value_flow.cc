#include "analyzer/model/value_flow.h"

#include <fmt/format.h>

#include "analyzer/model/control_flow.h"
#include "analyzer/model/provenance.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

// A group's tags may all lie on one thread's stack.
constexpr uint64_t kMaxTagsOfAVariable = 1024;

// Not an event, an image or a union of such.
bool HasBytes(const ASTContext& context, QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  return !element->isOpenCLSpecificType() && !element->isBlockPointerType() && SizeOf(context, type) > 0;
}

bool MayDropBits(clang::BinaryOperatorKind kind) {
  return llvm::is_contained({clang::BO_And, clang::BO_Shl, clang::BO_Shr, clang::BO_AndAssign,
                             clang::BO_ShlAssign, clang::BO_ShrAssign},
                            kind);
}

llvm::SmallVector<Inflow, 3> InflowsOfBinary(const clang::BinaryOperator& binary) {
  if (MayDropBits(binary.getOpcode()) || (binary.isLogicalOp() && binary.getType()->isVectorType()))
    return {};
  if (binary.isAssignmentOp() || binary.isCommaOp() || binary.isLogicalOp())
    return {{binary.getRHS(), kAnyTaint}};
  return {{binary.getLHS(), kAnyTaint}, {binary.getRHS(), kAnyTaint}};
}

}  // namespace

bool HoldsReal(QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  const clang::RecordDecl* record = element->getAsRecordDecl();
  return element->hasFloatingRepresentation() ||
         (record && llvm::any_of(record->fields(),
                                 [](const clang::FieldDecl* field) { return HoldsReal(field->getType()); }));
}

uint64_t GranuleOf(const ASTContext& context, QualType type) {
  const QualType element = context.getBaseElementType(type);
  const clang::RecordDecl* record = element->getAsRecordDecl();
  if (!record) return std::max<uint64_t>(SizeOf(context, ElementOf(element)), 1);
  uint64_t granule = llvm::MinAlign(SizeOf(context, element), sizeof(uint64_t));
  for (const clang::FieldDecl* field : record->fields())
    granule =
        llvm::MinAlign(granule, GranuleOf(context, field->getType()) | context.getFieldOffset(field) / 8);
  return granule;
}

ValueFlow::ValueFlow(Program& program) : program_(program) {
  const auto for_each_stmt = [&](const auto& visit) {
    for (Function& function : program.functions)
      ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) { visit(function, stmt); });
  };
  for_each_stmt([&](const Function& function, const Stmt* stmt) {
    const auto* value = dyn_cast<Expr>(stmt);
    if (!value || !value->isPRValue() || !value->getType()->isPointerType() ||
        value->getType()->isFunctionPointerType() ||
        !MayBePrivate(SpaceOf(value->getType()->getPointeeType())))
      return;
    loses_private_pointers_ |=
        !function.blind_spot.empty() ||
        ProvenanceOf(program, function.unit->context(), value).kind == Provenance::kLost;
  });
  for (const Function& function : program.functions) {
    if (program.scope.values) FindUnsetVariables(function);
  }
  do {
    has_changed_ = false;
    known_.clear();
    for_each_stmt([&](const Function& function, const Stmt* stmt) { Spread(function, stmt); });
  } while (has_changed_);
  for_each_stmt([&](Function& function, const Stmt* stmt) { FindUses(function, stmt); });
}

const char* ValueFlow::ObstacleTo(const VarDecl& variable) const {
  const ASTContext& context = variable.getASTContext();
  if (SizeOf(context, variable.getType()) / GranuleOf(context, variable.getType()) > kMaxTagsOfAVariable)
    return "has over 1024 elements";
  return loses_private_pointers_ && program_.IsExposed(&variable)
             ? "may be written through a pointer that clsan loses track of"
             : nullptr;
}

void ValueFlow::FindUnsetVariables(const Function& function) {
  ControlFlow control(*function.declaration);
  std::optional<std::vector<std::pair<const VarDecl*, const Expr*>>> certain;
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) {
    const auto* declarations = dyn_cast<clang::DeclStmt>(stmt);
    if (!declarations) return;
    for (const clang::Decl* declaration : declarations->decls()) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      if (!variable || variable->hasInit() || !variable->hasLocalStorage() ||
          SpaceOf(variable->getType()) != Space::kPrivate ||
          !HasBytes(function.unit->context(), variable->getType()) || !control.MayBeUsedUnset(*variable))
        continue;
      // The source alone has shown those.
      if (!certain) certain = control.UnsetReads();
      if (llvm::is_contained(llvm::make_first_range(*certain), variable)) continue;
      unset_[&function].push_back(variable);
      if (ObstacleTo(*variable)) continue;
      unset_tags_.try_emplace(variable, 1 + unset_tags_.size() % (kFirstOriginTag - 1));
      Add(*variable, kUnsetTaint);
    }
  });
}

void ValueFlow::Describe(const Function& function, KernelInfo& kernel) const {
  for (const VarDecl* variable : unset_.lookup(&function)) {
    const size_t at = function.unit->ast->getSourceManager().getFileOffset(
        function.unit->ast->getSourceManager().getFileLoc(variable->getLocation()));
    if (const char* obstacle = ObstacleTo(*variable)) {
      kernel.unfollowed_variable = fmt::format("{}, which {}", variable->getNameAsString(), obstacle);
    } else {
      kernel.unset_variables.push_back(
          {variable->getNameAsString(), function.unit->unit.PlaceOf(at, at + 1).line, UnsetTagOf(*variable)});
    }
  }
}

Taints ValueFlow::Possible(const VarDecl& variable) const {
  const QualType type = variable.getType();
  if (!variable.hasLocalStorage() || SpaceOf(type) != Space::kPrivate ||
      !HasBytes(variable.getASTContext(), type))
    return 0;
  return (ObstacleTo(variable) ? 0 : kUnsetTaint) | (HoldsReal(type) ? kOriginTaint : 0);
}

void ValueFlow::Add(Taints& set, Taints taints) {
  has_changed_ |= (taints & ~set) != 0;
  set |= taints;
}

void ValueFlow::Add(const VarDecl& variable, Taints taints) {
  if (!taints) return;
  Add(held_[&variable], taints & Possible(variable));
  if (program_.IsExposed(&variable)) Add(in_memory_, Of(variable));
}

Taints ValueFlow::Of(const VarDecl& variable) const {
  return held_.lookup(&variable) |
         (stored_by_pointer_ && program_.IsExposed(&variable) ? stored_by_pointer_ & Possible(variable) : 0);
}

Taints ValueFlow::Of(const ASTContext& context, const Lvalue& lvalue) const {
  if (!HasBytes(context, lvalue.type)) return 0;
  if (lvalue.variable) return Of(*lvalue.variable);
  return lvalue.pointer && MayBePrivate(SpaceOf(lvalue.type)) ? in_memory_ : 0;
}

Taints ValueFlow::PassedOnBy(const Expr& update) {
  const auto* binary = dyn_cast<clang::BinaryOperator>(&update);
  return binary && (binary->getOpcode() == clang::BO_Assign || MayDropBits(binary->getOpcode())) ? 0
                                                                                                 : kAnyTaint;
}

llvm::SmallVector<Inflow, 3> ValueFlow::InflowsOf(const ASTContext& context, const Expr* value) const {
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(value)) return InflowsOfBinary(*binary);
  if (const Expr* accessed = AccessedLvalue(value)) {
    const auto* literal =
        dyn_cast_or_null<clang::CompoundLiteralExpr>(AnalyzeLvalue(context, accessed).unnamed);
    if (literal && !program_.ObjectOf(literal)) return {{literal->getInitializer(), kOriginTaint}};
    return {};
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(value)) {
    const Taints passed = choice->getCond()->getType()->isVectorType() ? kOriginTaint : kAnyTaint;
    return {{choice->getTrueExpr(), passed}, {choice->getFalseExpr(), passed}};
  }
  if (const Expr* yielded = YieldOf(value)) return {{yielded, kAnyTaint}};
  const Builtin* builtin = program_.BuiltinOf(value);
  Taints passed = kAnyTaint;
  if (isa<clang::InitListExpr, clang::CompoundLiteralExpr>(value) ||
      (builtin && (builtin->meaning == Builtin::kSelect || builtin->meaning == Builtin::kPicks))) {
    passed = kOriginTaint;
  } else if (builtin ? builtin->role != Builtin::kPlain
                     : !value->isPRValue() ||
                           !isa<clang::ParenExpr, clang::CastExpr, clang::UnaryOperator, clang::AsTypeExpr,
                                clang::ConvertVectorExpr, clang::ExtVectorElementExpr, clang::MemberExpr,
                                clang::ChooseExpr, clang::GenericSelectionExpr>(value)) {
    return {};
  }
  llvm::SmallVector<Inflow, 3> inflows;
  for (const Stmt* child : RunningChildren(value)) {
    if (const auto* operand = dyn_cast<Expr>(child); operand && operand->isPRValue())
      inflows.push_back({operand, passed});
  }
  return inflows;
}

Taints ValueFlow::Of(const ASTContext& context, const Expr* value) const {
  if (const auto known = known_.find(value); known != known_.end()) return known->second;
  Taints taints = 0;
  for (const auto& [from, passed] : InflowsOf(context, value)) taints |= Of(context, from) & passed;
  if (const Expr* accessed = AccessedLvalue(value))
    taints |= Of(context, AnalyzeLvalue(context, accessed)) & PassedOnBy(*value);
  if (const Function* callee = program_.Callee(value)) taints |= ResultOf(*callee);
  if (const auto site = program_.SiteOf(value, Program::kOperation);
      site && program_.sites[*site].kind == SiteKind::kRealResult)
    taints |= kOriginTaint;
  if (!HoldsReal(value->getType())) taints &= ~kOriginTaint;
  return known_[value] = value->getType()->isVoidType() ? 0 : taints;
}

void ValueFlow::Spread(const Function& function, const Stmt* stmt) {
  const ASTContext& context = function.unit->context();
  if (const Expr* target = TargetOf(stmt)) {
    const Lvalue lvalue = AnalyzeLvalue(context, target);
    const Taints taints = Of(context, cast<Expr>(stmt));
    if (lvalue.variable) Add(*lvalue.variable, taints);
    if (lvalue.pointer && MayBePrivate(SpaceOf(lvalue.type))) {
      Add(stored_by_pointer_, taints);
      Add(in_memory_, taints);
    }
  }
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(declaration);
          variable && variable->hasInit() && variable->hasLocalStorage())
        Add(*variable, Of(context, variable->getInit()));
    }
  }
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt); exit && exit->getRetValue()) {
    const Taints taints = Of(context, exit->getRetValue());
    Add(held_[&function], taints);
  }
  if (const Function* callee = program_.Callee(stmt)) {
    for (const auto [parameter, argument] :
         llvm::zip(callee->declaration->parameters(), cast<CallExpr>(stmt)->arguments()))
      Add(*parameter, Of(context, argument));
  }
}

void ValueFlow::AddUse(Function& function, const Expr* at, int which, const Expr* value, std::string how) {
  if (!value || !(Of(function.unit->context(), value) & kUnsetTaint) ||
      !program_.site_numbers_.try_emplace({at, which}, program_.sites.size()).second)
    return;
  function.sites.push_back(program_.sites.size());
  program_.sites.push_back(
      {.kind = SiteKind::kUse, .place = function.unit->PlaceOf(at), .builtin = std::move(how)});
}

void ValueFlow::FindUses(Function& function, const Stmt* stmt) {
  const auto use = [&](const Expr* value, std::string how) {
    AddUse(function, value, Program::kUse, value, std::move(how));
  };
  if (const Expr* condition = ControllingCondition(stmt); condition && !condition->getType()->isVectorType())
    use(condition, "branches on");
  if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(stmt)) {
    use(element->getIdx(), "subscripts with");
    if (element->getBase()->getType()->isPointerType()) use(element->getBase(), "makes an address from");
  }
  if (const Expr* accessed = AccessedLvalue(stmt)) {
    const Lvalue lvalue = AnalyzeLvalue(function.unit->context(), accessed);
    use(lvalue.pointer, "makes an address from");
    const Space space = SpaceOf(lvalue.type);
    if (TargetOf(stmt) && space != Space::kPrivate && (space != Space::kGeneric || !loses_private_pointers_))
      AddUse(function, cast<Expr>(stmt), Program::kStore, cast<Expr>(stmt), "stores");
  }
  const Builtin* builtin = program_.BuiltinOf(stmt);
  if (builtin && llvm::is_contained({Builtin::kPrintf, Builtin::kVectorAccess, Builtin::kAtomic,
                                     Builtin::kAsyncCopy, Builtin::kImageAccess},
                                    builtin->role)) {
    for (const Expr* argument : cast<CallExpr>(stmt)->arguments())
      use(argument->getType()->isPointerType() ? AsWritten(argument) : argument,
          "calls " + builtin->name + " with");
  }
}

}  // namespace clsan
