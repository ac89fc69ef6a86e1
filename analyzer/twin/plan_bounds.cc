// Bounds travel with pointers: each pointer variable has a second one that names its object. A pointer that
// went through memory is looked up among the objects whose addresses were taken.
#include "analyzer/twin/planner.h"

namespace clsan {

Bounds Planner::HolderOf(const void* owner) {
  return {Bounds::kHeld, own_.holders.insert({owner, own_.holders.size()}).first->second};
}

Bounds Planner::BoundsOfVariable(const VarDecl& variable) const {
  Bounds bounds{Bounds::kVariable, program_.ObjectOf(&variable), &variable};
  if (!bounds.number) return {Bounds::kAnywhere};
  uint64_t offset = 0;
  for (const VarDecl* local : function_.local_variables) {
    if (local == &variable && plan_.request.checks_all) bounds.shadow_offset = offset;
    offset += llvm::alignTo(SizeOf(context(), local->getType()), kLocalPadding);
  }
  return bounds;
}

Bounds Planner::BoundsOf(const Provenance& provenance, Space space) {
  switch (provenance.kind) {
    case Provenance::kNull:
      return {Bounds::kNull};
    case Provenance::kSampler:
      return {Bounds::kSampler, provenance.sampler_bits};
    case Provenance::kVariable:
      return BoundsOfVariable(*provenance.variable);
    case Provenance::kCarried:
      return HolderOf(provenance.variable);
    case Provenance::kUnnamed:
      return provenance.object ? HolderOf(provenance.expr) : Bounds{Bounds::kAnywhere};
    case Provenance::kComputed:
      break;
    case Provenance::kLost:
      plan_.lost_spaces.insert(space);
      return {Bounds::kLost};
  }
  const bool is_new = !own_.holders.contains(provenance.expr);
  const Bounds holder = HolderOf(provenance.expr);
  if (!is_new) return holder;
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(provenance.expr)) {
    Keep(choice->getTrueExpr(), holder);
    Keep(choice->getFalseExpr(), holder);
  } else if (const Expr* yielded = YieldOf(provenance.expr)) {
    Keep(yielded, holder);
  } else {
    Wrap(provenance.expr, KeepBounds{holder, {Bounds::kReturned}});
  }
  return holder;
}

Bounds Planner::BoundsOf(const Expr* value) {
  const Provenance provenance = ProvenanceOf(program_, context(), value);
  const QualType type = value->getType();
  if (type->isPointerType()) return BoundsOf(provenance, SpaceOf(type->getPointeeType()));
  if (provenance.kind == Provenance::kLost) throw std::runtime_error("it computes an image or a sampler");
  return BoundsOf(provenance, Space::kPrivate);
}

void Planner::Keep(const Expr* pointer, const Bounds& to) {
  if (const Bounds from = BoundsOf(pointer); from != to) Wrap(pointer, KeepBounds{to, from});
}

Enlist Planner::List(const VarDecl& variable) {
  const uint32_t object = program_.ObjectOf(&variable);
  if (object) plan_.listed[object].insert(program_.object(object).space);
  return {object, BoundsOfVariable(variable)};
}

// Whether it is private, stays in memory, and may have to outlast a barrier.
bool Planner::NeedsPin(const VarDecl& variable) const {
  return own_.synchronizes && SpaceOf(variable.getType()) == Space::kPrivate && program_.ObjectOf(&variable);
}

void Planner::PlanBounds(const Stmt* stmt) {
  if (const auto* counted = dyn_cast<clang::ForStmt>(stmt)) loop_headers_.insert(counted->getInit());
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) return PlanDeclarations(*declarations);
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
      exit && exit->getRetValue() && exit->getRetValue()->getType()->isPointerType())
    return Keep(exit->getRetValue(), {Bounds::kReturned});
  const auto* expr = dyn_cast<Expr>(stmt);
  if (!expr) return;
  if (const auto* assignment = dyn_cast<clang::BinaryOperator>(expr);
      assignment && assignment->getOpcode() == clang::BO_Assign) {
    if (const VarDecl* target = VariableOf(assignment->getLHS()); CarriesProvenance(program_, target))
      Keep(assignment->getRHS(), HolderOf(target));
  }
  if (const uint32_t object = program_.ObjectOf(expr)) {
    plan_.listed[object].insert(program_.object(object).space);
    if (!IsStringLiteral(expr)) own_.stored.insert(expr);
    const clang::TagDecl* tag = expr->getType()->getAsTagDecl();
    const bool defines_its_type = tag && context().getSourceManager().isPointWithin(
                                             tag->getLocation(), expr->getBeginLoc(), expr->getEndLoc());
    Wrap(expr, Locate{object, HolderOf(expr), defines_its_type});
  }
  if (program_.IsExposure(expr)) {
    if (const VarDecl* variable = AnalyzeLvalue(context(), AddressedLvalue(expr)).variable)
      Wrap(expr, List(*variable));
  }
}

void Planner::PlanDeclarations(const clang::DeclStmt& declarations) {
  bool lives_on = false;
  for (const clang::Decl* declaration : declarations.decls()) {
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (!variable) continue;
    const Space space = SpaceOf(variable->getType());
    lives_on |= space != Space::kLocal && !variable->hasLocalStorage() && !variable->hasExternalStorage();
    // Another work-item may be the one that takes its address.
    if (space != Space::kPrivate && program_.IsExposed(variable))
      plan_.statements[&declarations].enlists.push_back(List(*variable));
    if (NeedsPin(*variable) && !loop_headers_.contains(&declarations))
      plan_.statements[&declarations].pins.push_back(variable);
    if (variable->hasInit() && CarriesProvenance(program_, variable) &&
        !isa<clang::InitListExpr>(InitializerOf(*variable)))
      Keep(InitializerOf(*variable), HolderOf(variable));
  }
  // A called kernel becomes a plain function, which may not declare these, and may exist in both forms.
  if (lives_on && own_.is_called && function_.is_kernel()) {
    plan_.statements[&declarations].is_hoisted = true;
    own_.hoisted.push_back(&declarations);
  }
}

void Planner::PlanParameters() {
  for (const VarDecl* parameter : function_.declaration->parameters()) {
    if (HasProvenance(parameter->getType())) HolderOf(parameter);
    if (NeedsPin(*parameter)) own_.pins.push_back(parameter);
  }
  if (!own_.is_entry) return;
  for (const clang::ParmVarDecl* parameter : function_.declaration->parameters()) {
    if (parameter->getType()->isPointerType())
      plan_.listed[parameter->getFunctionScopeIndex()].insert(
          SpaceOf(parameter->getType()->getPointeeType()));
  }
  for (const clang::Decl* declaration : context().getTranslationUnitDecl()->decls()) {
    if (declaration == function_.declaration) break;
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (variable && program_.IsExposed(variable)) own_.enlists.push_back(List(*variable));
  }
}

}  // namespace clsan
