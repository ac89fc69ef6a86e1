#pragma once

#include "tools/launcher/journal.h"

namespace clsan {

// A SARIF 2.1.0 log. Paths below the working directory are relative, as code scanning wants them.
std::string ToSarif(const Journal& journal);

}  // namespace clsan
