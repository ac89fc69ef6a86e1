// Drivers differ in where they look for headers. Clang searches in one order here, and wherever another
// order could find another header, the driver is asked and the pass is repeated with its choice.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "analyzer/source/inquiry.h"
#include "common/questions.h"

namespace clsan {

// The files of a request. Notes in `seen` each that is looked for, so that the layer can tell when an
// analysis is out of date.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> OpenFiles(const AnalysisRequest& request,
                                                          std::map<std::string, uint64_t>& seen);
std::vector<std::string> SearchArguments(const AnalysisRequest& request);
// A file's name without the folders that exist only here.
std::string NameForUser(llvm::StringRef path);

// The driver's choices where Clang's differ: paths by including file and by name with its delimiters.
using HeaderChoices = std::map<std::pair<std::string, std::string>, std::string>;

class HeaderWatcher : public clang::PPCallbacks {
 public:
  HeaderWatcher(clang::Preprocessor& preprocessor, const AnalysisRequest& request, HeaderChoices& choices,
                Inquiry& inquiry)
      : preprocessor_(preprocessor), request_(request), choices_(choices), inquiry_(inquiry) {}

  // __has_include, for a name with its delimiters.
  bool Has(const std::string& spelled);
  // __FILE__ in that file, before any #line.
  std::string NameForDriver(clang::FileID file);

  void InclusionDirective(clang::SourceLocation, const clang::Token& directive, llvm::StringRef name,
                          bool angled, clang::CharSourceRange, clang::OptionalFileEntryRef file,
                          llvm::StringRef, llvm::StringRef, const clang::Module*, bool,
                          clang::SrcMgr::CharacteristicKind) override;
  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind,
                        clang::FileID, clang::SourceLocation) override;
  bool FileNotFound(llvm::StringRef name) override;

 private:
  struct Candidate {
    std::string place, folder, path;
  };
  struct Search {
    std::string name;
    IncludeQuestion::Style style = IncludeQuestion::Style::kAngled;
    clang::FileID includer;
    bool is_certain = false;  // The name is absolute, or the header lies beside the one that includes it.
    std::vector<Candidate> candidates;
  };
  struct Choice {
    const Candidate* candidate;
    std::string prefix;  // Of __FILE__.
  };

  Search Look(llvm::StringRef name, bool angled) const;
  bool IsAmbiguous(const Search& search) const;
  std::optional<Choice> AskDriver(const Search& search);
  std::string PathOf(clang::FileID file) const;

  clang::Preprocessor& preprocessor_;
  const AnalysisRequest& request_;
  HeaderChoices& choices_;
  Inquiry& inquiry_;
  clang::FileID current_;
  Search latest_;
  std::map<clang::FileID, Search> found_by_;
};

}  // namespace clsan
