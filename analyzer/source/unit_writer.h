#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>

#include "analyzer/source/unit.h"

namespace clsan {

// Turns preprocessed tokens back into text, and notes where each came from.
class UnitWriter {
 public:
  UnitWriter(clang::Preprocessor& preprocessor, Unit& unit) : preprocessor_(preprocessor), unit_(unit) {}
  void Write(const clang::Token& token, const std::string& spelling);
  void WriteDirective(const std::string& line);

 private:
  bool Continues(const Unit::Origin& origin, size_t spelled_length);

  clang::Preprocessor& preprocessor_;
  Unit& unit_;
  llvm::DenseMap<const char*, uint32_t> files_;  // By their content, which repeated includes share.
  llvm::StringMap<uint32_t> names_;
  bool in_run_ = false;
};

}  // namespace clsan
