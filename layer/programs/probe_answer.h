// Gets a string out of the driver's compiler, without waiting for a device that the program may keep busy.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/driver/driver.h"

namespace clsan {

// A probe's source defines its answer with this, followed by a string and a semicolon. The mark that it
// starts with is in two pieces, so that a binary's copy of the source does not have it.
inline constexpr std::string_view kAnswerIs = R"(__constant char clsan_answer[] = "clsan-" "answer:" )";
// This must follow.
extern const char* const kProbeKernel;

struct ProbeAnswer {
  std::string text;
  bool lacks_generic = false;  // PoCL 3.1 announces a generic address space that it does not have.
};
std::optional<ProbeAnswer> ReadAnswer(cl_context context, cl_device_id device, cl_program program,
                                      size_t max_bytes);

}  // namespace clsan
