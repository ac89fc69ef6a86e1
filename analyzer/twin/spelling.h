// How a twin spells the program's names and types. Whatever shadows another name is renamed, and every struct
// has a tag of its own, so each spelling means the same in every scope.
#pragma once

#include "analyzer/twin/plan.h"

namespace clsan {

const char* Keyword(Space space);

class Spelling {
 public:
  Spelling(const SourceUnit& source, const TwinPlan& plan);

  // The source itself, with the new names.
  std::string Text(SourceUnit::Span span) const;
  std::string Name(const clang::NamedDecl& declaration) const;
  // Without the type's own qualifiers.
  std::string Type(QualType type) const;
  // With them, as something points to it.
  std::string Pointer(QualType pointee) const;

 private:
  friend class Renamer;
  struct Change {
    size_t length;
    std::string text;
  };

  const SourceUnit& source_;
  llvm::DenseMap<const clang::Decl*, std::string> new_names_;  // By canonical declaration.
  std::map<size_t, Change> changes_;                           // By position.
};

}  // namespace clsan
