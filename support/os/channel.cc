#include "support/os/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace clsan {
namespace {

using MessageLength = uint32_t;

std::pair<dev_t, ino_t> FileBehind(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

Channel::Channel(int socket)
    : descriptor_(fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), file_(FileBehind(descriptor_)) {}

Channel::~Channel() {
  if (IsOpen()) close(descriptor_);
}

bool Channel::IsOpen() const { return descriptor_ >= 0 && FileBehind(descriptor_) == file_; }

void Channel::HangUp() const {
  if (IsOpen()) shutdown(descriptor_, SHUT_RDWR);
}

// It looks once more after the deadline, since this process may have been stopped meanwhile.
bool Channel::Await(short event, Deadline deadline) const {
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
    pollfd watched{descriptor_, event, 0};
    if (poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(left, 0, INT_MAX))) > 0) return IsOpen();
    if (left <= 0) return false;
  }
}

bool Channel::Send(std::string_view message, Deadline deadline) const {
  const auto length = static_cast<MessageLength>(message.size());
  const std::string framed =
      std::string(reinterpret_cast<const char*>(&length), sizeof length).append(message);
  for (std::string_view left = framed; !left.empty();) {
    if (!Await(POLLOUT, deadline)) return false;
    const ssize_t sent = send(descriptor_, left.data(), left.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) return false;
    left.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool Channel::Read(char* bytes, size_t count, Deadline deadline) const {
  for (size_t done = 0; done < count;) {
    const ssize_t received =
        Await(POLLIN, deadline) ? recv(descriptor_, bytes + done, count - done, MSG_DONTWAIT) : 0;
    if (received <= 0) return false;
    done += received;
  }
  return true;
}

std::optional<std::string> Channel::Receive(Deadline deadline) const {
  MessageLength length = 0;
  if (!Read(reinterpret_cast<char*>(&length), sizeof length, deadline)) return std::nullopt;
  std::string message(length, '\0');
  return Read(message.data(), length, deadline) ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace clsan
