#include "layer/state/launch.h"

namespace clsan {

std::string Launch::ArgumentName(size_t index) const {
  return parameters && !(*parameters)[index].name.empty() ? fmt::format("`{}`", (*parameters)[index].name)
                                                          : fmt::format("argument {}", index);
}

const Memory* Launch::MemoryAt(size_t index) const {
  const Object* object = arguments[index].object.get();
  return object && object->kind == Kind::kMemory ? static_cast<const Memory*>(object) : nullptr;
}

uint32_t Launch::AlignmentNeeded(size_t index) const {
  if (!verdict || !verdict->knows_uses) return parameters ? (*parameters)[index].alignment : 1;
  uint32_t alignment = 1;
  for (const auto& [site, parameter] : verdict->reaches) {
    if (parameter == index) alignment = std::max(alignment, analysis->sites[site].alignment);
  }
  return alignment;
}

size_t Launch::HostMisalignment(size_t index) const {
  const Memory* memory = MemoryAt(index);
  if (!memory || !memory->storage->host_pointer || !memory->is_buffer()) return 0;
  return (reinterpret_cast<uintptr_t>(memory->storage->host_pointer) + memory->storage_offset) %
         AlignmentNeeded(index);
}

Launch::Placement Launch::PlacementOf(size_t index) const {
  const auto shared = allocations.find(index);
  if (shared == allocations.end()) return {MemoryAt(index)};
  const Memory& memory = *shared->second;
  return {&memory, reinterpret_cast<uintptr_t>(arguments[index].pointer()) -
                       reinterpret_cast<uintptr_t>(memory.handle)};
}

std::vector<Touch> CertainTouches(const Launch* launch, const Touch& touch) {
  if (!touch.parameter) return {touch};
  std::vector<Touch> touches;
  if (!launch || !launch->verdict) return touches;
  const Launch::Placement placement = launch->PlacementOf(*touch.parameter);
  const Memory& memory = *placement.memory;
  for (const CertainAccess& access : launch->CertainAccesses()) {
    if (access.parameter != *touch.parameter) continue;
    const Box box = memory.image ? memory.image->BoxOf(access.at, {1, 1, 1})
                                 : Box::Line(placement.offset + access.at[0], access.bytes);
    touches.push_back(memory.Use(box, access.reads, access.writes));
    touches.back().atomic = access.atomic;
  }
  return touches;
}

bool ReadsBeforeAnyWrite(const Launch& launch, const Touch& touch) {
  if (!launch.verdict) return false;
  return std::ranges::any_of(launch.CertainAccesses(), [&](const CertainAccess& access) {
    const auto shares_storage = [&](uint32_t parameter) {
      const Memory* other = launch.MemoryAt(parameter);
      return other && other->storage == touch.memory->storage;
    };
    return access.parameter == touch.parameter && access.reads && access.written_before &&
           std::ranges::none_of(*access.written_before, shares_storage);
  });
}

}  // namespace clsan
