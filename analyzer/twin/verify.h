// The net under the printer: Clang parses the twin, and each new form must have the type of what it replaces.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

// An enumerator of the prelude, with the value 1.
inline constexpr std::string_view kMarkName = "__clsan_mark";
// The original expression for each mark; null where its value goes unused or only its truth counts.
using Marks = std::vector<const Expr*>;

// Throws if the twin is not what it should be.
void VerifyTwin(const SourceUnit& original, const std::string& twin, const Marks& marks);

}  // namespace clsan
