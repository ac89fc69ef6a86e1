#pragma once

#include "analyzer/model/program.h"

namespace clsan {

// Throws where the source cannot be rewritten.
void WriteTwin(const Program& program, const TwinRequest& request, TwinSource& twin);

}  // namespace clsan
