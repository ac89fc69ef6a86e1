#pragma once

#include <string>
#include <vector>

namespace clsan {

struct Ending {
  int start_error = 0;  // An errno value, if the program could not be run.
  int status = 0;
  int signal = 0;
};

// Runs the program on our standard streams, and passes on the signals that only we get. It dies if we do.
Ending RunProgram(const std::vector<std::string>& command);

// Ends this process by the signal that ended the program.
[[noreturn]] void DieBy(int signal);

}  // namespace clsan
