#include "layer/checks/shared.h"

#include <bit>

#include "layer/state/launch.h"

namespace clsan {
namespace {

bool HasUnknownFlags(cl_mem_flags flags) {
  constexpr cl_mem_flags kCore =
      CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR |
      CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS |
      CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS | CL_MEM_KERNEL_READ_AND_WRITE;
  return flags & ~kCore;
}

}  // namespace

void CheckProperties(Call& call, const uint64_t* properties, PropertyJudge valid) {
  absl::InlinedVector<uint64_t, 8> seen;
  for (; properties && *properties; properties += 2) {
    const std::string name = ConstantName(static_cast<int64_t>(properties[0]));
    const std::optional<bool> verdict = valid(properties[0], properties[1]);
    if (!verdict) {
      call.MeetUnknown("property");
      // An extension's property may have a value of any length, so the rest cannot be read.
      call.Suspect(kInvalidProperty, "properties holds {}, which is no property of this call", name)
          .Hint("the list is pairs of a name and a value, and ends with 0");
      return;
    }
    if (std::ranges::contains(seen, properties[0])) {
      call.Report(kInvalidProperty, "properties holds {} twice", name);
    } else if (!*verdict) {
      call.Suspect(kInvalidProperty, "properties gives {} the invalid value {:#x}", name, properties[1]);
    }
    seen.push_back(properties[0]);
  }
}

void CheckNoKnownProperties(Call& call, const uint64_t* properties) {
  CheckProperties(call, properties, [](uint64_t, uint64_t) { return std::optional<bool>(); });
}

void CheckDeviceInContext(Call& call, cl_device_id handle) {
  const auto& device = call.Get<Device>(handle);
  if (call.context->Includes(device)) return;
  call.Report(kDeviceMismatch, "{} ({}) is not one of the devices of {}", device, device.info().name,
              *call.context)
      .Add(History(*call.context));
}

void CheckOutputList(Call& call, std::string_view list_name, cl_uint room, const void* list,
                     bool returns_count) {
  if (list && room == 0) call.Report(kListMismatch, "{} is not NULL, but num_entries is 0", list_name);
  if (!list && !returns_count)
    call.Report(kNullPointer, "{} and the pointer for their number are both NULL", list_name);
}

bool CheckMemFlags(Call& call, cl_mem_flags flags) {
  constexpr cl_mem_flags kExclusive[] = {
      CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
      CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY,
      CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR};
  if (HasUnknownFlags(flags)) call.MeetUnknown("flag");
  cl_mem_flags unknown = flags;
  for (const cl_mem_flags group : kExclusive) {
    unknown &= ~group;
    if (std::popcount(flags & group) <= 1) continue;
    call.Report(kInvalidFlags, "flags holds {}, which exclude each other", MemFlagNames(flags & group));
    return false;
  }
  if (unknown)
    call.Suspect(kInvalidFlags, "flags holds {}, which this call does not take", MemFlagNames(unknown));
  return true;
}

bool CheckHostPointerFlags(Call& call, cl_mem_flags flags, const void* host_pointer) {
  const cl_mem_flags wanted = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
  if (wanted && !host_pointer) {
    call.Report(kHostPointerFlags, "flags holds {}, but host_ptr is NULL", MemFlagNames(wanted));
  } else if (!wanted && host_pointer) {
    call.Report(
            kHostPointerFlags,
            "host_ptr is given, but flags ({}) holds neither CL_MEM_COPY_HOST_PTR nor CL_MEM_USE_HOST_PTR",
            MemFlagNames(flags))
        .Hint("add CL_MEM_COPY_HOST_PTR to fill the object from host_ptr");
  }
  return (wanted != 0) == (host_pointer != nullptr);
}

void CheckInheritedFlags(Call& call, cl_mem_flags flags, const Memory& parent) {
  if (parent.has_unknown_part) call.MeetUnknown("trait of its parent");
  constexpr std::pair<cl_mem_flags, cl_mem_flags> kForbids[] = {
      {CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE | CL_MEM_READ_ONLY},
      {CL_MEM_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY},
      {CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY},
      {CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY},
      {CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY}};
  for (const auto& [restriction, forbidden] : kForbids) {
    if (!(parent.flags & restriction) || !(flags & forbidden)) continue;
    call.Report(kParentFlags, "flags holds {}, but {} is {}", MemFlagNames(flags & forbidden), parent,
                MemFlagNames(restriction))
        .Add(History(parent))
        .Hint("flags of 0 inherit the buffer's");
  }
  if (const cl_mem_flags storage =
          flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) {
    call.Report(kParentFlags, "flags holds {}, but the storage is that of {}", MemFlagNames(storage), parent);
  }
}

void CheckAllocationSize(Call& call, size_t size) {
  const size_t limit = call.context->Largest(&DeviceInfo::max_allocation);
  if (size <= limit) return;
  static constexpr const char* kMessage = "size ({}) exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE ({})";
  if (const auto negative = static_cast<ptrdiff_t>(size); negative < 0) {
    call.Report(kAllocationTooLarge, kMessage, size, limit)
        .Hint("the size may come from the negative number {}", negative);
  } else {
    // Some drivers provide more than they promise.
    call.Suspect(kAllocationTooLarge, kMessage, size, limit);
  }
}

void CheckMapFlags(Call& call, cl_map_flags flags) {
  if (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION})
    call.MeetUnknown("flag");
  if ((flags & CL_MAP_WRITE_INVALIDATE_REGION) && (flags & (CL_MAP_READ | CL_MAP_WRITE))) {
    call.Report(kInvalidFlags, "map_flags holds {}, but CL_MAP_WRITE_INVALIDATE_REGION must stand alone",
                MapFlagNames(flags));
  } else if (!IsOneOf(flags, {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                              CL_MAP_WRITE_INVALIDATE_REGION})) {
    call.Suspect(kInvalidFlags, "map_flags ({}) is not a set of CL_MAP flags", MapFlagNames(flags));
  }
}

void CheckMigrationFlags(Call& call, cl_mem_migration_flags flags) {
  if (flags & ~cl_mem_migration_flags{CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED}) {
    call.Suspect(kInvalidFlags, "flags ({:#x}) is not a set of CL_MIGRATE_MEM_OBJECT flags", flags);
  }
}

bool CheckFillPattern(Call& call, size_t pattern_size, std::string_view offset_name, size_t offset,
                      size_t size) {
  if (!std::has_single_bit(pattern_size) || pattern_size > 128) {
    call.Report(kFillPattern, "pattern_size ({}) is not one of 1, 2, 4, 8, 16, 32, 64 and 128", pattern_size);
  } else if (offset % pattern_size || size % pattern_size) {
    call.Report(kFillPattern, "{} ({}) and size ({}) must be multiples of pattern_size ({})", offset_name,
                offset, size, pattern_size)
        .Hint("they count bytes, not patterns");
  } else {
    return true;
  }
  return false;
}

Finding* CheckRange(Call& call, const Memory& buffer, std::string_view offset_name, size_t offset,
                    std::string_view size_name, size_t size) {
  const size_t limit = buffer.used_size;
  if (Sum(offset, size) <= limit) return nullptr;
  Finding& finding = call.Report(kBufferRange, "{} ({}) + {} ({}) exceeds the {} {}bytes of {}", offset_name,
                                 offset, size_name, size, limit, limit < buffer.size ? "used " : "", buffer)
                         .Add(History(buffer));
  finding.subject = offset_name;
  finding.values = {{"offset", offset}, {"size", size}, {"limit", limit}};
  const size_t factor = offset == 0 && limit && size % limit == 0 ? size / limit : 0;
  if (IsOneOf(factor, {2, 4, 8, 16})) {
    finding.Hint(
        "{} is exactly {} times the buffer's size: was the buffer created with a count of elements instead "
        "of bytes?",
        size_name, factor);
  } else {
    finding.Hint("at most {} bytes fit at this offset; both arguments count bytes",
                 limit - std::min(offset, limit));
  }
  // Drivers overlook a sum that wraps around.
  if (Sum(offset, size) == SIZE_MAX) call.Refuse(CL_INVALID_VALUE);
  return &finding;
}

void CheckUsableOnQueue(Call& call, const Memory& memory) {
  const DeviceInfo& device = call.queue->device->info();
  if (memory.image && call.context->devices.size() > 1) CheckImageOnDevice(call, memory, device);
  if (memory.is_sub_buffer() && memory.storage_offset % device.base_alignment &&
      call.context->devices.size() > 1) {
    call.Report(kSubBufferAlignment, "{} starts at byte {}, but {} needs a multiple of {}", memory,
                memory.storage_offset, device.name, device.base_alignment)
        .Add(History(memory));
  }
}

void CheckHostAccess(Call& call, const Memory& memory, bool host_reads, bool host_writes) {
  const cl_mem_flags forbidding =
      memory.flags & (CL_MEM_HOST_NO_ACCESS | (host_reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                      (host_writes ? CL_MEM_HOST_READ_ONLY : 0));
  if (!forbidding || (!host_reads && !host_writes)) return;
  call.Report(kHostAccess, "the host may not {} {}, which is {}",
              host_reads && !(forbidding & CL_MEM_HOST_READ_ONLY) ? "read" : "write", memory,
              MemFlagNames(forbidding))
      .Add(History(memory));
}

// A kernel's writes are checked one by one.
void CheckMutable(Call& call, const Usage& usage) {
  for (const Touch& touch : usage.touches()) {
    if (!touch.writes || touch.parameter || !(touch.memory->flags & kMemImmutable)) continue;
    call.Report(kImmutableWrite, "{} writes {}, which is CL_MEM_IMMUTABLE_EXT", call.signature.name,
                *touch.memory)
        .Add(History(*touch.memory))
        .Hint(
            "immutable memory gets its content when it is created; use CL_MEM_READ_ONLY to keep only kernels "
            "from writing");
  }
}

void CheckCopyOverlap(Call& call, const Touch& source, const Touch& destination) {
  const Memory& storage = *source.memory->storage;
  if (&storage != destination.memory->storage || !source.box.Overlaps(destination.box)) return;
  call.Report(kCopyOverlap, "the source (bytes {} to {}) and the destination (bytes {} to {}) overlap in {}",
              source.box.offset, source.box.end() - 1, destination.box.offset, destination.box.end() - 1,
              storage)
      .Hint("copy by way of a second object");
}

std::string Actor(const char* api, const Launch* launch) {
  return launch ? "kernel " + launch->kernel_name : api;
}

std::string Through(const Launch* launch, const Touch& touch) {
  return launch && touch.parameter ? " through " + launch->ArgumentName(*touch.parameter) : "";
}

}  // namespace clsan
