#pragma once

#include <map>

#include "analyzer/model/program.h"

namespace clsan {

const char* Keyword(Space space);

// Spells types so that any driver's compiler reads them alike, whatever typedefs are in scope.
class TypeSpeller {
 public:
  explicit TypeSpeller(const SourceUnit& source) : source_(source) {}

  // Without the type's own qualifiers.
  std::string operator()(QualType type);
  // With them, as something points to it.
  std::string Qualified(QualType type);

  // The tags that unnamed structs must be given, by their position in the text.
  const std::map<size_t, std::string>& new_tags() const { return new_tags_; }

 private:
  std::string Record(const clang::RecordDecl& record);

  const SourceUnit& source_;
  std::map<size_t, std::string> new_tags_;
};

}  // namespace clsan
