#include "layer/state/timeline.h"

#include <algorithm>
#include <unordered_set>

#include "layer/state/queue.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

constexpr size_t kMaxLanes = 64;

// Leaves out whatever has completed, which keeps pasts small.
class PastBuilder {
 public:
  void Add(const Position& position) {
    if (!position.lane || position.complete()) return;
    const auto same_lane = std::ranges::find(positions_, position.lane, &Position::lane);
    if (same_lane == positions_.end()) {
      positions_.push_back(position);
    } else {
      same_lane->sequence = std::max(same_lane->sequence, position.sequence);
    }
  }
  void AddUserEvent(const std::shared_ptr<const Event>& event) {
    // A few suffice to know that a command is held back.
    constexpr size_t kMaxUserEvents = 64;
    auto& events = user_events_;
    if ((event->status_set && !event->is_cancelled) || std::ranges::contains(events, event)) return;
    if (events.size() == kMaxUserEvents) events.erase(events.begin() + kMaxUserEvents / 2);
    events.push_back(event);
  }
  void Add(const Command& command) {
    Add(command.position);
    if (!command.past) return;
    for (const Position& position : command.past->positions) Add(position);
    for (const auto& older : command.past->older) {
      if (!older->is_complete && !std::ranges::contains(older_, older)) older_.push_back(older);
    }
    for (const auto& event : command.past->user_events) AddUserEvent(event);
  }
  std::shared_ptr<const Past> Build() const {
    constexpr size_t kMaxEntries = 2 * kMaxLanes;
    if (positions_.empty() && older_.empty() && user_events_.empty()) return nullptr;
    auto past = std::make_shared<Past>(positions_, older_);
    if (positions_.size() + older_.size() > kMaxEntries) {
      const auto whole = std::exchange(past, std::make_shared<Past>());
      past->older = {whole};
    }
    past->user_events = user_events_;
    return past;
  }

 private:
  Past::Positions positions_;
  std::vector<std::shared_ptr<const Past>> older_;
  std::vector<std::shared_ptr<const Event>> user_events_;
};

// Stops at the first part for which `holds` does, and leaves out those known to be complete.
template <class Predicate>
bool AnyPart(const Past& past, const Predicate& holds) {
  if (past.older.empty()) return holds(past);
  std::vector<const Past*> open = {&past};
  std::unordered_set<const Past*> met;
  while (!open.empty()) {
    const Past& part = *open.back();
    open.pop_back();
    if (holds(part)) return true;
    for (const auto& older : part.older) {
      if (!older->is_complete && met.insert(older.get()).second) open.push_back(older.get());
    }
  }
  return false;
}

void Complete(const Position& position) {
  if (!position.lane) return;
  uint64_t known = position.lane->completed.load(std::memory_order_relaxed);
  while (known < position.sequence &&
         !Writable(*position.lane).completed.compare_exchange_weak(known, position.sequence)) {
  }
}

}  // namespace

bool Command::Follows(const Position& earlier) const {
  const auto covers = [&](const Position& own) {
    return own.lane == earlier.lane && own.sequence >= earlier.sequence;
  };
  // Another thread may complete a part of the past meanwhile, which the search then leaves out.
  return covers(position) || earlier.complete() ||
         (past &&
          AnyPart(*past, [&](const Past& part) { return std::ranges::any_of(part.positions, covers); })) ||
         earlier.complete();
}

const Event* Command::UnsetUserEvent() const {
  if (!past) return nullptr;
  const auto unset =
      std::ranges::find_if(past->user_events, [](const auto& event) { return !event->status_set; });
  return unset == past->user_events.end() ? nullptr : unset->get();
}

Doubt Command::Delay() const {
  return UnsetUserEvent() ? Doubt::AboutUserEvent() : Doubt::AboutFunction(unseen_function);
}

void Command::MarkComplete() {
  Complete(position);
  if (!past || past->is_complete) return;
  absl::InlinedVector<const Past*, 4> parts;
  AnyPart(*past, [&](const Past& part) {
    std::ranges::for_each(part.positions, Complete);
    parts.push_back(&part);
    return false;
  });
  for (const Past* part : parts) Writable(*part).is_complete = true;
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
