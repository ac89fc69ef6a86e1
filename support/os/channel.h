#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace clsan {

using Deadline = std::chrono::steady_clock::time_point;

// One end of a socket that carries whole messages. The program may close its descriptor, and reuse the
// number, whenever no message is under way.
class Channel {
 public:
  // Keeps a duplicate, apart from the standard streams.
  explicit Channel(int socket);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  int descriptor() const { return descriptor_; }
  bool IsOpen() const;
  // These fail if the other end has gone, or if they would have to wait beyond the deadline.
  bool Send(std::string_view message, Deadline deadline) const;
  std::optional<std::string> Receive(Deadline deadline) const;
  // Ends the conversation, even if forked children still hold this end.
  void HangUp() const;

 private:
  bool Await(short event, Deadline deadline) const;
  bool Read(char* bytes, size_t count, Deadline deadline) const;

  int descriptor_;
  std::pair<dev_t, ino_t> file_;
};

}  // namespace clsan
