// Compares the analyzer's view of a source with the driver's, on any driver.
#pragma once

#include "tests/support/fixture.h"

namespace clsan {

// A kernel that stores a list of integers. The list and the text before it may use HASH(x), a number made of
// the text that x expands to, and JOIN(x, y), which pastes two expansions.
std::string KernelThatStores(const std::string& values, const std::string& before = "");

// Launches that kernel past the layer and through it, and expects the same values. The second launch
// overruns its buffer, so a finding shows that a twin ran.
void ExpectSameValues(Session& session, cl_program program);

void PutFile(const std::string& path, const std::string& text);

}  // namespace clsan
