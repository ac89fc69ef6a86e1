// Gives Clang's preprocessor the driver's macros in place of its own, and notes which ones the source
// depends on.
//
// A driver's macro that is more than numbers may mean something only to that driver. So it stays a name,
// which the driver expands in the twin, until the preprocessor itself needs its value: in a condition,
// or as an operand of # or ##. Then the pass is repeated with the value.
//
// Calls such as __has_builtin(x), and __FILE__, expand to one macro that is defined anew just before.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include "analyzer/source/header_search.h"
#include "analyzer/source/unit_writer.h"

namespace clsan {

class DriverMacros : public clang::PPCallbacks {
 public:
  // `valued` has the names whose values an earlier pass needed.
  DriverMacros(clang::Preprocessor& preprocessor, UnitWriter& writer, HeaderWatcher& headers,
               llvm::StringSet<>& valued, Inquiry& inquiry);

  std::string Definitions();
  // For a name that a condition took for 0, or that an option defines.
  void Test(const std::string& name);
  // How a token that leaves the preprocessor is written.
  std::string Spell(const clang::Token& token);

  void Ifdef(clang::SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  void Ifndef(clang::SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  void Elifdef(clang::SourceLocation, const clang::Token& name,
               const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  void Elifndef(clang::SourceLocation, const clang::Token& name,
                const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;
  void Defined(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange) override {
    Test(name, macro);
  }
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange range,
                    const clang::MacroArgs* arguments) override;
  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition&,
                      const clang::MacroDirective*) override;
  void PragmaDiagnostic(clang::SourceLocation place, llvm::StringRef, clang::diag::Severity,
                        llvm::StringRef) override;
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) override;

 private:
  void Test(const clang::Token& name, const clang::MacroDefinition& macro);
  bool IsPredefined(const clang::MacroInfo& macro) const;
  void NeedValue(const clang::IdentifierInfo& name);
  void WatchOperands(const clang::MacroInfo& macro, const clang::MacroArgs& arguments);
  std::string AnswerCall(const clang::MacroArgs& arguments);
  std::string FileName(llvm::StringRef macro, clang::SourceLocation place);
  void SetAnswer(const std::string& text);

  clang::Preprocessor& preprocessor_;
  UnitWriter& writer_;
  HeaderWatcher& headers_;
  llvm::StringSet<>& valued_;
  Inquiry& inquiry_;
  llvm::StringSet<> clangs_own_;  // What the parser would define in its own way.
  llvm::StringSet<> kept_as_names_, undefined_;
  llvm::StringMap<std::string> renamed_from_;  // PoCL defines min as _cl_min, which no other compiler knows.
  llvm::StringMap<clang::MacroInfo*> answer_macros_;
};

}  // namespace clsan
