#include "support/os/witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace clsan {
namespace {

[[noreturn]] void Testify(int socket) {
  // Whoever signals clsan by name means the launcher alone.
  prctl(PR_SET_NAME, "witness");
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  for (char signal = 0; read(socket, &signal, 1) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    // `timeout` signals its child first, and then the group.
    const timespec grace{.tv_nsec = 20'000'000};
    const bool got_it = sigtimedwait(&asked, nullptr, &grace) == signal;
    send(socket, &got_it, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

Witness::Witness() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  process_ = fork();
  close(ends[process_ == 0 ? 0 : 1]);
  if (process_ == 0) Testify(ends[1]);
  socket_ = ends[0];
}

Witness::~Witness() {
  close(socket_);
  if (process_ > 0) waitpid(process_, nullptr, 0);
}

bool Witness::AlsoGot(int signal) const {
  const auto question = static_cast<char>(signal);
  bool answer = false;
  return send(socket_, &question, 1, MSG_NOSIGNAL) == 1 && read(socket_, &answer, 1) == 1 && answer;
}

}  // namespace clsan
