#pragma once

#include <string>

#include "common/analysis.h"

namespace clsan {

// Differs for each build of the analyzer.
const std::string& AnalyzerIdentity();

// Both put the reason in the reply's `failure` if the analyzer is missing, crashes or hangs.
Analysis RunAnalysis(const AnalysisRequest& request);
TwinSource RunTwinWriter(const TwinRequest& request);

// Throws unless the reply is whole and every index in it is in range.
Analysis DecodeAnalysis(std::string_view bytes);

}  // namespace clsan
