// Mends the places where Clang's tree does not say what the source does.
#include <clang/Lex/Lexer.h>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

// as_float(a[i]) loads a[i], but has no node for the load.
void ShowLoads(const ASTContext& context, Stmt& stmt) {
  for (Stmt*& child : stmt.children()) {
    auto* operand = dyn_cast<Expr>(child);
    if (!operand || !operand->isGLValue()) continue;
    child =
        clang::ImplicitCastExpr::Create(context, operand->getType().getUnqualifiedType(),
                                        clang::CK_LValueToRValue, operand, nullptr, clang::VK_PRValue, {});
  }
}

// (int4)(1) ends at the 1, so text that is cut by its range would lack a parenthesis.
void CloseVectorLiteral(const ASTContext& context, clang::CStyleCastExpr& literal) {
  const auto token_after = [&](clang::SourceLocation location) {
    return clang::Lexer::findNextToken(location, context.getSourceManager(), context.getLangOpts());
  };
  Expr* value = literal.getSubExpr();
  const auto open = token_after(literal.getRParenLoc());
  const auto close = token_after(value->getEndLoc());
  if (!open || !close || !open->is(clang::tok::l_paren) || open->getLocation() == value->getBeginLoc())
    return;
  literal.setSubExpr(new (context) clang::ParenExpr(open->getLocation(), close->getLocation(), value));
}

// Clang declares to_global and its like anew for each address space, and forgets where they were named.
void LocateCallee(const ASTContext& context, CallExpr& call) {
  auto* callee = dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreImpCasts());
  if (!callee || callee->getLocation().isValid() || call.getNumArgs() == 0) return;
  const clang::SourceManager& sources = context.getSourceManager();
  const auto [file, offset] = sources.getDecomposedExpansionLoc(call.getArg(0)->getBeginLoc());
  const size_t name = sources.getBufferData(file).take_front(offset).rfind(callee->getDecl()->getName());
  if (name != llvm::StringRef::npos) callee->setLocation(sources.getComposedLoc(file, name));
}

}  // namespace

void RepairTree(const ASTContext& context, Stmt& stmt) {
  for (Stmt* child : stmt.children()) {
    if (child) RepairTree(context, *child);
  }
  if (isa<clang::AsTypeExpr, clang::ConvertVectorExpr, clang::ShuffleVectorExpr>(stmt))
    ShowLoads(context, stmt);
  if (auto* call = dyn_cast<CallExpr>(&stmt)) LocateCallee(context, *call);
  auto* conversion = dyn_cast<clang::CStyleCastExpr>(&stmt);
  if (conversion && conversion->getType()->isVectorType()) CloseVectorLiteral(context, *conversion);
}

}  // namespace clsan
