#include "support/os/foreground.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <expected>

#include "support/os/files.h"
#include "support/os/self.h"
#include "support/os/witness.h"

namespace clsan {
namespace {

// What the launcher was started with, and the program is to have.
struct Inheritance {
  sigset_t blocked{};
  sighandler_t on_child_ended = SIG_DFL;
};

// Fails with an errno value.
std::expected<pid_t, int> Start(const std::vector<std::string>& command, const Inheritance& inheritance) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return std::unexpected(errno);
  const Descriptor failure(ends[0]);
  Descriptor complaint(ends[1]);
  const pid_t launcher = getpid(), child = fork();
  if (child < 0) return std::unexpected(errno);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, inheritance.on_child_ended);
    sigprocmask(SIG_SETMASK, &inheritance.blocked, nullptr);
    if (getppid() == launcher) execvp(arguments[0], arguments.data());
    WriteAll(complaint.get(), std::string(1, static_cast<char>(errno)));
    _exit(1);
  }
  complaint.Close();
  unsigned char error = 0;
  if (read(failure.get(), &error, 1) == 1) return std::unexpected(error);
  return child;
}

}  // namespace

Ending RunProgram(const std::vector<std::string>& command) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD})
    sigaddset(&watched, signal);
  // If it were ignored, the program's status would be lost.
  Inheritance inheritance{.on_child_ended = std::signal(SIGCHLD, SIG_DFL)};
  sigprocmask(SIG_BLOCK, &watched, &inheritance.blocked);
  const auto child = Start(command, inheritance);
  if (!child) return {.start_error = child.error()};

  // Started second, it cannot vouch for a signal that came before there was a program to get it.
  const Witness witness;
  int status = 0;
  while (waitpid(*child, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&watched, nullptr);
    if (signal <= 0 || signal == SIGCHLD) continue;
    const bool went_to_group = witness.AlsoGot(signal);
    if (!went_to_group || getpgid(*child) != getpgrp()) kill(*child, signal);
    // One that came both ways counts once.
    sigset_t same;
    sigemptyset(&same);
    sigaddset(&same, signal);
    const timespec now{};
    if (went_to_group) sigtimedwait(&same, nullptr, &now);
  }
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
}

void DieBy(int signal) {
  LeaveNoCoreFile();
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);
}

}  // namespace clsan
