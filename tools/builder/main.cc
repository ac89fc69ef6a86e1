// clsan-builder LOADER PID: builds twins for process PID, which talks to it over standard input.
//
// It is three processes. The first exits at once, so that the program has no child to wait for. The second
// only watches: it tells the layer how the third ended, and kills it when the layer hangs up or the program
// is gone. The third loads the driver.
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "support/os/channel.h"
#include "support/os/files.h"
#include "tools/builder/workshop.h"

namespace clsan {
namespace {

using Stage = BuilderReply::Stage;

// A compiler holds much memory, and most programs need their twins early.
Deadline IdleDeadline() { return std::chrono::steady_clock::now() + std::chrono::seconds(20); }

void Serve(const Channel& channel, const char* loader) {
  if (!OpenLoader(loader)) return;
  const auto answer = [&](const BuilderReply& reply) { channel.Send(Pack(reply), Deadline::max()); };
  std::map<std::string, std::unique_ptr<Workshop>> workshops;
  while (const auto message = channel.Receive(IdleDeadline())) {
    const BuilderRequest request = UnpackRequest(*message);
    auto& workshop = workshops[request.device];
    if (!workshop) workshop = Workshop::Open(request.device);
    // Before the twin's time starts.
    if (workshop && request.rehearsal) workshop->CanRehearse();
    answer({workshop ? Stage::kStarted : Stage::kNoDevice});
    if (workshop) answer(workshop->Build(request));
  }
}

void Watch(const Channel& channel, pid_t program, pid_t worker) {
  constexpr int kPeriodMs = 50;
  pollfd hang_up{channel.descriptor(), POLLRDHUP, 0};
  // The program's forked children may keep its end open.
  while (poll(&hang_up, 1, kPeriodMs) <= 0 && kill(program, 0) == 0) {
    int status = 0;
    if (waitpid(worker, &status, WNOHANG) != worker) continue;
    channel.Send(Pack({.stage = Stage::kEnded, .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0}),
                 IdleDeadline());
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
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const Descriptor nowhere(open("/dev/null", O_RDWR));
  return dup2(nowhere.get(), STDIN_FILENO) >= 0 && dup2(nowhere.get(), STDOUT_FILENO) >= 0;
}

}  // namespace
}  // namespace clsan

int main(int argc, char** argv) {
  using namespace clsan;
  if (argc != 3) {
    WriteToStderr("clsan-builder is a helper of the clsan layer, and is not meant to be run by hand.\n");
    return 2;
  }
  const Channel channel(STDIN_FILENO);
  // No process runs exit handlers: those of drivers and preloaded libraries are meant for the program.
  if (!Detach()) _exit(0);
  const pid_t worker = fork();
  if (worker == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Serve(channel, argv[1]);
    _exit(0);
  }
  if (worker > 0) Watch(channel, static_cast<pid_t>(std::strtol(argv[2], nullptr, 10)), worker);
  // The group that setsid made: these two, and any linker that the driver has started.
  kill(0, SIGKILL);
}
