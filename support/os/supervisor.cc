#include "support/os/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/os/files.h"
#include "support/os/self.h"

namespace clsan {
namespace {

void Watch(const Channel& channel, pid_t program, pid_t worker,
           absl::FunctionRef<void(const Channel&, int)> tell_of_end) {
  constexpr int kPeriodMs = 50;
  pollfd hang_up{channel.descriptor(), POLLRDHUP, 0};
  // The program's forked children may keep its end open.
  while (poll(&hang_up, 1, kPeriodMs) <= 0 && kill(program, 0) == 0) {
    int status = 0;
    if (waitpid(worker, &status, WNOHANG) != worker) continue;
    tell_of_end(channel, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    return;
  }
}

// Leaves the program's terminal, signals and streams behind. Returns false in the first process.
bool Detach() {
  if (fork() != 0 || setsid() < 0) return false;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  LeaveNoCoreFile();
  const Descriptor nowhere(open("/dev/null", O_RDWR));
  return dup2(nowhere.get(), STDIN_FILENO) >= 0 && dup2(nowhere.get(), STDOUT_FILENO) >= 0;
}

}  // namespace

void ServeSupervised(int client_process, absl::FunctionRef<void(const Channel&)> serve,
                     absl::FunctionRef<void(const Channel&, int signal)> tell_of_end) {
  const Channel channel(STDIN_FILENO);
  if (!Detach()) _exit(0);
  const pid_t worker = fork();
  if (worker == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    serve(channel);
    _exit(0);
  }
  if (worker > 0) Watch(channel, client_process, worker, tell_of_end);
  // The group that setsid made: these two, and any process that the third has started.
  kill(0, SIGKILL);
  _exit(0);
}

}  // namespace clsan
