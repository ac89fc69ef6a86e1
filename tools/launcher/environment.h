#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "support/report/options.h"

namespace clsan {

// Sets the variables that make a program, and its children, run under the layer. `given` is the text
// that `options` were parsed from, and `scratch` a private folder.
void PrepareEnvironment(const Options& options, const std::string& given, const std::string& scratch);

// A private folder with an empty journal.
absl::StatusOr<std::string> MakeScratch();
std::string JournalPath(const std::string& scratch);

}  // namespace clsan
