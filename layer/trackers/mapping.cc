// Maps, unmaps, and what happens to a memory object in between.
#include "layer/checks/shared.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "layer/trackers/host_guards.h"
#include "layer/trackers/trackers.h"
#include "support/os/memory.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

template <class Question>
auto AskMappings(const Memory& memory, const Question& ask) {
  const std::lock_guard lock(memory.storage->mutex);
  auto& mappings = Writable(*memory.storage).mappings;
  if (!mappings) mappings = std::make_unique<Mappings>();
  return ask(Writable(*mappings));
}

Finding::Detail MappedAt(const Mapping& mapping) {
  return {"mapped",
          fmt::format("bytes {} to {} with {}", mapping.box.offset, mapping.box.end() - 1,
                      MapFlagNames(mapping.flags)),
          mapping.command->caller.stack};
}

// Maps may overlap unless both are for writing.
Mappings::Shared ClashOf(const Memory& memory, const Touch& touch, bool is_map) {
  if (is_map && !touch.writes) return nullptr;
  return AskMappings(memory, [&](const Mappings& mappings) {
    const auto writable = mappings.Overlapping(touch.box, true);
    return writable || is_map || !touch.writes ? writable : mappings.Overlapping(touch.box, false);
  });
}

// A command that is held back may run after a later unmap, and a map that is held back after this command.
Doubt DelayOf(const Call& call, const Mapping& mapping) {
  const bool is_gated =
      std::ranges::any_of(GatesAhead(call), [](const auto& gate) { return !gate->status_set; });
  if (is_gated) return Doubt::AboutUserEvent();
  std::unique_lock lock(call.queue->mutex);
  const Command unseen = call.queue->last_unseen;
  lock.unlock();
  if (unseen.unseen_function && !unseen.position.complete()) return unseen.Delay();
  return mapping.command->position.complete() ? Doubt() : mapping.command->Delay();
}

void CheckTouch(Call& call, const Launch* launch, const Touch& touch) {
  const bool is_map = call.signature.map_flags;
  if (!ClashOf(*touch.memory, touch, is_map)) return;
  for (const Touch& sure : CertainTouches(launch, touch)) {
    const auto mapping = ClashOf(*touch.memory, sure, is_map);
    if (!mapping) continue;
    if (DelayOf(call, *mapping)
            .Excuses(is_map ? kMapOverlap : kUseWhileMapped, launch ? launch->kernel_name : ""))
      return;
    Finding& finding =
        is_map ? call.Report(kMapOverlap,
                             "bytes {} to {} of {} overlap a region that is still mapped for writing",
                             touch.box.offset, touch.box.end() - 1, *touch.memory->storage)
               : call.Report(kUseWhileMapped, "{} {} {}{} while it is still mapped with {}",
                             Actor(call.signature.name, launch), sure.writes ? "writes" : "reads",
                             *touch.memory, Through(launch, touch), MapFlagNames(mapping->flags));
    finding.Add(MappedAt(*mapping))
        .Hint("enqueue {} first", touch.memory->is_shared ? "clEnqueueSVMUnmap" : "clEnqueueUnmapMemObject");
    if (launch) finding.kernel = launch->kernel_name;
    return;
  }
}

size_t ReturnedPitch(const Call& call, std::string_view name) {
  const Param* param = call.signature.FindParam(name);
  return param && call.word(*param) ? *call.As<const size_t*>(*param) : 0;
}

void TakeHash(const Mapping& mapping) {
  const std::lock_guard lock(mapping.content_mutex);
  if (!mapping.is_ending) Writable(mapping).content = HashOf(mapping.pointer, mapping.host_box);
}

// A mapping's content is only there once its command is complete.
void HashCompletedMappings(Call& call) {
  if (!call.context || Config().checks != Checks::kAll) return;
  std::unique_lock lock(call.context->mutex);
  auto awaited = std::exchange(Writable(*call.context).awaited_mappings, {});
  lock.unlock();
  std::erase_if(awaited, [](const std::weak_ptr<const Mapping>& entry) {
    const auto mapping = entry.lock();
    if (mapping && !mapping->command->position.complete()) return false;
    if (mapping) TakeHash(*mapping);
    return true;
  });
  lock.lock();
  Writable(*call.context).awaited_mappings.append_range(awaited);
}

void CheckContent(Call& call, const Memory& memory, Mapping& mapping) {
  std::unique_lock lock(mapping.content_mutex);
  mapping.is_ending = true;
  const bool has_changed = mapping.content && *mapping.content != HashOf(mapping.pointer, mapping.host_box);
  lock.unlock();
  if (!has_changed && !mapping.writable()) return;
  // What was written through this mapping shows in any other.
  for (const auto& other :
       AskMappings(memory, [&](const Mappings& all) { return all.ReadOnlyOverlapping(mapping.box); })) {
    if (other->command->position.complete()) TakeHash(*other);
  }
  if (!has_changed) return;
  const bool has_writer =
      AskMappings(memory, [&](const Mappings& all) { return all.Overlapping(mapping.box, true); }) != nullptr;
  const Doubt doubt =
      has_writer ? Doubt("the same bytes are also mapped for writing", "unmap those first") : Doubt();
  if (doubt.Excuses(kReadMappingWritten)) return;
  call.Report(kReadMappingWritten, "the memory that {} mapped from {} with CL_MAP_READ alone has changed",
              mapping.command->caller.api, memory)
      .Add(MappedAt(mapping))
      .Hint("add CL_MAP_WRITE; a device with its own memory never gets these changes");
}

void ReportUnknownMapping(Call& call, const Memory& memory, void* pointer) {
  const Moment since = memory.created.api ? memory.born_at : 0;
  if (Doubt::AboutFunction(call.context->UnseenSince(since)).Excuses(kUnmapPointer)) return;
  if (const auto own = AskMappings(memory, [&](const Mappings& all) { return all.AnyOf(memory); })) {
    call.Report(kUnmapPointer, "the pointer ({}) is not what the map of {} returned ({})", pointer, memory,
                own->pointer)
        .Add(MappedAt(*own))
        .Hint("pass the very pointer that the map returned");
  } else {
    call.Report(kUnmapPointer, "{} is not mapped, so the pointer ({}) cannot be unmapped", memory, pointer)
        .Add(History(memory));
  }
}

std::optional<Touch> CheckUnmap(Call& call, const Memory& memory, void* pointer) {
  const auto mapping = AskMappings(memory, [&](const Mappings& all) { return all.At(memory, pointer); });
  if (!mapping) {
    ReportUnknownMapping(call, memory, pointer);
    return {};
  }
  if (Config().checks == Checks::kAll) CheckContent(call, memory, Writable(*mapping));
  // The host's writes reach the device with the unmap.
  if (!mapping->writable()) return std::nullopt;
  return Touch{.memory = &memory, .box = mapping->box, .writes = true};
}

// Null unless the pointer leads into coarse-grained SVM.
std::shared_ptr<const Memory> CoarseAllocationAt(const Call& call, const void* pointer) {
  const auto allocation = call.context->AllocationAt(pointer);
  const bool is_inside = allocation && !allocation->freed.api && allocation->RoomAt(pointer) > 0;
  return is_inside && allocation->storage->needs_map() ? allocation->storage : nullptr;
}

Usage CheckSharedUnmap(Call& call, cl_command_queue, void* pointer, cl_uint, const cl_event*, cl_event*) {
  CheckSharedRange(call, "svm_ptr", pointer, 1, false);
  const auto storage = CoarseAllocationAt(call, pointer);
  const auto touch = storage ? CheckUnmap(call, *storage, pointer) : std::nullopt;
  return touch ? Usage::Of(SharedTouch{storage, *touch}) : Usage();
}

void RecordUnmap(Call& call, const Memory& memory, void* pointer) {
  const auto ended = AskMappings(memory, [&](Mappings& mappings) {
    auto mapping = mappings.At(memory, pointer);
    mappings.Remove(memory, pointer);
    Writable(*memory.storage).has_mappings = !mappings.empty();
    return mapping;
  });
  if (ended && Config().checks == Checks::kAll) GuardAfterUnmap(call, memory, *ended);
}

}  // namespace

void CheckNotMapped(Call& call, const Usage& usage) {
  for (const Touch& touch : usage.touches()) {
    if (touch.memory->storage->has_mappings.load(std::memory_order_relaxed) && !call.signature.ends_mapping)
      CheckTouch(call, usage.launch().get(), touch);
  }
}

void RecordMapping(Call& call, const Usage& usage, const SharedCommand& command) {
  if (usage.touches().empty()) return;
  const Touch& touch = usage.touches()[0];
  const cl_map_flags flags = call.word(*call.signature.map_flags);
  size_t row_pitch = ReturnedPitch(call, "image_row_pitch");
  size_t slice_pitch = ReturnedPitch(call, "image_slice_pitch");
  Memory& storage = Writable(*touch.memory->storage);
  if (touch.memory->image && touch.memory->image->type->shape == ImageShape::k1DArray)
    row_pitch = std::exchange(slice_pitch, 0);
  const void* pointer =
      storage.is_shared ? static_cast<char*>(storage.handle) + touch.box.offset : call.result<void*>();
  const auto mapping =
      std::make_shared<Mapping>(pointer, touch.memory, touch.box,
                                Box::At({}, touch.box.extent, row_pitch, slice_pitch), flags, command);
  if (Config().checks == Checks::kAll) {
    const Box box = mapping->host_box.MovedBy(reinterpret_cast<uintptr_t>(pointer));
    LiftHostGuards(box);
    // The program may use the same bytes by another right.
    if (!storage.has_mappings && !storage.host_pointer)
      WatchPendingUse(call, box, fmt::format("the memory that {} maps", call.signature.name), command, true);
  }
  // A map fills host memory that a later write may take as its source.
  if (!call.is_blocking())
    WatchHostMemory(call, {static_cast<const char*>(mapping->pointer), mapping->host_box, true, false},
                    command);
  // Even a read-only mapping counts, since programs fill pinned memory through any mapping.
  storage.written = true;
  if (Config().checks == Checks::kAll && !mapping->writable()) {
    if (call.is_blocking()) {
      TakeHash(*mapping);
    } else {
      const std::lock_guard lock(call.context->mutex);
      Writable(*call.context).awaited_mappings.push_back(mapping);
    }
  }
  AskMappings(storage, [&](Mappings& mappings) {
    mappings.Add(mapping);
    storage.has_mappings = true;
  });
}

void AddMappingTracking() {
  On<Phase::kCheck, &Api::clEnqueueUnmapMemObject>(
      [](Call& call, auto, cl_mem memory, void* pointer, auto...) {
        return Usage::Of(CheckUnmap(call, call.Get<Memory>(memory), pointer));
      });
  On<Phase::kReview, &Api::clEnqueueUnmapMemObject>(
      [](Call& call, auto, cl_mem memory, void* pointer, auto...) {
        RecordUnmap(call, call.Get<Memory>(memory), pointer);
      });
  On<Phase::kCheck, &Api::clEnqueueSVMUnmap>(CheckSharedUnmap);
  On<Phase::kReview, &Api::clEnqueueSVMUnmap>([](Call& call, auto, void* pointer, auto...) {
    if (const auto storage = CoarseAllocationAt(call, pointer)) RecordUnmap(call, *storage, pointer);
  });
  OnEvery<Phase::kCompletion>(AnyFunction, HashCompletedMappings);
}

}  // namespace clsan
