#include "support/os/page_guard.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include <charconv>
#include <chrono>
#include <cstring>
#include <fstream>
#include <mutex>
#include <vector>

#include "support/os/guard_table.h"
#include "support/os/memory.h"
#include "support/os/process.h"

namespace clsan {
namespace {

std::mutex& TableMutex() {
  static auto& mutex = *new ForkSafeMutex;
  return mutex;
}

uintptr_t PageAt(uintptr_t address) { return address - address % kPageBytes; }
uintptr_t PageAfter(uintptr_t address) { return PageAt(address + kPageBytes - 1); }

// Gives a key to those of the pages that are plain private memory, since it must name their rights anew.
// Returns whether they all are.
bool SetKey(uintptr_t begin, uintptr_t end, int key) {
  std::vector<std::pair<uintptr_t, uintptr_t>> parts;
  std::ifstream maps(begin < end ? "/proc/self/maps" : "");
  for (std::string line; std::getline(maps, line);) {
    const char* const last = line.data() + line.size();
    uintptr_t from = 0, to = 0;
    const char* rest =
        std::from_chars(std::from_chars(line.data(), last, from, 16).ptr + 1, last, to, 16).ptr;
    if (from >= end) break;
    if (to > begin && std::string_view(rest, last).starts_with(" rw-p") && !line.contains(" /dev/"))
      parts.emplace_back(std::max(from, begin), std::min(to, end));
  }
  size_t done = 0;
  for (const auto& [from, to] : parts) {
    if (pkey_mprotect(reinterpret_cast<void*>(from), to - from, PROT_READ | PROT_WRITE, key) == 0)
      done += to - from;
  }
  return begin >= end || done == end - begin;
}

// Other guards may still need some of the pages.
void Narrow(GuardSlot& slot, uintptr_t begin, uintptr_t end) {
  const uintptr_t old_begin = slot.pages_begin.exchange(begin), old_end = slot.pages_end.exchange(end);
  SetKey(old_begin, old_end, 0);
  for (const GuardSlot& other : guard_table.slots) {
    if (other.HasPage(old_begin, old_end))
      SetKey(std::max(old_begin, other.pages_begin.load()), std::min(old_end, other.pages_end.load()),
             guard_table.key);
  }
}

// A step takes some microseconds.
bool CanAffordSteps() {
  static const auto start = std::chrono::steady_clock::now();
  const auto elapsed =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  return guard_table.steps < 50'000 + 5 * static_cast<uint64_t>(elapsed.count());
}

// Before Linux 6.12, a signal that arrives on a stack with a key ends the process.
bool CanGuardStacks() {
  utsname system{};
  return uname(&system) == 0 && strverscmp(system.release, "6.12") >= 0;
}

}  // namespace

std::expected<std::unique_ptr<PageGuard>, const GuardObstacle*> PageGuard::Place(const GuardedBytes& bytes) {
  const int key = ProtectionKey();
  if (key < 0) return std::unexpected(&kNoProtectionKey);
  if (IsOnThisThreadsStack(reinterpret_cast<const void*>(bytes.begin)) && !CanGuardStacks())
    return std::unexpected(&kStackMemory);
  const std::lock_guard lock(TableMutex());
  guard_table.key = key;
  if (const GuardObstacle* obstacle = PrepareSignals()) return std::unexpected(obstacle);
  auto* slot = std::ranges::find_if(guard_table.slots,
                                    [](const GuardSlot& own) { return own.state == GuardSlot::kFree; });
  if (slot == guard_table.slots.end()) return std::unexpected(&kTooManyGuards);
  slot->bytes = bytes;
  slot->steps = CanAffordSteps() ? 0 : kMaxStepsOfAGuard;
  if (slot->steps) guard_table.has_news = true;
  slot->pages_begin = PageAt(bytes.begin);
  slot->pages_end = PageAfter(bytes.end());
  has_had_page_guards = true;
  if (!SetKey(slot->pages_begin, slot->pages_end, key)) {
    Narrow(*slot, 0, 0);
    return std::unexpected(&kForeignMemory);
  }
  slot->state = GuardSlot::kLive;
  ++guard_table.live;
  return std::make_unique<PageGuard>(slot - guard_table.slots.begin());
}

PageGuard::~PageGuard() {
  const std::lock_guard lock(TableMutex());
  GuardSlot& slot = guard_table.slots[slot_];
  slot.state = GuardSlot::kFree;
  --guard_table.live;
  Narrow(slot, 0, 0);
}

std::optional<StrayAccess> PageGuard::access() const {
  const GuardSlot& slot = guard_table.slots[slot_];
  return slot.state == GuardSlot::kHit ? std::optional(slot.access) : std::nullopt;
}

bool PageGuard::DropBusyPages() {
  GuardSlot& slot = guard_table.slots[slot_];
  if (slot.steps < kMaxStepsOfAGuard) return false;
  const std::lock_guard lock(TableMutex());
  const GuardedBytes& bytes = slot.bytes;
  const uintptr_t begin = PageAfter(bytes.begin), end = bytes.rows == 1 ? PageAt(bytes.end()) : 0;
  const bool shares_pages = slot.pages_begin < begin || slot.pages_end > std::max(begin, end);
  if (shares_pages) Narrow(slot, begin, std::max(begin, end));
  slot.steps = 0;
  return shares_pages;
}

bool TakeGuardNews() {
  return guard_table.has_news.load(std::memory_order_relaxed) && guard_table.has_news.exchange(false);
}

}  // namespace clsan
