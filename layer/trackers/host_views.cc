// Under checks=all, the memory through which the host sees an object, while that is not mapped: the array
// behind a CL_MEM_USE_HOST_PTR buffer, coarse-grained SVM, and a mapping after its unmap. Guards catch
// accesses where they happen. A hash shows changes where there is no guard, and to an array, which the
// program may change if it then writes the buffer.
#include "layer/checks/shared.h"
#include "layer/state/writable.h"
#include "layer/trackers/host_guards.h"
#include "layer/trackers/trackers.h"
#include "support/os/memory.h"

namespace clsan {

struct HostView {
  std::mutex mutex;
  Box hashed;                       // From address 0. Empty unless the driver is sure to keep that memory.
  std::optional<uint64_t> content;  // Nothing while a command or a mapping may change it.
  Caller since;
  std::chrono::steady_clock::time_point next_comparison;
  std::shared_ptr<HostGuard> guard;
};

namespace {

// Those that are to be hashed once their commands are complete.
struct Awaited {
  std::mutex mutex;
  std::map<const Memory*, std::weak_ptr<const Memory>> storages;
};

Awaited& TheAwaited() {
  static auto& awaited = *new Awaited;
  return awaited;
}

std::shared_ptr<HostView> ViewOf(const Memory& storage, bool makes = false) {
  const std::lock_guard lock(storage.mutex);
  if (makes && !storage.host_view) Writable(storage).host_view = std::make_shared<HostView>();
  return storage.host_view;
}

Box At(const void* start, size_t size) { return Box::Line(reinterpret_cast<uintptr_t>(start), size); }
const void* StartOf(const Box& box) { return reinterpret_cast<const void*>(box.offset); }

Doubt DoubtAbout(const Memory& storage) {
  const Context& context = *storage.context;
  if (storage.host_pointer && (context.shares_host_memory || context.AllocationAt(storage.host_pointer)))
    return {"other objects may share its host memory",
            "make one buffer of the memory, and sub-buffers of its parts"};
  return Doubt::AboutFunction(context.UnseenSince(storage.born_at));
}

void Await(const Memory& storage) {
  const std::lock_guard lock(TheAwaited().mutex);
  TheAwaited().storages[&storage] = Share(storage);
}

// Returns false if it is too early.
bool TakeHash(const Memory& storage) {
  const auto view = ViewOf(storage);
  if (!view) return true;
  const std::lock_guard view_lock(view->mutex);
  std::unique_lock lock(storage.mutex);
  if (storage.has_mappings || std::ranges::any_of(storage.accesses, [](const PendingAccess& access) {
        return !access.command->position.complete();
      }))
    return false;
  lock.unlock();
  if (!view->hashed.empty() && !FaultInHostRange(StartOf(view->hashed), view->hashed.extent[0]))
    view->content = HashOf(nullptr, view->hashed);
  return true;
}

void HashAwaited(Call&) {
  std::unique_lock lock(TheAwaited().mutex);
  auto storages = std::exchange(TheAwaited().storages, {});
  lock.unlock();
  std::erase_if(storages, [](const auto& entry) {
    const auto storage = entry.second.lock();
    return !storage || storage->dead() || TakeHash(*storage);
  });
  lock.lock();
  TheAwaited().storages.merge(storages);
}

// Hashing takes at most a fifth of the time. A change that it skips shows at a later command.
bool HasChanged(HostView& view) {
  const auto start = std::chrono::steady_clock::now();
  if (!view.content || start < view.next_comparison || !IsMapped(StartOf(view.hashed), view.hashed.extent[0]))
    return false;
  const uint64_t content = HashOf(nullptr, view.hashed);
  const auto taken = std::chrono::steady_clock::now() - start;
  if (taken > std::chrono::milliseconds(1)) view.next_comparison = start + 5 * taken;
  return std::exchange(view.content, content) != content;
}

void ReportChange(Call& call, const Usage& usage, const Touch& touch, Caller since) {
  const Memory& storage = *touch.memory->storage;
  const Launch* launch = usage.launch().get();
  const Rule& rule = storage.host_pointer ? kHostArrayUnmapped : kHostAfterUnmap;
  if (DoubtAbout(storage).Excuses(rule)) return;
  call.Report(rule, "{} reads {}{}, but the host has changed {}", Actor(call.signature.name, launch),
              *touch.memory, Through(launch, touch),
              storage.host_pointer ? "its CL_MEM_USE_HOST_PTR memory without a map"
                                   : "the memory of a mapping after its unmap")
      .Add({"unchanged", fmt::format("as of {}", since.api), since.stack})
      .Add(History(storage))
      .Hint(
          "a device with its own memory never gets such a change; map the buffer for writing, or use "
          "clEnqueueWriteBuffer")
      .kernel = launch ? launch->kernel_name : "";
}

// Returns whether it is.
bool CheckArrayIsThere(Call& call, const Usage& usage, const Memory& storage) {
  const auto fault = FaultInHostRange(storage.host_pointer, storage.size);
  if (!fault) return true;
  call.Report(kHostFreedInUse, "{} uses {}, whose CL_MEM_USE_HOST_PTR memory has been freed: {}",
              Actor(call.signature.name, usage.launch().get()), storage, *fault)
      .Add(History(storage))
      .Hint(
          "the buffer keeps no copy; keep the array for as long as the buffer is used, or use "
          "CL_MEM_COPY_HOST_PTR");
  if (!IsMapped(storage.host_pointer, storage.size) && call.queue->device->info().is_cpu())
    call.Refuse(CL_INVALID_MEM_OBJECT);
  return false;
}

// Whether the command moves bytes between a buffer and its own array, which brings the two together.
bool UsesOwnArray(const Usage& usage, const Memory& storage) {
  return storage.host_pointer && std::ranges::any_of(usage.host(), [&](const HostUse& use) {
           return use.box.MovedBy(reinterpret_cast<uintptr_t>(use.start))
               .Overlaps(At(storage.host_pointer, storage.size));
         });
}

// A write to an array is left to its hash.
void Guard(const Memory& storage, const Box& box, const Rule& rule, Caller since, std::string what,
           const char* hint) {
  const auto accuse = [&rule, since, hint, what = std::move(what), weak = std::weak_ptr(Share(storage))](
                          size_t offset, bool writes) -> std::optional<Finding> {
    const auto own = weak.lock();
    if (!own || (writes && own->host_pointer) || DoubtAbout(*own).Excuses(rule)) return std::nullopt;
    if (const auto view = writes ? ViewOf(*own) : nullptr) {
      const std::lock_guard lock(view->mutex);
      view->content.reset();
    }
    return Finding{
        .rule = &rule,
        .message = fmt::format("the host {} byte {} of {}", writes ? "writes" : "reads", offset, what),
        .api = since.api,
        .stack = since.stack,
        .stack_label = "since",
        .details = History(*own),
        .hint = hint};
  };
  auto guard = GuardHostMemory(box, accuse);
  const auto view = ViewOf(storage, true);
  const std::lock_guard lock(view->mutex);
  view->guard.swap(guard);
}

void GuardAllocation(Call& call, const Memory& storage) {
  const Box box = At(storage.handle, storage.size);
  std::unique_lock lock(call.context->mutex);
  // A buffer that is made from it has maps of its own.
  if (call.context->host_backed.Find(box.offset, box.end(), [](const Memory*) { return true; })) return;
  lock.unlock();
  Guard(storage, box, kHostSvmUnmapped, call.caller(),
        fmt::format("{}, which is coarse-grained and not mapped", storage),
        "put clEnqueueSVMMap and clEnqueueSVMUnmap around the host's accesses");
}

// Only once a command is sure to write the buffer is its array out of date.
void GuardArray(Call& call, const Usage& usage, const Touch& touch, HostView& view) {
  const Memory& storage = *touch.memory->storage;
  const Launch* launch = usage.launch().get();
  std::unique_lock lock(view.mutex);
  const bool is_guarded = view.guard != nullptr;
  lock.unlock();
  if (is_guarded || storage.has_mappings ||
      !std::ranges::any_of(CertainTouches(launch, touch), &Touch::writes))
    return;
  Guard(storage, touch.box.MovedBy(reinterpret_cast<uintptr_t>(storage.host_pointer)), kHostArrayUnmapped,
        call.caller(),
        fmt::format("what {} writes in {}, through its CL_MEM_USE_HOST_PTR memory and without a map",
                    Actor(call.signature.name, launch), storage),
        "a device with its own memory updates the array only at a map; map the buffer for reading, or use "
        "clEnqueueReadBuffer");
}

void BeginView(Call& call) {
  const Memory* buffer = call.Find<Memory>(call.result<cl_mem>());
  if (!buffer || !buffer->host_pointer) return;
  WatchArray(*buffer);
  const auto view = ViewOf(*buffer, true);
  if (!buffer->is_buffer()) return;
  view->hashed = At(buffer->host_pointer, buffer->size);
  view->since = call.caller();
  if (call.context->AllocationAt(buffer->host_pointer))
    return LiftHostGuards(std::exchange(view->hashed, {}));
  if (!MayBeWrittenByCommand(*call.context,
                             {static_cast<const char*>(buffer->host_pointer), Box::Line(0, buffer->size)}))
    TakeHash(*buffer);
}

}  // namespace

void CheckHostViews(Call& call, const Usage& usage) {
  for (const Touch& touch : usage.touches()) {
    const Memory& storage = *touch.memory->storage;
    const auto view = ViewOf(storage);
    if (!view || (storage.host_pointer && !call.context->AllocationAt(storage.host_pointer) &&
                  !CheckArrayIsThere(call, usage, storage)))
      continue;
    const bool syncs =
        call.signature.map_flags || call.signature.ends_mapping || UsesOwnArray(usage, storage);
    std::unique_lock lock(view->mutex);
    const bool has_changed = touch.reads && !syncs && HasChanged(*view);
    const Caller since = view->since;
    const auto lifted = syncs ? std::move(view->guard) : nullptr;
    if (touch.writes || syncs) view->content.reset();
    lock.unlock();
    if (has_changed) ReportChange(call, usage, touch, since);
  }
}

void RecordHostViews(Call& call, const Usage& usage, const SharedCommand& command) {
  for (const Touch& touch : usage.touches()) {
    const Memory& storage = *touch.memory->storage;
    const auto view = ViewOf(storage);
    if (!view) continue;
    const bool syncs =
        call.signature.map_flags || call.signature.ends_mapping || UsesOwnArray(usage, storage);
    // Another device may bring the host's copy up to date at any time.
    if (syncs || (touch.writes && call.queue->device->info().is_cpu())) {
      Await(storage);
    } else if (touch.writes) {
      const std::lock_guard lock(TheAwaited().mutex);
      TheAwaited().storages.erase(&storage);
    }
    if (syncs || touch.writes) {
      const std::lock_guard lock(view->mutex);
      view->since = command->caller;
    }
    if (!storage.host_pointer) continue;
    if (!call.signature.ends_mapping)
      WatchPendingUse(call, At(storage.host_pointer, storage.size),
                      fmt::format("the CL_MEM_USE_HOST_PTR memory of {}, which {} uses", storage,
                                  Actor(call.signature.name, usage.launch().get())),
                      command, false);
    if (touch.writes && !syncs && touch.memory->is_buffer()) GuardArray(call, usage, touch, *view);
  }
}

void GuardAfterUnmap(Call& call, const Memory& memory, const Mapping& mapping) {
  const Memory& storage = *memory.storage;
  if (storage.has_mappings || storage.host_pointer) return;
  if (storage.is_shared) return GuardAllocation(call, storage);
  const Box box = mapping.host_box.MovedBy(reinterpret_cast<uintptr_t>(mapping.pointer));
  Guard(storage, box, kHostAfterUnmap, call.caller(), fmt::format("a mapping of {} after its unmap", memory),
        "the pointer is only valid until the unmap; map the object again");
  if (!memory.is_buffer() || !(storage.flags & CL_MEM_ALLOC_HOST_PTR) || !call.queue->device->info().is_cpu())
    return;
  const auto view = ViewOf(storage, true);
  std::unique_lock lock(view->mutex);
  view->hashed = box;
  view->since = call.caller();
  lock.unlock();
  Await(storage);
}

void AddHostViewTracking() {
  if (Config().checks != Checks::kAll) return;
  OnEvery<Phase::kCompletion>(AnyFunction, HashAwaited);
  OnEvery<Phase::kReview>(
      [](const Signature& signature) {
        return signature.creates == Kind::kMemory && signature.FindParam("host_ptr");
      },
      BeginView);
  On<Phase::kReview, &Api::clSVMAlloc>([](Call& call) {
    const auto allocation =
        call.result_word ? call.context->AllocationAt(call.result<void*>()) : std::nullopt;
    if (allocation && allocation->storage->needs_map()) GuardAllocation(call, *allocation->storage);
  });
  On<Phase::kTrack, &Api::clSVMFree>([](Call& call, auto, void* pointer) {
    if (const auto allocation = call.context->AllocationAt(pointer))
      LiftHostGuards(At(pointer, allocation->size));
  });
  On<Phase::kCommit, &Api::clEnqueueNativeKernel>(
      [](Call& call, auto, auto, auto, auto, cl_uint count, const cl_mem* buffers, auto...) {
        for (cl_mem handle : std::span(buffers, count)) {
          Memory& storage = Writable(*call.Get<Memory>(handle).storage);
          std::shared_ptr<HostView> dropped;
          const std::lock_guard lock(storage.mutex);
          dropped.swap(storage.host_view);
        }
      });
}

}  // namespace clsan
