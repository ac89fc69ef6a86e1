// The program's own memory, while commands or buffers use it.

#include <deque>
#include <thread>

#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/os/memory.h"
#include "support/report/reporter.h"

namespace clsan {

// The non-blocking transfers of a context that are worth watching.
struct HostTransfers {
  struct Transfer {
    std::shared_ptr<const Command> command;
    HostUse use;
    std::thread::id thread;
    std::optional<Activation> frame;  // Set for memory on the stack of `thread`.
    std::optional<uint64_t> content;
    Doubt changed_by_others;

    Box absolute() const { return use.box.MovedBy(reinterpret_cast<uintptr_t>(use.start)); }
  };
  std::mutex mutex;  // No spin lock, since whole buffers are hashed under it.
  std::deque<Transfer> pending;
};

namespace {

using Transfer = HostTransfers::Transfer;
constexpr size_t kTransfersKept = 1024;

HostTransfers& TransfersOf(const Context& context) {
  const std::lock_guard lock(context.mutex);
  if (!context.host_transfers) Writable(context).host_transfers = std::make_shared<HostTransfers>();
  return *context.host_transfers;
}

// A live CL_MEM_USE_HOST_PTR object in that memory, other than `except`.
std::shared_ptr<const Memory> HostBackedAt(const Context& context, const Box& box, const Memory* except) {
  const std::lock_guard lock(context.mutex);
  const Memory* const* found = context.host_backed.Find(box.offset, box.end(), [&](const Memory* memory) {
    return memory != except && (!except || !memory->released());
  });
  return found ? Share(**found) : nullptr;
}

Box HostBoxOf(const Memory& memory) {
  return Box::Line(reinterpret_cast<uintptr_t>(memory.host_pointer), memory.size);
}

void Report(Call& call, const Rule& rule, const Transfer& transfer, std::string_view problem,
            std::string_view hint) {
  const Doubt has_waited = Doubt::AboutFunction(call.context->UnseenSince(transfer.command->enqueued_at));
  if ((&rule == &kHostSourceChanged ? transfer.changed_by_others | has_waited : has_waited).Excuses(rule))
    return;
  const Caller caller = transfer.command->caller;
  Emit({.rule = &rule,
        .message = fmt::format("the {} bytes of host memory at {} that this non-blocking call {} {}",
                               transfer.use.box.end() - transfer.use.box.offset, fmt::ptr(transfer.use.start),
                               transfer.use.written ? "writes" : "reads", problem),
        .api = caller.api,
        .stack = caller.stack,
        .details = {{"noticed", fmt::format("in {}", call.signature.name), call.caller().stack}},
        .hint = std::string(hint)});
}

// Unwinding is slow, so it is only done once, when the transfer ends.
bool FrameIsGone(const Call& call, const Transfer& transfer, bool ending) {
  if (!transfer.frame || transfer.thread != std::this_thread::get_id() ||
      !IsOnThisThreadsStack(call.caller_stack))
    return false;
  if (transfer.use.start + transfer.use.box.offset < call.caller_stack) return true;
  const auto now = ending ? ActivationHolding(transfer.use.start + transfer.use.box.offset) : std::nullopt;
  return now && now != transfer.frame;
}

void CheckPending(Call& call) {
  if (!call.context || call.context->pending_host_transfers.load(std::memory_order_relaxed) == 0) return;
  std::vector<Transfer> dangling;
  std::vector<Transfer> changed;
  auto& [mutex, transfers] = TransfersOf(*call.context);
  std::unique_lock lock(mutex);
  std::erase_if(transfers, [&](const Transfer& transfer) {
    const bool complete = transfer.command->position.complete();
    if (FrameIsGone(call, transfer, complete)) {
      dangling.push_back(transfer);
      return true;
    }
    // Under the lock, since another thread that learns of the completion may then change the memory.
    const Box& box = transfer.use.box;
    if (complete && transfer.content &&
        (!IsMapped(transfer.use.start + box.offset, box.end() - box.offset) ||
         HashOf(transfer.use.start, box) != transfer.content)) {
      changed.push_back(transfer);
    }
    return complete;
  });
  Writable(*call.context).pending_host_transfers = static_cast<int>(transfers.size());
  lock.unlock();
  for (const Transfer& transfer : dangling) {
    Report(call, kHostFrameGone, transfer,
           "are on the stack of a function that returned before anything waited for the transfer",
           "make the transfer blocking, or wait for it before the function returns");
  }
  for (const Transfer& transfer : changed) {
    Report(call, kHostSourceChanged, transfer, "changed before the program knew it to be complete",
           "wait for the write before reusing or freeing its source, or make it blocking");
  }
}

void RecordHostBacked(Call& call) {
  const Memory* memory = call.Find<Memory>(call.result<cl_mem>());
  if (!memory || !memory->host_pointer) return;
  const Box box = HostBoxOf(*memory);
  const std::lock_guard lock(call.context->mutex);
  auto& backed = Writable(*call.context).host_backed;
  if (backed.Find(box.offset, box.end(), [](const Memory*) { return true; }))
    Writable(*call.context).shares_host_memory = true;
  Writable(*memory).host_place = backed.Insert(box.offset, box.end(), memory);
}

}  // namespace

// Making such buffers is harmless, and so is only reading them.
void CheckSharedHostMemory(Call& call, const Usage& usage) {
  if (!call.context->shares_host_memory.load(std::memory_order_relaxed)) return;
  for (const Touch& touch : usage.touches()) {
    const Memory& storage = *touch.memory->storage;
    const auto other = touch.writes && storage.host_pointer
                           ? HostBackedAt(*call.context, HostBoxOf(storage), &storage)
                           : nullptr;
    if (!other) continue;
    call.Report(kHostPointerOverlap,
                "{} may write {}, whose host memory ({} bytes at {}) overlaps that of {} ({} bytes at {})",
                Actor(call.signature.name, usage.launch().get()), storage, storage.size, storage.host_pointer,
                *other, other->size, other->host_pointer)
        .Add(History(storage))
        .Add(History(*other))
        .Hint("make one buffer of the memory, and sub-buffers of its parts");
  }
}

bool MayBeWrittenByCommand(const Context& context, const HostUse& use) {
  const Box box = use.box.MovedBy(reinterpret_cast<uintptr_t>(use.start));
  auto& [mutex, transfers] = TransfersOf(context);
  const std::lock_guard lock(mutex);
  return std::ranges::any_of(
      transfers, [&](const Transfer& other) { return other.use.written && other.absolute().Overlaps(box); });
}

void WatchHostMemory(Call& call, const HostUse& use, const SharedCommand& command) {
  Context& context = Writable(*call.context);
  const bool compares = Config().checks == Checks::kAll;
  const bool pending = !call.is_blocking();
  Transfer transfer{command, use, std::this_thread::get_id()};
  if (pending && use.is_copy && IsOnThisThreadsStack(use.start))
    transfer.frame = ActivationHolding(use.start + use.box.offset);
  if (!transfer.frame && !compares) return;
  if (compares && use.is_copy && !context.AllocationAt(use.start)) {
    WatchPendingUse(call, transfer.absolute(),
                    fmt::format("the {} of {}", use.written ? "destination" : "source", call.signature.name),
                    command, use.written);
  }
  transfer.content = use.content;
  // A write that is held back may well get its data later.
  transfer.changed_by_others = transfer.command->Delay();
  const Doubt shared("a command or a CL_MEM_USE_HOST_PTR buffer may write the same memory",
                     "wait for the write first");
  if (transfer.content && HostBackedAt(context, transfer.absolute(), nullptr))
    transfer.changed_by_others = shared;
  auto& [mutex, transfers] = TransfersOf(context);
  const std::lock_guard lock(mutex);
  // A command that writes the same memory may be ordered before or after this one.
  for (Transfer& other : transfers) {
    if (!compares || !other.absolute().Overlaps(transfer.absolute())) continue;
    if (other.use.written) transfer.changed_by_others = shared;
    if (use.written) other.changed_by_others = shared;
  }
  if (!pending) return;
  if (transfers.size() == kTransfersKept) {
    transfers.pop_front();
    CountGap({fmt::format("its host memory, since {} later transfers began before any wait", kTransfersKept),
              "wait more often"},
             "transfer");
  }
  transfers.push_back(std::move(transfer));
  context.pending_host_transfers = static_cast<int>(transfers.size());
}

void AddHostMemoryTracking() {
  OnEvery<Phase::kCompletion>(AnyFunction, CheckPending);
  OnEvery<Phase::kReview>(
      [](const Signature& signature) {
        return signature.creates == Kind::kMemory && signature.FindParam("host_ptr");
      },
      RecordHostBacked);
}

}  // namespace clsan
