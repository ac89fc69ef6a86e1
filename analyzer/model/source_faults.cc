// Mistakes with values that the source alone shows.
#include <fmt/format.h>

#include "analyzer/model/control_flow.h"
#include "analyzer/model/passes.h"

namespace clsan {

std::vector<SourceFinding> FindSourceFaults(const Program& program, const Function& function) {
  const SourceUnit& source = *function.unit;
  std::vector<SourceFinding> findings;
  bool declares_without_value = false, has_finite_test = false;
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) {
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      declares_without_value |= llvm::any_of(declarations->decls(), [](const clang::Decl* declaration) {
        return isa<VarDecl>(declaration) && !cast<VarDecl>(declaration)->hasInit();
      });
    }
    const Builtin* builtin = source.unit.dialect.assumes_finite ? program.BuiltinOf(stmt) : nullptr;
    // All such tests have one cause, so one speaks for its function.
    if (!builtin || builtin->meaning != Builtin::kTestsFinite || std::exchange(has_finite_test, true)) return;
    findings.push_back({.fault = SourceFault::kTestUnderFastMath,
                        .message = fmt::format("calls {}, which the compiler may remove, since the build "
                                               "options let it assume that all values are finite",
                                               builtin->name),
                        .hint = "test the operands before the operation, or build without "
                                "-cl-fast-relaxed-math and -cl-finite-math-only",
                        .place = source.PlaceOf(stmt)});
  });
  if (!declares_without_value) return findings;
  for (const auto& [variable, read] : ControlFlow(*function.declaration).UnsetReads()) {
    const QualType type = variable->getType();
    // Another work-item may write local memory, and a struct or an event may be copied without a value.
    if (SpaceOf(type) != Space::kPrivate || type->isRecordType() || type->isEventT()) continue;
    findings.push_back({.fault = SourceFault::kUnsetVariable,
                        .message = fmt::format("reads the variable {} before anything has written it",
                                               variable->getNameAsString()),
                        .hint = "a variable does not start as zero; give it a value where it is declared",
                        .place = source.PlaceOf(read)});
  }
  return findings;
}

}  // namespace clsan
