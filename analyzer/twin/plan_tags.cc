// Tags are planned from where a value ends up, back to where it may come from; see value_flow.h.
#include "analyzer/twin/planner.h"

namespace clsan {

void AllotTags(TwinPlan& plan, const Function& function) {
  const auto allot = [&](const VarDecl* variable) {
    const Taints taints = variable ? plan.program.flow->Of(*variable) : 0;
    if (!taints) return;
    const ASTContext& context = function.unit->context();
    const QualType type = variable->getType(), element = context.getBaseElementType(type);
    const uint64_t size = SizeOf(context, type), granule = GranuleOf(context, type);
    const bool is_coarse = !(taints & kUnsetTaint) && granule < size;
    plan.tags[variable] = {.first = plan.tag_count,
                           .shift = is_coarse ? VariableTags::kCoarse : llvm::Log2_64(granule),
                           .size = size,
                           .is_padded = element->isRecordType() || LaneCount(element) == 3};
    // The last is for an index out of range.
    plan.tag_count += (is_coarse ? 1 : size / granule) + 1;
  };
  llvm::for_each(function.declaration->parameters(), allot);
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) {
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* declaration : declarations->decls()) allot(dyn_cast<VarDecl>(declaration));
    }
  });
}

void Planner::Follow(const Expr* value, Outflow to) {
  const ValueFlow& flow = *program_.flow;
  if (!(flow.Of(context(), value) & to.passed)) return;
  const auto site = program_.SiteOf(value, Program::kOperation);
  const Expr* accessed = AccessedLvalue(value);
  if (TargetOf(value) || program_.Callee(value) ||
      (accessed && !AnalyzeLvalue(context(), accessed).unnamed) ||
      (site && program_.sites[*site].kind == SiteKind::kRealResult)) {
    outflows_[value] = to;
    return;
  }
  FollowOperands(value, to);
}

void Planner::FollowOperands(const Expr* value, Outflow to) {
  for (const auto& [from, passed] : program_.flow->InflowsOf(context(), value))
    Follow(from, {to.collector, static_cast<Taints>(to.passed & passed)});
}

CollectTags& Planner::Collect(const Expr* value) {
  if (const auto& known = plan_.expressions[value].collect; !known) {
    const uint32_t collector = own_.collectors++;
    plan_.expressions[value].collect = CollectTags{collector};
    Follow(value, {collector, kAnyTaint});
  }
  return *plan_.expressions[value].collect;
}

void Planner::PassOn(const Expr& expr, decltype(PassTag::from) from) {
  if (const auto to = outflows_.find(&expr); to != outflows_.end())
    plan_.expressions[&expr].pass = PassTag{std::move(from), to->second};
}

std::optional<AccessTags> Planner::PlanAccessTags(const Expr& expr, const Lvalue& lvalue) {
  if (!plan_.tag_count || (!TargetOf(&expr) && !outflows_.contains(&expr))) return std::nullopt;
  const ValueFlow& flow = *program_.flow;
  if (!TargetOf(&expr) && lvalue.variable && lvalue.offset) {
    PassOn(expr, lvalue);
    return std::nullopt;
  }
  AccessTags tags{.use = {.counter = CounterOf(&expr, Program::kStore)}};
  const Space space = SpaceOf(lvalue.type);
  if (flow.Of(context(), lvalue)) {
    tags.place = lvalue.variable
                     ? TagPlace{lvalue.variable}
                     : TagPlace{.bounds = BoundsOf(ProvenanceOf(program_, context(), lvalue), space)};
  }
  if (TargetOf(&expr) && space != Space::kPrivate && (flow.Of(context(), &expr) & kOriginTaint))
    tags.use.storing_line = function_.unit->PlaceOf(&expr).line;
  if (!tags.place && !tags.use.counter && !tags.use.storing_line && !outflows_.contains(&expr))
    return std::nullopt;
  tags.collector = own_.collectors++;
  FollowOperands(&expr, {tags.collector, kAnyTaint});
  PassOn(expr, tags.collector);
  return tags;
}

void Planner::PlanInitializer(const VarDecl& variable, const Expr* value, bool is_element) {
  if (!program_.flow->Of(context(), value)) return;
  if (const auto* list = dyn_cast<clang::InitListExpr>(value)) {
    for (const Expr* element : list->inits()) {
      if (element && (program_.flow->Of(context(), element) & kOriginTaint))
        PlanInitializer(variable, element, true);
    }
    return;
  }
  CollectTags& collect = Collect(value);
  collect.initializes = &variable;
  collect.is_element = is_element;
}

void Planner::PlanDeclarationTags(const Stmt& holder, const clang::DeclStmt& declarations) {
  for (const clang::Decl* declaration : declarations.decls()) {
    const auto* variable = dyn_cast<VarDecl>(declaration);
    if (!plan_.tags.contains(variable)) continue;
    const Expr* value = variable->getInit();
    if (!value || isa<clang::InitListExpr>(value) || !program_.flow->Of(context(), value))
      plan_.statements[&holder].resets.push_back(variable);
    if (value) PlanInitializer(*variable, value, false);
  }
}

void Planner::PlanBuiltinTags(const CallExpr& call, const Builtin& builtin) {
  const ValueFlow& flow = *program_.flow;
  const bool stores_first = builtin.role == Builtin::kVectorAccess && builtin.Has(Builtin::kWrites);
  const bool stores_last = (builtin.role == Builtin::kImageAccess || builtin.role == Builtin::kAtomic) &&
                           builtin.Has(Builtin::kWrites);
  for (unsigned i = 0; i < call.getNumArgs(); ++i) {
    const Expr* argument = call.getArg(i);
    const auto site = program_.SiteOf(&call, static_cast<int>(i));
    if (site && program_.sites[*site].writes && program_.sites[*site].kind == SiteKind::kMemory &&
        MayBePrivate(program_.sites[*site].space) && flow.tags_memory())
      Wrap(AsWritten(argument), ClearTags{BoundsOf(argument)});
    const auto target = program_.SiteOf(&call, stores_first ? static_cast<int>(call.getNumArgs()) - 1 : 0);
    const bool is_stored =
        (stores_first
             ? i == 0
             : stores_last && i > 0 && (builtin.role == Builtin::kAtomic || i + 1 == call.getNumArgs())) &&
        target && program_.sites[*target].space != Space::kPrivate;
    if (!is_stored) continue;
    const auto counter = CounterOf(&call, Program::kOperation);
    const auto operation = counter ? OperationOf(program_, context(), call) : std::nullopt;
    if (!operation && !(flow.Of(context(), argument) & kOriginTaint)) continue;
    CollectTags& collect = Collect(argument);
    collect.use.storing_line = function_.unit->PlaceOf(&call).line;
    if (operation && counter) collect.to_halves = CheckedOperation{*operation, *counter, collect.collector};
  }
}

void Planner::PlanTags(const Stmt* stmt) {
  if (!plan_.tag_count) return;
  const auto* counted = dyn_cast<clang::ForStmt>(stmt);
  if (const auto* declarations = dyn_cast_or_null<clang::DeclStmt>(counted ? counted->getInit() : stmt);
      declarations && !loop_headers_.contains(stmt))
    PlanDeclarationTags(*stmt, *declarations);
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
      exit && exit->getRetValue() && program_.flow->ResultOf(function_))
    Collect(exit->getRetValue()).returns = true;
  if (const auto counter = CounterOf(stmt, Program::kUse)) Collect(cast<Expr>(stmt)).use.counter = counter;
  if (const Builtin* builtin = program_.BuiltinOf(stmt)) PlanBuiltinTags(*cast<CallExpr>(stmt), *builtin);
}

}  // namespace clsan
