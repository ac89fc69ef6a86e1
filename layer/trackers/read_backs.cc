// Under checks=all, reads that bring the host bytes which nothing has written.
#include <list>
#include <ranges>

#include "common/text.h"
#include "layer/checks/shared.h"
#include "layer/state/writable.h"
#include "layer/trackers/definedness.h"
#include "layer/trackers/trackers.h"
#include "support/os/process.h"

namespace clsan {
namespace {

// The notes on a read's bytes, on their way from the device.
struct ReadBack {
  std::shared_ptr<const Memory> memory;
  Box box;
  size_t element_size;
  Caller caller;
  std::shared_ptr<Capture> capture;
  std::vector<char> is_defined;  // From the box's first byte to its last.
  Owned<cl_event> arrived;
};

struct ReadBacks {
  ForkSafeMutex mutex;
  std::list<ReadBack> pending;
  std::atomic<size_t> bytes = 0;
};

ReadBacks& TheReadBacks() {
  static auto& all = *new ReadBacks;
  return all;
}

struct Hole {
  size_t begin, size;
};

// Holes shorter than an element are its padding.
std::vector<Hole> HolesIn(const ReadBack& read) {
  const Memory& memory = *read.memory;
  const size_t limit = memory.storage_offset + memory.used_size;
  std::vector<Hole> holes;
  read.box.AnyRow([&](size_t row) {
    const std::string_view notes(&read.is_defined[row - read.box.offset],
                                 std::min(read.box.extent[0], limit - std::min(row, limit)));
    for (size_t begin = notes.find('\0'); begin != std::string_view::npos;) {
      const size_t end = std::min(notes.find_first_not_of('\0', begin), notes.size());
      if (end - begin >= read.element_size)
        holes.push_back({row + begin - memory.storage_offset, end - begin});
      begin = notes.find('\0', end);
    }
    return false;
  });
  return holes;
}

// As the ends of rows that have a pitch do. Spare rows make the last one longer.
bool ComeAtOnePitch(const std::vector<Hole>& holes) {
  return holes.size() > 1 && std::ranges::all_of(std::views::iota(size_t{1}, holes.size()), [&](size_t i) {
           return holes[i].begin - holes[i - 1].begin == holes[1].begin - holes[0].begin &&
                  (holes[i].size == holes[0].size || (i > 1 && i + 1 == holes.size()));
         });
}

void Judge(const ReadBack& read) {
  const std::vector<Hole> holes = HolesIn(read);
  if (read.box == Box::Line(0, read.memory->storage->size) && !std::ranges::contains(read.is_defined, 0))
    Writable(*read.memory).CountAsDefined();
  if (holes.empty() || ComeAtOnePitch(holes)) return;
  const Hole& first = holes[0];
  const CaptureScope scope(read.capture);
  Emit(
      {.rule = &kUnwrittenRead,
       .message = fmt::format(
           "the host reads back bytes {} to {} of {}{}, which nothing has written", first.begin,
           first.begin + first.size - 1, *read.memory,
           holes.size() > 1 ? fmt::format(" and {}", Count(holes.size() - 1, "later range")) : ""),
       .api = read.caller.api,
       .stack = read.caller.stack,
       .details = History(*read.memory),
       .values = {{"offset", first.begin}, {"bytes", first.size}},
       .hint =
           "see whether the launch that should fill them covers them; or read only the part that is in use"});
}

}  // namespace

void FetchDefinedness(Call& call, const Usage& usage) {
  if (usage.touches().size() != 1 || call.has_findings() ||
      (usage.host().empty() && !call.signature.map_flags))
    return;
  const Touch& touch = usage.touches()[0];
  // One that nothing has written at all has a rule of its own.
  if (touch.writes || touch.box.empty() || !touch.memory->is_buffer() || !touch.memory->storage->written)
    return;
  const auto defined = DefinednessOf(*touch.memory, *call.queue->device);
  if (!defined) return;
  ReadBacks& all = TheReadBacks();
  const size_t size = touch.box.end() - touch.box.offset;
  if (all.bytes + size > static_cast<size_t>(Config().shadow_mb) << 20)
    return CountGap({"whether anything has written its bytes, since too many reads were pending",
                     "wait more often, or raise shadow_mb"},
                    "transfer");
  std::list<ReadBack> fresh;
  ReadBack& read = fresh.emplace_back(Share(*touch.memory), touch.box, defined->element_size, call.caller(),
                                      CaptureScope::Current(), std::vector<char>(size));
  const auto wait_list = call.List<cl_event>(*call.signature.wait_list);
  cl_event arrived = nullptr;
  if (Next().clEnqueueReadBuffer(call.queue->cl(), defined->buffer.get(), CL_FALSE, touch.box.offset, size,
                                 read.is_defined.data(), wait_list.size(),
                                 wait_list.empty() ? nullptr : wait_list.data(), &arrived) != CL_SUCCESS)
    return;
  read.arrived.reset(arrived);
  const std::lock_guard lock(all.mutex);
  all.bytes += size;
  all.pending.splice(all.pending.end(), fresh);
}

void JudgeReadBacks() {
  ReadBacks& all = TheReadBacks();
  if (all.bytes == 0) return;
  std::unique_lock lock(all.mutex);
  std::list<ReadBack> taken = std::exchange(all.pending, {});
  lock.unlock();
  taken.remove_if([&](const ReadBack& read) {
    const cl_int status = StatusOf(read.arrived.get());
    if (status > CL_COMPLETE) return false;
    if (status == CL_COMPLETE) Judge(read);
    all.bytes -= read.is_defined.size();
    return true;
  });
  lock.lock();
  all.pending.splice(all.pending.begin(), taken);
}

}  // namespace clsan
