#include "analyzer/model/control_flow.h"

#include <clang/Analysis/Analyses/UninitializedValues.h>
#include <clang/Analysis/CFG.h>

namespace clsan {
namespace {

const Expr* AssignedLvalue(const Stmt* stmt) {
  const auto* assignment = dyn_cast<clang::BinaryOperator>(stmt);
  return assignment && assignment->getOpcode() == clang::BO_Assign ? assignment->getLHS()->IgnoreParens()
                                                                   : nullptr;
}

}  // namespace

ControlFlow::ControlFlow(const FunctionDecl& function) : function_(function), analysis_(nullptr, &function) {
  analysis_.getCFGBuildOptions().setAllAlwaysAdd();
}

const clang::CFG* ControlFlow::Graph() { return analysis_.getCFG(); }

std::vector<std::pair<const VarDecl*, const Expr*>> ControlFlow::UnsetReads() {
  struct Collector : clang::UninitVariablesHandler {
    void handleUseOfUninitVariable(const VarDecl* variable, const clang::UninitUse& use) override {
      const bool is_certain =
          use.getKind() != clang::UninitUse::Maybe && use.getKind() != clang::UninitUse::Sometimes;
      if (is_certain && !llvm::is_contained(llvm::make_first_range(reads), variable))
        reads.emplace_back(variable, use.getUser());
    }
    std::vector<std::pair<const VarDecl*, const Expr*>> reads;
  } collector;
  clang::UninitVariablesAnalysisStats ignored{};
  if (Graph()) clang::runUninitializedVariablesAnalysis(function_, *Graph(), analysis_, collector, ignored);
  return std::move(collector.reads);
}

const ControlFlow::Place* ControlFlow::PlaceOf(const void* stmt_or_variable) {
  if (places_.empty() && Graph()) {
    for (const clang::CFGBlock* block : *Graph()) {
      for (const auto& [index, element] : llvm::enumerate(*block)) {
        const auto step = element.getAs<clang::CFGStmt>();
        if (!step) continue;
        places_[step->getStmt()] = {block, index};
        if (const auto* declaration = dyn_cast<clang::DeclStmt>(step->getStmt());
            declaration && declaration->isSingleDecl())
          places_[dyn_cast<VarDecl>(declaration->getSingleDecl())] = {block, index};
        const Expr* target = AssignedLvalue(step->getStmt());
        const auto* part = dyn_cast_or_null<clang::ArraySubscriptExpr>(target);
        assigned_names_.insert(part && DecayedArray(part->getBase()) ? DecayedArray(part->getBase())
                                                                     : target);
      }
    }
  }
  const auto found = places_.find(stmt_or_variable);
  return found == places_.end() ? nullptr : &found->second;
}

bool ControlFlow::MayBeUsedAfter(const Stmt* start, const VarDecl& variable) {
  return MayBeUsedFrom(PlaceOf(start), variable);
}

bool ControlFlow::MayBeUsedUnset(const VarDecl& variable) {
  return MayBeUsedFrom(PlaceOf(&variable), variable);
}

bool ControlFlow::MayBeUsedFrom(const Place* start, const VarDecl& variable) {
  if (!start) return true;
  llvm::SmallVector<Place> open = {{start->first, start->second + 1}};
  llvm::DenseSet<const clang::CFGBlock*> met;
  while (!open.empty()) {
    auto [block, index] = open.pop_back_val();
    for (; index < block->size(); ++index) {
      const auto step = (*block)[index].getAs<clang::CFGStmt>();
      const auto* expr = step ? dyn_cast<Expr>(step->getStmt()) : nullptr;
      if (!expr) continue;
      if (isa<clang::DeclRefExpr>(expr) && VariableOf(expr) == &variable && !assigned_names_.contains(expr))
        return true;
      if (const Expr* target = AssignedLvalue(expr); target && VariableOf(target) == &variable) break;
    }
    if (index < block->size()) continue;
    for (const clang::CFGBlock* next : block->succs()) {
      if (next && met.insert(next).second) open.emplace_back(next, 0);
    }
  }
  return false;
}

}  // namespace clsan
