#pragma once

#include "analyzer/source/unit.h"
#include "common/analysis.h"

namespace clsan {

// Expands the source's own macros and leaves the language's for the driver. Fills in the files that
// were read, and the failure or the questions for the driver if there are any.
Unit Preprocess(const AnalysisRequest& request, Analysis& analysis);

}  // namespace clsan
