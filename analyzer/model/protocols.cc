// Recognizes kernels that order their plain accesses by themselves, in ways that a twin cannot follow.
#include "analyzer/model/passes.h"

namespace clsan {
namespace {

struct Signs {
  bool fence = false, volatile_access = false, used_atomic = false, ordering_atomic = false,
       lock_like = false;
};

// memory_order_relaxed is 0. Without _explicit, the atomics of OpenCL C 2.0 are sequentially consistent.
bool Orders(const ASTContext& context, const CallExpr& call) {
  if (!call.getArg(0)->getType()->getPointeeType()->isAtomicType()) return false;
  const auto order = llvm::find_if(call.arguments(), [&](const Expr* argument) {
    return DisplayName(context, argument->getType()).ends_with("memory_order");
  });
  return order == call.arguments().end() || ConstantOf(context, *order) != 0;
}

void Inspect(const Program& program, const ASTContext& context, const Stmt* stmt, Signs& signs) {
  if (const Expr* lvalue = AccessedLvalue(stmt))
    signs.volatile_access |=
        lvalue->getType().isVolatileQualified() && SpaceOf(lvalue->getType()) != Space::kPrivate;
  if (const Builtin* builtin = program.BuiltinOf(stmt)) {
    const auto& call = *cast<CallExpr>(stmt);
    signs.fence |= builtin->role == Builtin::kFence;
    if (builtin->role == Builtin::kAtomic && builtin->Has(Builtin::kReads) && !program.IsDiscarded(&call)) {
      signs.used_atomic = true;
      signs.ordering_atomic |= Orders(context, call);
      signs.lock_like |= builtin->Has(Builtin::kCanLock);
    }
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
  for (const Function* function : functions) {
    ForEachInside(function->declaration->getBody(),
                  [&](const Stmt* stmt) { Inspect(program, function->unit->context(), stmt, signs); });
  }
  const bool has_protocol = signs.ordering_atomic || signs.lock_like ||
                            (signs.fence && (signs.used_atomic || signs.volatile_access));
  return has_protocol ? "it orders its accesses by a protocol of its own, with atomics or fences" : "";
}

}  // namespace clsan
