#pragma once

#include "analyzer/model/program.h"

namespace clsan {

// The checked source of each unit. Throws where the source cannot be rewritten.
std::vector<std::string> WriteTwin(const Program& program, const TwinRequest& request);

}  // namespace clsan
