#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "support/os/channel.h"

namespace clsan {

// A mutex that a forked child finds unlocked. It must never be destroyed, and its holder must take
// no other of its kind.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
};

struct ChildOutput {
  std::string output;
  std::string failure;  // Empty if the child closed its output in time.
};
// Does not depend on the exit status, which a host that ignores SIGCHLD would discard.
ChildOutput RunChild(const std::vector<std::string>& command, std::string_view input,
                     std::chrono::seconds limit);

// For a command that forks, and goes on serving its standard input after its first process has exited.
// Null if it cannot be started.
std::unique_ptr<Channel> StartServer(const std::vector<std::string>& command,
                                     const std::vector<std::string>& environment);

// Whether a process gets that signal for a fault of its own.
bool IsFaultSignal(int signal);
// "SIGSEGV"
std::string SignalName(int signal);

// A detached thread that takes none of the program's signals.
void StartBackgroundThread(std::function<void()> work);

}  // namespace clsan
