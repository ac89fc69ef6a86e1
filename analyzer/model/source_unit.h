// A parsed unit, and where its statements are in its text.
#pragma once

#include <clang/Frontend/ASTUnit.h>

#include "analyzer/model/ast.h"
#include "analyzer/source/unit.h"

namespace clsan {

struct SourceUnit {
  struct Span {
    size_t begin, end;
  };
  ASTContext& context() const { return ast->getASTContext(); }
  // In `unit.text`. Throws for a piece of one of the language's macros.
  Span SpanOf(const Stmt* stmt) const;
  Span SpanOf(clang::SourceRange range) const;
  // With its semicolon, and a loop's hints.
  Span StatementSpan(const Stmt* stmt) const;
  // Between the braces, after the pragmas that must open a block.
  Span InsideOf(const clang::CompoundStmt& block) const;
  SourcePlace PlaceOf(const Stmt* stmt) const;

  Unit unit;
  std::unique_ptr<clang::ASTUnit> ast;
};

}  // namespace clsan
