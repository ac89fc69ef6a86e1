#include "layer/state/timeline.h"

#include <algorithm>

#include "layer/state/queue.h"

namespace clsan {
namespace {

constexpr size_t kMaxLanes = 64;

// Leaves out whatever has completed, which keeps pasts small.
class PastBuilder {
 public:
  void Add(const Position& position) {
    if (!position.lane || position.complete()) return;
    const auto same_lane = std::ranges::find(past_.positions, position.lane, &Position::lane);
    if (same_lane == past_.positions.end()) {
      past_.positions.push_back(position);
    } else {
      same_lane->sequence = std::max(same_lane->sequence, position.sequence);
    }
  }
  void AddUserEvent(const std::shared_ptr<const Event>& event) {
    // A few suffice to know that a command is held back.
    constexpr size_t kMaxUserEvents = 64;
    auto& events = past_.user_events;
    if (event->status_set || std::ranges::contains(events, event)) return;
    if (events.size() == kMaxUserEvents) events.erase(events.begin() + kMaxUserEvents / 2);
    events.push_back(event);
  }
  void Add(const Command& command) {
    Add(command.position);
    if (!command.past) return;
    for (const Position& position : command.past->positions) Add(position);
    for (const auto& event : command.past->user_events) AddUserEvent(event);
  }
  std::shared_ptr<const Past> Build() const {
    return past_.positions.empty() && past_.user_events.empty() ? nullptr : std::make_shared<Past>(past_);
  }

 private:
  Past past_;
};

void Complete(const Position& position) {
  if (!position.lane) return;
  uint64_t known = position.lane->completed.load(std::memory_order_relaxed);
  while (known < position.sequence &&
         !position.lane->completed.compare_exchange_weak(known, position.sequence)) {
  }
}

}  // namespace

bool Command::Follows(const Position& earlier) const {
  const auto covers = [&](const Position& own) {
    return own.lane == earlier.lane && own.sequence >= earlier.sequence;
  };
  return covers(position) || earlier.complete() || (past && std::ranges::any_of(past->positions, covers));
}

const Event* Command::UnsetUserEvent() const {
  if (!past) return nullptr;
  const auto unset =
      std::ranges::find_if(past->user_events, [](const auto& event) { return !event->status_set; });
  return unset == past->user_events.end() ? nullptr : unset->get();
}

void Command::MarkComplete() const {
  Complete(position);
  if (past) std::ranges::for_each(past->positions, Complete);
}

bool Timeline::Append(Command& command, std::span<const Event* const> wait_list, Fence fence, bool in_order) {
  if (in_order && wait_list.empty() && tails_.size() == 1) {
    ++tails_[0].position.sequence;
    command.position = tails_[0].position;
    command.past = tails_[0].past;
    return true;
  }
  PastBuilder past;
  past.Add(barrier_);
  for (const Event* event : wait_list) {
    if (event->command) past.Add(*event->command);
    if (event->is_user) past.AddUserEvent(Share(*event));
  }
  if (in_order || (fence != Fence::kNone && wait_list.empty())) past.Add(End());
  command.past = past.Build();

  auto tail =
      std::ranges::find_if(tails_, [&](const Command& last) { return command.Follows(last.position); });
  const bool exact = tail != tails_.end() || tails_.size() < kMaxLanes;
  if (!exact) {
    tail = std::ranges::min_element(tails_, {}, [](const Command& last) { return last.position.sequence; });
    past.Add(*tail);
    command.past = past.Build();
  } else if (tail == tails_.end()) {
    tail = tails_.insert(tail, {.position = {std::make_shared<Lane>()}});
  }
  ++tail->position.sequence;
  tail->past = command.past;
  command.position = tail->position;
  if (fence == Fence::kBarrier) barrier_ = *tail;
  return exact;
}

Command Timeline::End() const {
  if (tails_.size() == 1) return tails_[0];
  PastBuilder past;
  for (const Command& tail : tails_) past.Add(tail);
  return {.past = past.Build()};
}

}  // namespace clsan
