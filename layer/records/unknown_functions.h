// Extension functions that we do not understand. We pass their calls on, and note what each may have touched.
#pragma once

#include <string>
#include <string_view>

#include "layer/hook/thunks.h"

namespace clsan {

// By its name: it changes nothing that we keep a record of.
bool IsInert(std::string_view name);
uintptr_t CallUnknownFunction(const Binding& function, const ArgumentWords& words);
// For one that the program calls without going through us.
void NoteUnwatchedFunction(std::string_view name);

// Where a program's variables live is decided before such a function is called, so fetching one counts.
void NoteUnknownFunction(std::string_view name);

}  // namespace clsan
