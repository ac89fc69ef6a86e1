#include "analyzer/twin/rewriter.h"

#include <fmt/format.h>

namespace clsan {

std::string Rewriter::Run() {
  Edits edits;
  for (const clang::Decl* declaration : context().getTranslationUnitDecl()->decls()) {
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    if (function && !function->isImplicit() &&
        source_.ast->getSourceManager().isInMainFile(function->getLocation())) {
      RewriteDeclaration(*function, edits);
    }
  }
  return Apply({0, source_.unit.text.size()}, std::move(edits));
}

std::string Rewriter::Original(Span span) const {
  std::string text;
  const auto& tags = spell_.new_tags();
  for (auto tag = tags.lower_bound(span.begin); tag != tags.end() && tag->first < span.end; ++tag) {
    text.append(source_.unit.text, span.begin, tag->first - span.begin).append(tag->second);
    span.begin = tag->first;
  }
  return text.append(source_.unit.text, span.begin, span.end - span.begin);
}

std::string Rewriter::Apply(Span span, Edits edits) const {
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::pair(edit.span.begin, edit.span.end); });
  std::string text;
  for (const Edit& edit : edits) {
    // An initializer for a range of elements appears once for each.
    if (edit.span.begin < span.begin) continue;
    text += Original({span.begin, edit.span.begin}) + edit.text;
    span.begin = edit.span.end;
  }
  return text + Original({std::min(span.begin, span.end), span.end});
}

std::string Rewriter::Text(const Stmt* stmt) {
  Edits edits;
  Collect(stmt, edits);
  return Apply(source_.SpanOf(stmt), std::move(edits));
}

void Rewriter::Collect(const Stmt* stmt, Edits& edits) {
  if (!plan_.divergence || !CollectDivergent(stmt, edits)) CollectPlain(stmt, edits);
}

void Rewriter::CollectPlain(const Stmt* stmt, Edits& edits) {
  if (auto replacement = Replacement(stmt)) {
    edits.push_back({source_.SpanOf(stmt), std::move(*replacement)});
  } else {
    CollectInside(stmt, edits);
  }
}

std::optional<std::string> Rewriter::Replacement(const Stmt* stmt) {
  const auto* expr = dyn_cast<Expr>(stmt);
  if (!expr) return std::nullopt;
  if (auto kept = KeepBounds(expr)) return kept;
  if (const auto site = CheckedSite(stmt, Program::kAccess)) return RewriteAccess(*expr, *site);
  const auto* call = dyn_cast<CallExpr>(stmt);
  if (!call) return std::nullopt;
  const Function* callee = program_.Callee(call);
  return callee ? RewriteCall(*call, *callee) : RewriteBuiltin(*call);
}

void Rewriter::CollectInside(const Stmt* stmt, Edits& edits) {
  if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt))
    return CollectDeclarations(*declarations, edits);
  if (const auto* binary = dyn_cast<clang::BinaryOperator>(stmt)) {
    const VarDecl* assigned =
        binary->getOpcode() == clang::BO_Assign ? VariableOf(binary->getLHS()) : nullptr;
    if (HasBounds(assigned) || CheckedSite(stmt, Program::kDivisor)) {
      Collect(binary->getLHS(), edits);
      edits.push_back({source_.SpanOf(binary->getRHS()),
                       assigned ? Tracked(binary->getRHS(), BoundsVariable(assigned)) : Operand(*binary)});
      return;
    }
  }
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
      exit && exit->getRetValue() && exit->getRetValue()->getType()->isPointerType()) {
    edits.push_back({source_.SpanOf(exit->getRetValue()), Tracked(exit->getRetValue(), "__clsan->returned")});
    return;
  }
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt); exit && is_entry_ && plan_.notes) {
    const std::string last = exit->getRetValue() ? Text(exit->getRetValue()) + ", " : "";
    edits.push_back({source_.SpanOf(exit), "return " + last + "__clsan_end(__clsan)"});
    return;
  }
  GuardLoop(stmt, edits);
  for (const Stmt* child : RunningChildren(stmt)) {
    Collect(child, edits);
    const auto* declarations = dyn_cast<clang::DeclStmt>(child);
    if (!declarations) continue;
    for (const clang::Decl* declaration : declarations->decls()) {
      const auto* variable = dyn_cast<VarDecl>(declaration);
      const std::string statement = variable ? EnlistVariable(*variable) : "";
      if (statement.empty()) continue;
      // No statement can follow the declarations of a for loop.
      const size_t end = source_.SpanOf(child).end;
      if (isa<clang::CompoundStmt>(stmt)) edits.push_back({{end, end}, statement});
      plan_.lets_lost_through |= !isa<clang::CompoundStmt>(stmt);
    }
  }
}

// A guard goes before the body as `if (...) break; else`, which needs no knowledge of where that ends.
void Rewriter::GuardLoop(const Stmt* loop, Edits& edits) {
  if (const auto* jump = dyn_cast<clang::GotoStmt>(loop)) {
    const size_t begin = source_.SpanOf(jump).begin;
    const bool backward = source_.SpanOf(clang::SourceRange(jump->getLabel()->getLocation())).begin < begin;
    if (backward && !function_->synchronizes)
      edits.push_back({{begin, begin}, " if (CLSAN_CUT_SEARCH) {} else "});
    return;
  }
  const LoopGuard guard = plan_.loops.GuardOf(loop);
  if (guard == LoopGuard::kNone) return;
  clang::SourceLocation last = loop->getBeginLoc();
  if (const auto* counted = dyn_cast<clang::ForStmt>(loop)) last = counted->getRParenLoc();
  if (const auto* conditional = dyn_cast<clang::WhileStmt>(loop)) last = conditional->getRParenLoc();
  const size_t end = source_.SpanOf(clang::SourceRange(last)).end;
  const char* cut = guard == LoopGuard::kCount ? "COUNT" : guard == LoopGuard::kSearch ? "SEARCH" : "GROUP";
  edits.push_back({{end, end}, fmt::format(" if (CLSAN_CUT_{}) break; else ", cut)});
}

std::optional<uint32_t> Rewriter::CheckedSite(const Stmt* stmt, int which) const {
  const auto site = program_.SiteOf(stmt, which);
  return plan_.CounterOf(site) ? site : std::nullopt;
}

}  // namespace clsan
