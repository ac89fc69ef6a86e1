#include "support/os/process.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "support/os/files.h"

// clone, under a name that sanitizers do not take for a fork.
extern "C" __attribute__((visibility("default"))) int __clone(int (*)(void*), void*, int, void*, ...);

namespace clsan {
namespace {

struct ForkLocks {
  std::mutex mutex;
  std::vector<std::mutex*> all;
};

ForkLocks& TheForkLocks() {
  static auto& locks = *new ForkLocks;
  return locks;
}

void LockForFork() {
  TheForkLocks().mutex.lock();
  for (std::mutex* mutex : TheForkLocks().all) mutex->lock();
}

void UnlockAfterFork() {
  for (std::mutex* mutex : TheForkLocks().all) mutex->unlock();
  TheForkLocks().mutex.unlock();
}

std::vector<char*> NullTerminated(const std::vector<std::string>& words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (const std::string& word : words) list.push_back(const_cast<char*>(word.c_str()));
  list.push_back(nullptr);
  return list;
}

std::thread ThreadWithoutSignals(std::function<void()> work) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread(std::move(work));
}

// A process whose end the program does not notice. Every child that has called exec sends its parent SIGCHLD,
// so its parent is a go-between that never does, and that runs in place of a thread of ours.
class Helper {
 public:
  Helper(const std::vector<std::string>& command, const std::vector<std::string>& environment, int channel,
         std::function<void()> at_end)
      : arguments_(NullTerminated(command)),
        variables_(NullTerminated(environment)),
        channel_(channel),
        thread_(ThreadWithoutSignals([this, at_end = std::move(at_end)] {
          AwaitGoBetween();
          at_end();
        })) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { Join(); }

  void Kill() const {
    for (; !has_ended_; std::this_thread::yield()) {
      if (const pid_t process = process_; process && kill(process, SIGKILL) == 0) return;
    }
  }
  // Returns an errno value if it could not be started.
  int Join() {
    if (thread_.joinable()) thread_.join();
    return error_;
  }

 private:
  void AwaitGoBetween() {
    alignas(64) std::array<std::byte, 1 << 16> stack;
    const pid_t go_between = __clone(GoBetween, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
    if (go_between < 0) error_ = errno;
    if (go_between > 0) waitpid(go_between, nullptr, __WCLONE);
    has_ended_ = true;
  }

  static int GoBetween(void* data) {
    auto& self = *static_cast<Helper*>(data);
    pid_t process = 0;
    self.error_ = self.Spawn(process);
    self.process_ = process;
    // It has a copy of each of the program's descriptors.
    close_range(0, ~0U, 0);
    if (process) waitpid(process, nullptr, 0);
    return 0;
  }

  int Spawn(pid_t& process) const {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel_, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, channel_, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error =
        posix_spawn(&process, arguments_[0], &actions, &attributes, arguments_.data(), variables_.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
  }

  const std::vector<char*> arguments_, variables_;
  const int channel_;
  std::atomic<pid_t> process_ = 0;
  std::atomic<bool> has_ended_ = false;
  int error_ = 0;
  std::thread thread_;
};

// Returns false if the deadline passes first.
bool Converse(int channel, std::string_view input, std::chrono::steady_clock::time_point deadline,
              std::string& output) {
  std::array<char, 1 << 14> chunk;
  for (bool sending = true;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    pollfd watched{channel, static_cast<short>(sending ? POLLIN | POLLOUT : POLLIN), 0};
    if (poll(&watched, 1, static_cast<int>(left.count())) <= 0) continue;
    if (watched.revents == POLLOUT) {
      const ssize_t sent = send(channel, input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent > 0) input.remove_prefix(sent);
      sending = !input.empty();
      if (!sending) shutdown(channel, SHUT_WR);
      continue;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(channel, chunk.data(), chunk.size()));
    if (count <= 0) return true;
    output.append(chunk.data(), count);
  }
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(TheForkLocks().mutex);
  if (TheForkLocks().all.empty()) pthread_atfork(LockForFork, UnlockAfterFork, UnlockAfterFork);
  TheForkLocks().all.push_back(this);
}

ChildOutput RunChild(const std::vector<std::string>& command, std::string_view input,
                     std::chrono::seconds limit) {
  const auto cannot_start = [&](int error) {
    return ChildOutput{.failure = fmt::format("cannot start {}: {}", command[0], std::strerror(error))};
  };
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return cannot_start(errno);
  const Descriptor ours(ends[0]), theirs(ends[1]);
  // The program's preloaded libraries and search paths are not meant for this helper.
  Helper helper(command, {}, theirs.get(), [&] { shutdown(theirs.get(), SHUT_WR); });
  ChildOutput result;
  if (!Converse(ours.get(), input, std::chrono::steady_clock::now() + limit, result.output)) {
    result.failure = fmt::format("{} gave no answer in {} s", command[0], limit.count());
    helper.Kill();
  }
  const int error = helper.Join();
  return error ? cannot_start(error) : result;
}

std::unique_ptr<Channel> StartServer(const std::vector<std::string>& command,
                                     const std::vector<std::string>& environment) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return nullptr;
  const Descriptor ours(ends[0]), theirs(ends[1]);
  if (Helper(command, environment, theirs.get(), [] {}).Join() != 0) return nullptr;
  auto channel = std::make_unique<Channel>(ours.get());
  return channel->IsOpen() ? std::move(channel) : nullptr;
}

bool IsFaultSignal(int signal) {
  return std::ranges::contains(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP}, signal);
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return fmt::format("SIG{}", name ? name : "NAL");
}

void StartBackgroundThread(std::function<void()> work) { ThreadWithoutSignals(std::move(work)).detach(); }

}  // namespace clsan
