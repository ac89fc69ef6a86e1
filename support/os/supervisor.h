// A server that the program neither waits for nor shares a fate with. It is three processes. The first exits
// at once. The second only watches: it tells how the third ended, and kills it when the client hangs up or is
// gone. The third serves. None runs exit handlers: those of drivers and preloaded libraries are meant for the
// program.
#pragma once

#include <absl/functional/function_ref.h>

#include "support/os/channel.h"

namespace clsan {

// The channel is the standard input. `signal` is 0 if the third process exited.
[[noreturn]] void ServeSupervised(int client_process, absl::FunctionRef<void(const Channel&)> serve,
                                  absl::FunctionRef<void(const Channel&, int signal)> tell_of_end);

}  // namespace clsan
