#include <map>

#include "common/text.h"
#include "layer/checks/checks.h"
#include "layer/state/memory.h"
#include "layer/state/registry.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

constexpr size_t kLoopThreshold = 100;

struct Leak {
  size_t count = 0;
  size_t bytes = 0;
  std::shared_ptr<const Object> example;

  void Add(const Leak& more) {
    if (more.count > count) example = more.example;
    count += more.count;
    bytes += more.bytes;
  }
};

void ReportLeak(const Leak& leak) {
  const Object& object = *leak.example;
  Emit({.rule = leak.count >= kLoopThreshold ? &kLeakInLoop : &kAliveAtExit,
        .message = fmt::format("{}{} created here and never released", Count(leak.count, object.noun()),
                               leak.bytes ? fmt::format(" ({} bytes)", leak.bytes) : ""),
        .api = object.created.api,
        .subject = object.noun(),
        .stack = object.created.stack,
        .values = {{"count", leak.count}},
        .hint = object.kind == Kind::kEvent ? "release each event, or pass NULL where none is needed" : ""});
}

}  // namespace

void ReportLeaks() {
  const auto objects = UnreleasedObjects();
  std::map<std::pair<const Stack*, Kind>, Leak> by_stack;
  for (const auto& object : objects) {
    if (!object->created.api) continue;
    const size_t bytes = object->kind == Kind::kMemory ? static_cast<const Memory&>(*object).size : 0;
    by_stack[{object->created.stack, object->kind}].Add({1, bytes, object});
  }
  // Finding lines takes time, so it is only done where it can add up to a warning.
  std::map<std::string, Leak> by_line;
  for (const auto& [key, leak] : by_stack) {
    const auto frames =
        objects.size() >= kLoopThreshold && leak.count > 1 ? FramesOf(key.first) : std::vector<Frame>();
    const std::string line = frames.empty() ? fmt::format("{}", fmt::ptr(key.first)) : Describe(frames[0]);
    by_line[line + Noun(key.second)].Add(leak);
  }
  for (const auto& [line, leak] : by_line) ReportLeak(leak);
}

}  // namespace clsan
