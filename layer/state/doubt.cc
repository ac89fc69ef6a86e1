#include "layer/state/doubt.h"

#include <fmt/format.h>

#include "support/report/reporter.h"

namespace clsan {
namespace {

std::atomic<Moment> unseen_call_count;

}  // namespace

Doubt Doubt::AboutFunction(const char* name) {
  if (!name) return {};
  Doubt doubt("may have waited, written or allocated unseen", "do without that call while checking");
  doubt.function_ = name;
  return doubt;
}

Doubt Doubt::AboutUserEvent() {
  return {"a user event held a command back, and whoever sets it may see to the order",
          "order the commands with their own events"};
}

bool Doubt::Excuses(const Rule& rule, const std::string& kernel) const {
  if (!cause_) return false;
  CountGap(
      {fmt::format("{}, since {}{}{}", rule.name, function_ ? function_ : "", function_ ? " " : "", cause_),
       remedy_},
      "possible fault", kernel);
  return true;
}

Moment Now() { return unseen_call_count.load(std::memory_order_relaxed); }

void UnseenCalls::Note(const char* function) {
  function_ = function;
  const Moment moment = ++unseen_call_count;
  for (Moment known = moment_; known < moment && !moment_.compare_exchange_weak(known, moment);) {
  }
}

const char* UnseenCalls::Since(Moment moment) const { return moment_ > moment ? function_.load() : nullptr; }

}  // namespace clsan
