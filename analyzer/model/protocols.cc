// Recognizes kernels that order their plain accesses by themselves, in ways that a twin cannot follow.
#include "analyzer/model/passes.h"

namespace clsan {
namespace {

struct Signs {
  bool fence = false, volatile_access = false, used_atomic = false, ordering_atomic = false,
       lock_like = false;
};

// memory_order_relaxed is 0. Without _explicit, the atomics of OpenCL C 2.0 are sequentially consistent.
bool Orders(const ASTContext& context, const CallExpr& call, llvm::StringRef name) {
  if (!call.getArg(0)->getType()->getPointeeType()->isAtomicType() || name == "atomic_init") return false;
  const auto order = llvm::find_if(call.arguments(), [&](const Expr* argument) {
    return DisplayName(context, argument->getType()).ends_with("memory_order");
  });
  return order == call.arguments().end() || ConstantOf(context, *order) != 0;
}

void Inspect(const Program& program, const ASTContext& context, const Stmt* stmt, bool result_used,
             Signs& signs) {
  if (const Expr* lvalue = AccessedLvalue(stmt))
    signs.volatile_access |=
        lvalue->getType().isVolatileQualified() && SpaceOf(lvalue->getType()) != Space::kPrivate;
  if (const auto* call = dyn_cast<CallExpr>(stmt); call && !program.Callee(call)) {
    const Builtin builtin = ClassifyBuiltin(*call);
    const llvm::StringRef name = builtin.name;
    signs.fence |= builtin.kind == Builtin::kFence;
    if (builtin.kind == Builtin::kAtomic && result_used && !call->getType()->isVoidType()) {
      signs.used_atomic = true;
      signs.ordering_atomic |= Orders(context, *call, name);
      signs.lock_like |= name.contains("xchg") || name.contains("exchange") || name.contains("test_and_set");
    }
  }
  const auto* conversion = dyn_cast<clang::CastExpr>(stmt);
  for (const Stmt* child : RunningChildren(stmt)) {
    const auto* branch = dyn_cast<clang::IfStmt>(stmt);
    const bool is_condition = child == LoopCondition(stmt) || (branch && child == branch->getCond());
    const bool uses = isa<Expr, clang::DeclStmt, clang::ReturnStmt, clang::SwitchStmt>(stmt) &&
                      !(conversion && conversion->getCastKind() == clang::CK_ToVoid);
    Inspect(program, context, child, isa<clang::ParenExpr>(stmt) ? result_used : is_condition || uses, signs);
  }
  // Spinning on an atomic waits for another work-item.
  signs.lock_like |= AnyInside(LoopCondition(stmt), [&](const Stmt* inner) {
    const auto site = program.SiteOf(inner, 0);
    return site && program.sites[*site].atomic && isa<clang::NullStmt>(LoopBody(stmt));
  });
}

}  // namespace

std::string RaceObstacle(const Program& program, const llvm::SetVector<const Function*>& functions) {
  Signs signs;
  for (const Function* function : functions)
    Inspect(program, function->unit->context(), function->declaration->getBody(), false, signs);
  const bool has_protocol = signs.ordering_atomic || signs.lock_like ||
                            (signs.fence && (signs.used_atomic || signs.volatile_access));
  return has_protocol ? "it orders its accesses by a protocol of its own, with atomics or fences" : "";
}

}  // namespace clsan
