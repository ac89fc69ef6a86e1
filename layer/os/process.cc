#include "layer/os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "layer/os/files.h"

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

// Returns an errno value.
int Spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment, int channel,
          pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error = posix_spawn(&child, command[0].c_str(), &actions, nullptr, NullTerminated(command).data(),
                                NullTerminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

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

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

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
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  pid_t child = 0;
  // The program's preloaded libraries and search paths are not meant for this helper.
  if (const int error = Spawn(command, {}, theirs.get(), child)) return cannot_start(error);
  theirs.Close();

  ChildOutput result;
  if (!Converse(ours.get(), input, std::chrono::steady_clock::now() + limit, result.output)) {
    result.failure = fmt::format("{} gave no answer in {} s", command[0], limit.count());
    kill(child, SIGKILL);
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return result;
}

std::unique_ptr<Channel> StartServer(const std::vector<std::string>& command,
                                     const std::vector<std::string>& environment) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return nullptr;
  const Descriptor ours(ends[0]), theirs(ends[1]);
  pid_t child = 0;
  if (Spawn(command, environment, theirs.get(), child) != 0) return nullptr;
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  auto channel = std::make_unique<Channel>(ours.get());
  return channel->IsOpen() ? std::move(channel) : nullptr;
}

void StartBackgroundThread(std::function<void()> work) {
  struct SignalsBlocked {
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  std::thread(std::move(work)).detach();
}

}  // namespace clsan
