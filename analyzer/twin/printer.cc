#include "analyzer/twin/printer.h"

#include <fmt/format.h>

namespace clsan {

std::string Printer::Run() {
  Edits edits;
  for (const clang::Decl* declaration : context().getTranslationUnitDecl()->decls()) {
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    if (function && !function->isImplicit() &&
        source_.ast->getSourceManager().isInMainFile(function->getLocation()))
      CollectFunction(*function, edits);
  }
  return Apply({0, source_.unit.text.size()}, std::move(edits));
}

std::string Printer::Apply(Span span, Edits edits) const {
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::pair(edit.span.begin, edit.span.end); });
  std::string text;
  for (const Edit& edit : edits) {
    // An initializer for a range of elements appears once for each.
    if (edit.span.begin < span.begin) continue;
    text += spell_.Text({span.begin, edit.span.begin}) + edit.text;
    span.begin = edit.span.end;
  }
  return text + spell_.Text({std::min(span.begin, span.end), span.end});
}

void Printer::Collect(const Stmt* stmt, Edits& edits) {
  if (plan_.expressions.contains(stmt)) {
    edits.push_back({source_.SpanOf(stmt), Text(stmt)});
  } else if (const auto planned = plan_.statements.find(stmt); planned != plan_.statements.end()) {
    CollectStatement(stmt, planned->second, edits);
  } else {
    CollectInside(stmt, edits);
  }
}

void Printer::CollectInside(const Stmt* stmt, Edits& edits) {
  if (const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
      exit && is_entry_ && (plan_.notes || plan_.awaits_copies)) {
    const std::string last = exit->getRetValue() ? Text(exit->getRetValue()) + ", " : "";
    edits.push_back({source_.SpanOf(exit), "return " + last + "__clsan_end(__clsan)"});
    return;
  }
  for (const Stmt* child : RunningChildren(stmt)) Collect(child, edits);
}

std::string Printer::Text(const Stmt* stmt, bool with_votes) {
  const auto planned = plan_.expressions.find(stmt);
  if (planned == plan_.expressions.end()) {
    Edits edits;
    Collect(stmt, edits);
    return Apply(source_.SpanOf(stmt), std::move(edits));
  }
  const auto& expr = *cast<Expr>(stmt);
  std::string text =
      std::visit([&](const auto& form) { return Print(expr, form); }, planned->second.replacement);
  if (const auto& pass = planned->second.pass) text = Wrap(expr, text, *pass);
  if (const auto& collect = planned->second.collect) text = Wrap(expr, text, *collect);
  bool keeps_type = !program_.IsDiscarded(&expr);
  for (const Wrapper& wrapper : planned->second.wrappers) {
    const bool decides =
        std::holds_alternative<Vote>(wrapper) || std::holds_alternative<StopWithGroup>(wrapper);
    if (decides && !with_votes) continue;
    keeps_type &= !decides;
    text = std::visit([&](const auto& form) { return Wrap(expr, text, form); }, wrapper);
  }
  marks_.push_back(keeps_type ? &expr : nullptr);
  return fmt::format(" __builtin_choose_expr({} + {}, ({}), 0)", kMarkName, marks_.size() - 1, text);
}

std::string Printer::Print(const Expr& expr, std::monostate) {
  Edits edits;
  CollectInside(&expr, edits);
  return Apply(source_.SpanOf(&expr), std::move(edits));
}

std::string Printer::Yield(const std::string& statements, QualType type, const std::string& value) const {
  if (type->isVoidType()) return fmt::format("({{ {} {}; CLSAN_REJOIN; (void)0; }})", statements, value);
  return fmt::format("({{ {} {} __clsan_result = {}; CLSAN_REJOIN; __clsan_result; }})", statements,
                     spell_.Type(type), value);
}

}  // namespace clsan
