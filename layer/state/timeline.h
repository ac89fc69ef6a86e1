// What is known about the order of commands: a vector clock whose entries are lanes.
#pragma once

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "layer/state/object.h"

namespace clsan {

struct Event;
struct Launch;

// Commands that run one after another. An in-order queue is one lane; an out-of-order queue has many.
struct Lane {
  std::atomic<uint64_t> completed = 0;  // As far as the program can know.
};

struct Position {
  std::shared_ptr<const Lane> lane;
  uint64_t sequence = 0;
  bool complete() const { return lane->completed.load(std::memory_order_acquire) >= sequence; }
};

// What a command waits for beyond its own lane.
struct Past {
  using Positions = absl::InlinedVector<Position, 2>;
  Positions positions;
  // Where the positions went when they became too many to copy at each command.
  std::vector<std::shared_ptr<const Past>> older;
  std::atomic<bool> is_complete = false;
  std::vector<std::shared_ptr<const Event>> user_events;  // Those that were unset or cancelled.
};

struct Command {
  Position position;
  std::shared_ptr<const Past> past;  // Null if there is none.
  Caller caller;
  uint64_t queue_serial = 0;
  uint64_t number = 0;  // Among its queue's commands, from 1.
  std::shared_ptr<const Launch> launch;
  Moment enqueued_at = 0;
  // A call that we do not understand, such as a wait for a semaphore, that it is or that it waits behind.
  const char* unseen_function = nullptr;

  bool Follows(const Position& earlier) const;
  // A user event that still holds the command back.
  const Event* UnsetUserEvent() const;
  // Whether it may run later than its place among the commands says.
  Doubt Delay() const;
  // The program has seen it complete, and with it all that came before.
  void MarkComplete();
};

enum class Fence : uint8_t { kNone, kMarker, kBarrier };

// The commands of one queue. Its owner provides the lock.
class Timeline {
 public:
  // Gives a command its position and its past. Returns false if, for want of lanes, it had to be
  // treated as ordered after a command that it is not ordered after.
  bool Append(Command& command, std::span<const Event* const> wait_list, Fence fence, bool in_order);
  // A stand-in for the end of everything enqueued so far.
  Command End() const;
  // A stand-in for what holds back any new command.
  Command Ahead(bool in_order) const { return in_order ? End() : barrier_; }

 private:
  std::vector<Command> tails_;  // The last command of each lane.
  Command barrier_;
};

}  // namespace clsan
