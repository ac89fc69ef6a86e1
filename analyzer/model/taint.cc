#include "analyzer/model/taint.h"

namespace clsan {

bool Reach::operator()(const Stmt* stmt) const {
  if (!stmt) return false;
  if (const auto [entry, is_new] = known_.try_emplace(stmt, false); !is_new) return entry->second;
  const Function* callee = program_.Callee(stmt);
  const bool found = (callee ? (*this)(callee->declaration->getBody()) : holds_(stmt)) ||
                     llvm::any_of(RunningChildren(stmt), std::cref(*this));
  return known_[stmt] = found;
}

Taint::Taint(const Program& program, const llvm::SetVector<const Function*>& functions,
             StmtPredicate is_source)
    : program_(program), is_source_(std::move(is_source)) {
  do {
    changed_ = false;
    for (const Function* function : functions) {
      current_ = function;
      Spread(function->declaration->getBody(), false, nullptr);
    }
  } while (changed_);
}

void Taint::Add(const void* what) { changed_ |= what && tainted_.insert(what).second; }

bool Taint::Affects(const Stmt* stmt) const {
  return AnyInside(stmt, [&](const Stmt* inner) {
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(inner)) {
      // Anything may be stored through a pointer to a private variable.
      const auto* variable = dyn_cast<VarDecl>(reference->getDecl());
      return variable && SpaceOf(variable->getType()) == Space::kPrivate &&
             (tainted_.contains(variable) || program_.IsExposed(variable));
    }
    const Function* callee = program_.Callee(inner);
    return callee ? tainted_.contains(callee) : is_source_(inner);
  });
}

// `loop` is the one that a break here would leave.
void Taint::Spread(const Stmt* stmt, bool under_taint, const Stmt* loop) {
  if (const Expr* target = TargetOf(stmt); target && (under_taint || Affects(stmt)))
    Add(AnalyzeLvalue(current_->unit->context(), target).variable);
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
    for (const clang::Decl* declaration : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(declaration); variable && Affects(variable->getInit()))
        Add(variable);
    }
  }
  if (const Function* callee = program_.Callee(stmt)) {
    for (const auto [parameter, argument] :
         llvm::zip(callee->declaration->parameters(), cast<CallExpr>(stmt)->arguments())) {
      if (Affects(argument)) Add(static_cast<const VarDecl*>(parameter));
    }
  }
  if (isa<clang::ReturnStmt>(stmt) && (under_taint || Affects(stmt))) Add(current_);
  if (under_taint && isa<clang::BreakStmt>(stmt)) Add(loop);
  if (under_taint && isa<clang::ReturnStmt, clang::GotoStmt>(stmt)) {
    for (const Stmt* open : open_loops_) Add(open);
  }

  const bool is_loop = LoopBody(stmt) != nullptr;
  const bool tainted_condition = Affects(ControllingCondition(stmt));
  if (is_loop && tainted_condition) Add(stmt);
  if (is_loop) open_loops_.push_back(stmt);
  const auto* counted = dyn_cast<clang::ForStmt>(stmt);
  for (const Stmt* child : RunningChildren(stmt)) {
    // A for loop's own counter is set afresh, however the loop was reached.
    const bool own_counter =
        counted && child == counted->getInc() && llvm::isa_and_nonnull<clang::DeclStmt>(counted->getInit());
    Spread(child, !own_counter && (under_taint || tainted_condition || tainted_.contains(stmt)),
           is_loop ? stmt : loop);
  }
  if (is_loop) open_loops_.pop_back();
}

}  // namespace clsan
