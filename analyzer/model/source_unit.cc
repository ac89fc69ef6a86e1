#include "analyzer/model/source_unit.h"

#include <clang/Lex/Lexer.h>

#include <stdexcept>

namespace clsan {
namespace {

std::optional<SourceUnit::Span> TrySpan(const SourceUnit& source, clang::SourceRange range) {
  const clang::SourceManager& sources = source.ast->getSourceManager();
  const auto chars = clang::Lexer::makeFileCharRange({range, true}, sources, source.ast->getLangOpts());
  if (chars.isInvalid() || !sources.isInMainFile(chars.getBegin())) return std::nullopt;
  return SourceUnit::Span{sources.getFileOffset(chars.getBegin()), sources.getFileOffset(chars.getEnd())};
}

// Directives stand on lines of their own.
bool OpensBlock(llvm::StringRef line) {
  if (!line.consume_front("#pragma")) return false;
  const auto [space, rest] = llvm::getToken(line);
  return llvm::is_contained({"OPENCL", "STDC", "float_control"}, space) ||
         (space == "clang" && llvm::getToken(rest).first == "fp");
}

// Where the `#pragma unroll` or the `__attribute__((opencl_unroll_hint))` that `text` ends with starts.
std::optional<size_t> HintAtEnd(llvm::StringRef text) {
  text = text.rtrim();
  const size_t line = text.rfind('\n') + 1;
  if (text.substr(line).starts_with("#pragma"))
    return OpensBlock(text.substr(line)) ? std::nullopt : std::optional(line);
  for (int depth = 0; !text.empty() && (depth > 0 || text.back() == ')'); text = text.drop_back()) {
    depth += text.back() == ')' ? 1 : text.back() == '(' ? -1 : 0;
    if (depth > 0) continue;
    text = text.drop_back().rtrim();
    return text.consume_back("__attribute__") || text.consume_back("__attribute") ? std::optional(text.size())
                                                                                  : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

SourceUnit::Span SourceUnit::SpanOf(clang::SourceRange range) const {
  if (const auto span = TrySpan(*this, range)) return *span;
  throw std::runtime_error("a part of the source lies inside one of the language's macros");
}

SourceUnit::Span SourceUnit::SpanOf(const Stmt* stmt) const {
  if (const auto span = TrySpan(*this, stmt->getSourceRange())) return *span;
  // The parentheses may be those of a macro such as as_float.
  if (isa<clang::ParenExpr, clang::ImplicitCastExpr>(stmt)) return SpanOf(*stmt->child_begin());
  return SpanOf(stmt->getSourceRange());
}

SourcePlace SourceUnit::PlaceOf(const Stmt* stmt) const {
  const Span span = SpanOf(stmt);
  return unit.PlaceOf(span.begin, span.end);
}

SourceUnit::Span SourceUnit::StatementSpan(const Stmt* stmt) const {
  while (const auto* attributed = dyn_cast<clang::AttributedStmt>(stmt)) stmt = attributed->getSubStmt();
  Span span = SpanOf(stmt);
  while (const auto hint =
             LoopBody(stmt) ? HintAtEnd(llvm::StringRef(unit.text).take_front(span.begin)) : std::nullopt)
    span.begin = *hint;
  const Stmt* last = stmt;
  while (isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt, clang::SwitchStmt, clang::SwitchCase,
             clang::LabelStmt, clang::AttributedStmt>(last)) {
    last = RunningChildren(last).back();
  }
  if (!isa<clang::CompoundStmt, clang::NullStmt, clang::DeclStmt>(last))
    span.end = unit.text.find(';', span.end) + 1;
  return span;
}

SourceUnit::Span SourceUnit::InsideOf(const clang::CompoundStmt& block) const {
  const Span span = SpanOf(&block);
  size_t begin = span.begin + 1;
  for (;;) {
    const llvm::StringRef rest = llvm::StringRef(unit.text).drop_front(begin).ltrim();
    const llvm::StringRef line = rest.take_until([](char c) { return c == '\n'; });
    if (!OpensBlock(line)) return {begin, span.end - 1};
    begin = line.end() - unit.text.data() + 1;
  }
}

}  // namespace clsan
