// Extension functions that the program has fetched, and that lead straight into the driver.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clsan {

// Judges by its name what the function might do behind our back.
void NoteUnknownExtension(std::string_view name);

enum class Reach : uint8_t {
  kArguments,  // It may set a kernel's arguments.
  kPrograms,   // It may set them, run a kernel, or reach a program's variables.
};
// The name of the first such function, or null.
const std::string* UnknownFunction(Reach reach);

}  // namespace clsan
