// Decides which expressions of a twin are checked, and how.
#include "analyzer/twin/planner.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

// Only once all functions are planned is it known where pointers get lost.
void DropNeedlessListings(TwinPlan& plan) {
  plan.listed.remove_if([&](const auto& listed) {
    return llvm::none_of(listed.second, [&](Space space) { return plan.MayBeLost(space); });
  });
  for (auto entry = plan.expressions.begin(); entry != plan.expressions.end(); ++entry) {
    auto& [replacement, pass, collect, wrappers] = entry->second;
    std::erase_if(wrappers, [&](const Wrapper& wrapper) {
      const auto* enlist = std::get_if<Enlist>(&wrapper);
      return enlist && !plan.listed.contains(enlist->object);
    });
    if (wrappers.empty() && !pass && !collect && std::holds_alternative<std::monostate>(replacement))
      plan.expressions.erase(entry);
  }
}

}  // namespace

void Planner::Run() {
  own_.synchronizes = synchronizes_(function_.declaration->getBody());
  PlanParameters();
  Visit(function_.declaration->getBody());
}

void Planner::Visit(const Stmt* stmt) {
  PlanBounds(stmt);
  PlanTags(stmt);
  if (const auto* expr = dyn_cast<Expr>(stmt)) PlanExpression(expr);
  PlanJump(stmt);
  const bool is_region = divergence_ && divergence_->IsRegion(stmt);
  if (is_region) regions_.emplace_back(stmt, region_count_++);
  for (const Stmt* child : RunningChildren(stmt)) Visit(child);
  if (divergence_ && divergence_->IsVoted(stmt)) Wrap(stmt, VoteAt(stmt));
  PlanGuard(stmt);
  if (is_region) plan_.statements[stmt].region = CloseRegion(stmt);
}

std::optional<uint32_t> Planner::CounterOf(const Stmt* stmt, int which) const {
  const std::vector<uint32_t>& checked = plan_.request.sites;
  const auto site = program_.SiteOf(stmt, which);
  const auto found = site ? std::ranges::lower_bound(checked, *site) : checked.end();
  if (found == checked.end() || *found != site) return std::nullopt;
  return (found - checked.begin()) * LogLayout(0, plan_.request.checks_all).kinds;
}

std::optional<Check> Planner::CheckOf(const Stmt* stmt, int which,
                                      llvm::function_ref<Provenance()> provenance) {
  const auto counter = CounterOf(stmt, which);
  if (!counter) return std::nullopt;
  const Site& site = program_.sites[*program_.SiteOf(stmt, which)];
  plan_.checked_spaces.insert(site.space);
  return Check{.site = &site,
               .counter = *counter,
               .bounds = BoundsOf(provenance(), site.space),
               .is_watched = plan_.request.checks_all && site.space != Space::kPrivate &&
                             site.space != Space::kConstant,
               .may_be_write_only = plan_.request.forbidden_reads && site.reads &&
                                    site.space != Space::kPrivate && site.space != Space::kLocal};
}

std::optional<CheckedOperation> Planner::PlanOperation(const Expr& expr) {
  const auto counter = CounterOf(&expr, Program::kOperation);
  const auto operation = counter ? OperationOf(program_, context(), expr) : std::nullopt;
  if (!operation) return std::nullopt;
  CheckedOperation planned{*operation, *counter};
  // An update's collector is that of its access.
  if (operation->kind != SiteKind::kRealResult || TargetOf(&expr)) return planned;
  if (!outflows_.contains(&expr)) return std::nullopt;
  planned.collector = own_.collectors++;
  FollowOperands(&expr, {planned.collector, kAnyTaint});
  PassOn(expr, planned.collector);
  return planned;
}

Replacement Planner::PlanAccess(const Expr& expr, const Lvalue& lvalue) {
  CheckedAccess planned{
      .lvalue = lvalue,
      .check = CheckOf(&expr, Program::kAccess, [&] { return ProvenanceOf(program_, context(), lvalue); }),
      .update = PlanOperation(expr),
      .tags = PlanAccessTags(expr, lvalue)};
  if (planned.update && planned.tags) planned.update->collector = planned.tags->collector;
  if (planned.update && !planned.tags && planned.update->operation.kind == SiteKind::kRealResult)
    planned.update.reset();
  return planned.check || planned.update || planned.tags ? planned : Replacement();
}

void Planner::PlanExpression(const Expr* expr) {
  Replacement replacement;
  if (const Expr* accessed = AccessedLvalue(expr)) {
    replacement = PlanAccess(*expr, AnalyzeLvalue(context(), accessed));
  } else if (const auto operation = PlanOperation(*expr)) {
    replacement = *operation;
  } else if (const auto counter = CounterOf(expr, Program::kConversion)) {
    replacement =
        CheckedConversion{*counter, program_.BuiltinOf(expr) ? program_.BuiltinOf(expr)->rounding : ""};
  } else if (const auto* call = dyn_cast<CallExpr>(expr)) {
    replacement = PlanCall(*call);
  }
  if (!std::holds_alternative<std::monostate>(replacement))
    plan_.expressions[expr].replacement = std::move(replacement);

  if (const auto counter = CounterOf(expr, Program::kDivisor))
    Wrap(cast<clang::BinaryOperator>(expr)->getRHS(), GuardDivisor{*counter});
  if (const auto counter = CounterOf(expr, Program::kIndex)) {
    const Site& site = program_.sites[*program_.SiteOf(expr, Program::kIndex)];
    Wrap(expr, GuardIndex{*counter, site.size, site.kind != SiteKind::kIndex});
  }
  if (const auto counter = CounterOf(expr, Program::kCopy))
    Wrap(expr, AwaitCopy{counter,
                         program_.sites[*program_.SiteOf(expr, Program::kCopy)].kind == SiteKind::kLostCopy});
  if (const Builtin* builtin = program_.BuiltinOf(expr);
      plan_.awaits_copies && builtin && builtin->role == Builtin::kWaitForCopies)
    Wrap(expr, AwaitCopy{});
  if (const auto* block = dyn_cast<clang::StmtExpr>(expr)) yielding_blocks_.insert(block->getSubStmt());
}

Replacement Planner::PlanCall(const CallExpr& call) {
  if (const Builtin* builtin = program_.BuiltinOf(&call)) return PlanBuiltin(call, *builtin);
  CallWithBounds planned{program_.Callee(&call)};
  for (const Expr* argument : call.arguments()) {
    if (HasProvenance(argument->getType())) planned.bounds.push_back(BoundsOf(argument));
  }
  for (const auto [parameter, argument] :
       llvm::zip(planned.callee->declaration->parameters(), call.arguments())) {
    if (!plan_.tags.contains(parameter)) continue;
    planned.collectors.push_back(program_.flow->Of(context(), argument) ? Collect(argument).collector
                                                                        : own_.collectors++);
  }
  PassOn(call, PassTag::Returned{});
  return planned;
}

Replacement Planner::PlanBuiltin(const CallExpr& call, const Builtin& builtin) {
  if (builtin.holds_whole_group() || builtin.role == Builtin::kSubGroupCollective)
    return PlanSynchronization(call, builtin);
  if (builtin.role == Builtin::kImageAccess) {
    const auto counter = CounterOf(&call, 0);
    if (!counter) return {};
    const ImageCall image = AnalyzeImageCall(call);
    return CheckedImageAccess{
        .site = &program_.sites[*program_.SiteOf(&call, 0)],
        .counter = *counter,
        .image = BoundsOf(image.image),
        .sampler = image.sampler ? BoundsOf(image.sampler) : Bounds{Bounds::kSampler, kSamplerUnbounded}};
  }
  CheckedBuiltin planned{.builtin = &builtin,
                         .converts_in_copy = builtin.converts_halves && builtin.lanes > 1};
  for (unsigned i = 0; i < call.getNumArgs(); ++i) {
    const auto provenance = [&] { return ProvenanceOf(program_, context(), call.getArg(i)); };
    if (const auto check = CheckOf(&call, static_cast<int>(i), provenance)) planned.checks.emplace(i, *check);
  }
  return planned.checks.empty() ? Replacement() : planned;
}

bool TwinPlan::MayBeLost(Space space) const {
  // A generic pointer may be made from, or cast to, one of any space but the constant.
  const bool has_generic =
      llvm::any_of(program.units, [](const SourceUnit& source) { return source.unit.dialect.generic; });
  if (has_generic && space != Space::kConstant)
    return lost_spaces.size() > lost_spaces.count(Space::kConstant);
  return lost_spaces.contains(space);
}

TwinPlan PlanTwin(const Program& program, const TwinRequest& request) {
  std::vector<const Function*> entries;
  for (const Function& function : program.functions) {
    if (function.is_kernel() && llvm::is_contained(request.kernels, function.name()))
      entries.push_back(&function);
  }
  const auto functions = Program::Reachable(entries);
  TwinPlan plan(program, request);
  for (const auto& [number, function] : llvm::enumerate(functions)) {
    plan.functions[function] = {.number = number, .is_entry = number < entries.size()};
    plan.synchronizes |= function->synchronizes;
    plan.uses_sub_groups |= (function->builtin_traits & Builtin::kSeesSubGroups) != 0;
    plan.hides_sizes |= function->may_overflow_narrow_types;
    plan.has_local_variables |= !function->local_variables.empty();
    plan.casts_spaces |= function->casts_spaces;
    plan.imports_pointers |= function->imports_pointers;
    plan.has_unlisted_objects |= !function->blind_spot.empty();
  }
  for (const Function* function : functions) {
    for (const Function* callee : function->callees) plan.functions[callee].is_called = true;
  }
  plan.awaits_copies =
      llvm::any_of(request.sites, [&](uint32_t site) { return program.sites[site].kind == SiteKind::kCopy; });
  // A launch needs all of these sites or none.
  if (llvm::any_of(request.sites,
                   [&](uint32_t site) { return program.sites[site].kind >= SiteKind::kRealResult; })) {
    plan.tag_count = 1;
    for (const Function* function : functions) AllotTags(plan, *function);
  }
  constexpr size_t kMaxNotes = 16;
  if (request.plain_extents && request.sites.size() <= kMaxNotes) plan.notes = request.sites.size();

  const LoopAnalysis loops(program, functions, request.sites);
  std::optional<DivergenceAnalysis> divergence;
  plan.may_split = plan.synchronizes &&
                   (divergence.emplace(program, functions).has_regions() || !divergence->obstacle().empty());
  if (!request.divergence || !plan.may_split || !divergence->has_regions()) divergence.reset();
  plan.shares_state = divergence || loops.has_group_guards();
  for (const Function* function : functions)
    Planner(plan, *function, loops, divergence ? &*divergence : nullptr).Run();
  DropNeedlessListings(plan);
  return plan;
}

}  // namespace clsan
