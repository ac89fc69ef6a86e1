// Mends the places where Clang's tree does not say what the source does.
#include <clang/Lex/Lexer.h>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

Expr* Loaded(const ASTContext& context, Expr* lvalue) {
  return clang::ImplicitCastExpr::Create(context, lvalue->getType().getUnqualifiedType(),
                                         clang::CK_LValueToRValue, lvalue, nullptr, clang::VK_PRValue, {});
}

// as_float(a[i]) and to_global(p) load their operands, but have no node for the load.
void ShowLoads(const ASTContext& context, Stmt& stmt) {
  for (Stmt*& child : stmt.children()) {
    auto* operand = dyn_cast<Expr>(child);
    if (operand && operand->isGLValue() && !operand->getType()->isArrayType() &&
        !operand->getType()->isFunctionType())
      child = Loaded(context, operand);
  }
}

// Nor has v[i].xx, which to Clang is no lvalue, since it cannot be assigned.
bool HidesLoad(const Stmt& stmt) {
  const auto* swizzle = dyn_cast<clang::ExtVectorElementExpr>(&stmt);
  return swizzle && swizzle->isPRValue() && (swizzle->isArrow() || swizzle->getBase()->isGLValue());
}

bool SelectsFrom(const Stmt& stmt, const Stmt* child) {
  const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(&stmt);
  return subscript ? subscript->getBase() == child : isa<clang::ParenExpr, clang::ExtVectorElementExpr>(stmt);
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

// Returns whether it made an lvalue of `stmt`, which its parent must then load or select from.
bool Repair(const ASTContext& context, Stmt& stmt) {
  bool becomes_lvalue = HidesLoad(stmt);
  for (Stmt*& child : stmt.children()) {
    if (!child || !Repair(context, *child)) continue;
    if (SelectsFrom(stmt, child)) {
      becomes_lvalue = true;
    } else {
      child = Loaded(context, cast<Expr>(child));
    }
  }
  if (becomes_lvalue) cast<Expr>(stmt).setValueKind(clang::VK_LValue);
  if (isa<clang::AsTypeExpr, clang::ConvertVectorExpr, clang::ShuffleVectorExpr, clang::BuiltinBitCastExpr,
          CallExpr>(stmt))
    ShowLoads(context, stmt);
  if (auto* call = dyn_cast<CallExpr>(&stmt)) LocateCallee(context, *call);
  auto* conversion = dyn_cast<clang::CStyleCastExpr>(&stmt);
  if (conversion && conversion->getType()->isVectorType()) CloseVectorLiteral(context, *conversion);
  return becomes_lvalue;
}

}  // namespace

void RepairTree(const ASTContext& context, Stmt& stmt) { Repair(context, stmt); }

}  // namespace clsan
