// Clang, set up to read OpenCL C as drivers do.
#pragma once

#include <clang/Frontend/ASTUnit.h>
#include <clang/Frontend/CompilerInvocation.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "analyzer/source/unit.h"

namespace clsan {

inline constexpr const char* kMainFile = "<program>";

// Keeps the first error, and the names that Clang did not know.
struct Complaints : clang::DiagnosticConsumer {
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override;

  std::string first_error;
  size_t error_offset = 0;
  unsigned error_line = 0;
  std::set<std::string> unknown_names;
};

std::shared_ptr<clang::CompilerInvocation> MakeInvocation(const Dialect& dialect,
                                                          const std::vector<std::string>& more_arguments);

// Whether the language gives the name to a macro or a built-in function, or reserves it for drivers.
bool BelongsToTheLanguage(llvm::StringRef name);

struct ParsedUnit {
  std::unique_ptr<clang::ASTUnit> ast;  // Null after a failure.
  std::string failure;
  std::set<std::string> unknown_names;
};
// Raises the dialect's leniency as far as the source needs.
ParsedUnit Parse(Unit& unit);

}  // namespace clsan
