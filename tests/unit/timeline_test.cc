#include "layer/state/timeline.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

#include "layer/state/queue.h"

namespace clsan {
namespace {

class Timelines : public testing::Test {
 protected:
  struct TestQueue {
    bool in_order;
    Timeline timeline;
  };

  const Event* Enqueue(TestQueue& queue, const std::vector<const Event*>& wait_list = {},
                       Fence fence = Fence::kNone) {
    const auto command = std::make_shared<Command>();
    is_exact_ &= queue.timeline.Append(*command, wait_list, fence, queue.in_order);
    Event& event = NewEvent();
    event.command = command;
    return &event;
  }
  Event& NewEvent() { return *events_.emplace_back(std::make_shared<Event>()); }
  static bool Follows(const Event* later, const Event* earlier) {
    return later->command->Follows(earlier->command->position);
  }

  TestQueue first_{true}, second_{true}, unordered_{false};
  bool is_exact_ = true;

 private:
  std::deque<std::shared_ptr<Event>> events_;
};

TEST_F(Timelines, OnlyEventsOrderTwoQueues) {
  const Event* write = Enqueue(first_);
  const Event* marker = Enqueue(first_);
  EXPECT_TRUE(Follows(marker, write));
  EXPECT_FALSE(Follows(write, marker));
  EXPECT_FALSE(Follows(Enqueue(second_), write));
  Enqueue(second_, {marker});
  EXPECT_TRUE(Follows(Enqueue(second_), write));
}

TEST_F(Timelines, ABarrierHoldsLaterCommandsBackAndAMarkerDoesNot) {
  const Event* write = Enqueue(unordered_);
  EXPECT_TRUE(Follows(Enqueue(unordered_, {}, Fence::kMarker), write));
  EXPECT_FALSE(Follows(Enqueue(unordered_), write));
  Enqueue(unordered_, {}, Fence::kBarrier);
  EXPECT_TRUE(Follows(Enqueue(unordered_), write));
}

TEST_F(Timelines, AWaitCompletesAllThatCameBefore) {
  const Event* write = Enqueue(first_);
  const Event* unrelated = Enqueue(unordered_);
  Command(*Enqueue(second_, {write})->command).MarkComplete();
  EXPECT_TRUE(write->command->position.complete());
  EXPECT_FALSE(unrelated->command->position.complete());
  EXPECT_TRUE(Follows(Enqueue(unordered_), write));
}

TEST_F(Timelines, AUserEventHoldsBackAllThatFollows) {
  Event& gate = NewEvent();
  gate.is_user = true;
  const Event* behind = Enqueue(second_, {Enqueue(first_, {&gate})});
  EXPECT_EQ(behind->command->UnsetUserEvent(), &gate);
  gate.status_set = true;
  EXPECT_EQ(behind->command->UnsetUserEvent(), nullptr);
}

TEST_F(Timelines, ACrowdedQueueAdmitsThatItGuesses) {
  for (int i = 0; i < 64; ++i) Enqueue(unordered_);
  EXPECT_TRUE(is_exact_);
  Enqueue(unordered_);
  EXPECT_FALSE(is_exact_);
}

TEST_F(Timelines, AgreeWithTheClosureOfAllWaits) {
  std::mt19937 random(1);
  const std::array queues = {&first_, &second_, &unordered_};
  std::vector<const Event*> events;
  std::vector<std::set<size_t>> pasts;
  std::array<std::optional<size_t>, 3> last;
  for (size_t own = 0; own < 120; ++own) {
    const size_t queue = random() % queues.size();
    std::vector<size_t> awaited(own ? random() % 3 : 0);
    std::vector<const Event*> wait_list;
    wait_list.reserve(awaited.size());
    for (size_t& earlier : awaited) wait_list.push_back(events[earlier = random() % own]);
    if (const auto before = std::exchange(last[queue], own); before && queues[queue]->in_order)
      awaited.push_back(*before);
    std::set<size_t> past(std::from_range, awaited);
    for (const size_t earlier : awaited) past.insert_range(pasts[earlier]);
    events.push_back(Enqueue(*queues[queue], wait_list));
    for (size_t earlier = 0; earlier < own; ++earlier)
      ASSERT_EQ(Follows(events[own], events[earlier]), past.contains(earlier)) << own << " after " << earlier;
    pasts.push_back(std::move(past));
  }
  EXPECT_TRUE(is_exact_);
}

}  // namespace
}  // namespace clsan
