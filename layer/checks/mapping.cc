// Maps, unmaps, and what happens to a memory object in between.
#include "layer/checks/shared.h"
#include "layer/intercept/records.h"
#include "layer/kernel/launch.h"
#include "layer/os/memory.h"
#include "layer/report/reporter.h"

namespace clsan {
namespace {

std::vector<Mapping> MappingsOf(const Memory& memory) {
  if (!memory.storage->has_mappings.load(std::memory_order_relaxed)) return {};
  const std::lock_guard lock(memory.storage->mutex);
  return memory.storage->mappings;
}

Finding::Detail MappedAt(const Mapping& mapping) {
  return {"mapped",
          fmt::format("bytes {} to {} with {}", mapping.box.offset, mapping.box.end() - 1,
                      MapFlagNames(mapping.flags)),
          mapping.command->origin.stack};
}

void CheckTouch(Call& call, const Touch& touch) {
  const Launch* launch = call.effects().launch.get();
  const bool is_map = call.signature.FindParam("map_flags");
  for (const Mapping& mapping : MappingsOf(*touch.memory)) {
    if (!(touch.writes || mapping.writable()) || !mapping.box.Overlaps(touch.box)) continue;
    const std::vector<Touch> certain = CertainTouches(launch, touch);
    const auto clash = std::ranges::find_if(certain, [&](const Touch& sure) {
      return (sure.writes || mapping.writable()) && mapping.box.Overlaps(sure.box);
    });
    if (clash == certain.end() || (is_map && !(touch.writes && mapping.writable()))) continue;
    Finding& finding =
        is_map ? call.Report(kMapOverlap,
                             "bytes {} to {} of {} overlap a region that is still mapped for writing",
                             touch.box.offset, touch.box.end() - 1, *touch.memory->storage)
               : call.Report(kUseWhileMapped, "{} {} {}{} while it is still mapped with {}",
                             Actor(call.signature.name, launch), clash->writes ? "writes" : "reads",
                             *touch.memory, Through(launch, touch), MapFlagNames(mapping.flags));
    finding.Add(MappedAt(mapping)).Hint("enqueue clEnqueueUnmapMemObject first");
    if (launch) finding.kernel = launch->kernel_name;
    return;
  }
}

void CheckNotMapped(Call& call) {
  // A user event could hold this command back until after a later unmap.
  if (call.context->unset_user_events > 0) return;
  for (const Touch& touch : TouchesOf(call.effects())) {
    if (touch.memory->storage->has_mappings.load(std::memory_order_relaxed)) CheckTouch(call, touch);
  }
}

void RecordMapping(Call& call, cl_map_flags flags, size_t row_pitch, size_t slice_pitch) {
  if (call.effects().touches.empty()) return;
  const Touch& touch = call.effects().touches[0];
  Memory& storage = *touch.memory->storage;
  if (touch.memory->image && touch.memory->image->type->shape == ImageShape::k1DArray)
    row_pitch = std::exchange(slice_pitch, 0);
  Mapping mapping{call.result<void*>(),
                  touch.memory,
                  touch.box,
                  Box::At({}, touch.box.extent, row_pitch, slice_pitch),
                  flags,
                  call.effects().command};
  // A map fills host memory that a later write may take as its source.
  if (!call.is_blocking())
    WatchHostMemory(call, {static_cast<const char*>(mapping.pointer), mapping.host_box, true, false});
  // Even a read-only mapping counts, since programs fill pinned memory through any mapping.
  storage.written = true;
  if (Config().checks == Checks::kAll && !mapping.writable()) {
    if (call.is_blocking()) {
      mapping.content = HashOf(mapping.pointer, mapping.host_box);
    } else {
      const std::lock_guard lock(call.context->mutex);
      call.context->awaited_mappings.push_back(Share(storage));
    }
  }
  const std::lock_guard lock(storage.mutex);
  storage.mappings.push_back(mapping);
  storage.has_mappings = true;
}

// A mapping's content is only there once its command is complete.
void HashCompletedMappings(Call& call, bool) {
  if (!call.context || Config().checks != Checks::kAll) return;
  std::unique_lock context_lock(call.context->mutex);
  auto awaited = std::exchange(call.context->awaited_mappings, {});
  context_lock.unlock();
  std::erase_if(awaited, [](const std::weak_ptr<Memory>& entry) {
    const auto storage = entry.lock();
    if (!storage) return true;
    const std::lock_guard lock(storage->mutex);
    bool all_done = true;
    for (Mapping& mapping : storage->mappings) {
      if (mapping.writable() || mapping.content) continue;
      if (mapping.command->position.complete()) mapping.content = HashOf(mapping.pointer, mapping.host_box);
      all_done &= mapping.content.has_value();
    }
    return all_done;
  });
  context_lock.lock();
  call.context->awaited_mappings.insert(call.context->awaited_mappings.end(), awaited.begin(), awaited.end());
}

void CheckContent(Call& call, const Memory& memory, const Mapping& mapping) {
  if (!mapping.content || *mapping.content == HashOf(mapping.pointer, mapping.host_box)) return;
  call.Report(kReadMappingWritten, "the memory that {} mapped from {} with CL_MAP_READ alone has changed",
              mapping.command->origin.api, memory)
      .Add(MappedAt(mapping))
      .Hint("add CL_MAP_WRITE; a device with its own memory never gets these changes");
}

void CheckUnmap(Call& call, cl_command_queue, cl_mem handle, void* pointer, cl_uint, const cl_event*,
                cl_event*) {
  auto& memory = call.Get<Memory>(handle);
  const std::vector<Mapping> mappings = MappingsOf(memory);
  const auto mapping = std::ranges::find_if(
      mappings, [&](const Mapping& own) { return own.memory == &memory && own.pointer == pointer; });
  if (mapping != mappings.end()) {
    // The host's writes reach the device with the unmap.
    if (mapping->writable()) call.effects().touches.push_back({&memory, mapping->box, false, true});
    if (std::ranges::none_of(mappings, &Mapping::writable)) CheckContent(call, memory, *mapping);
    return;
  }
  if (HasUnseenCommands()) return;
  const auto own = std::ranges::find(mappings, &memory, &Mapping::memory);
  if (own == mappings.end()) {
    call.Report(kUnmapPointer, "{} is not mapped, so mapped_ptr ({}) cannot be unmapped", memory, pointer)
        .Add(History(memory));
  } else {
    call.Report(kUnmapPointer, "mapped_ptr ({}) is not what the map of {} returned ({})", pointer, memory,
                own->pointer)
        .Add(MappedAt(*own))
        .Hint("pass the very pointer that the map returned");
  }
}

void RecordUnmap(Call& call, cl_command_queue, cl_mem handle, void* pointer, cl_uint, const cl_event*,
                 cl_event*) {
  const auto& memory = call.Get<Memory>(handle);
  const std::lock_guard lock(memory.storage->mutex);
  auto& mappings = memory.storage->mappings;
  const auto mapping = std::ranges::find_if(
      mappings, [&](const Mapping& own) { return own.memory == &memory && own.pointer == pointer; });
  if (mapping != mappings.end()) mappings.erase(mapping);
  memory.storage->has_mappings = !mappings.empty();
  // What was written through this mapping shows in any other.
  for (Mapping& other : mappings) {
    if (other.content) other.content = HashOf(other.pointer, other.host_box);
  }
}

}  // namespace

void AddMappingChecks() {
  for (Signature* signature : AllSignatures()) {
    if (signature->FindParam("command_queue") && signature->is_command &&
        !signature->FindParam("mapped_ptr")) {
      signature->checked.push_back(CheckNotMapped);
    }
  }
  // These come after the record of the command, which a mapping refers to.
  SignatureOf<&Api::clEnqueueMapBuffer>().after.push_back(
      [](Call& call) { RecordMapping(call, call.word(*call.signature.FindParam("map_flags")), 0, 0); });
  SignatureOf<&Api::clEnqueueMapImage>().after.push_back([](Call& call) {
    const auto pitch = [&](std::string_view name) {
      const auto* value = call.As<const size_t*>(*call.signature.FindParam(name));
      return value ? *value : 0;
    };
    RecordMapping(call, call.word(*call.signature.FindParam("map_flags")), pitch("image_row_pitch"),
                  pitch("image_slice_pitch"));
  });
  Before<&Api::clEnqueueUnmapMemObject>(CheckUnmap);
  AfterSuccess<&Api::clEnqueueUnmapMemObject>(RecordUnmap);
  OnCompletion(HashCompletedMappings);
}

}  // namespace clsan
