// Conditions that several calls have in common. Those that return a bool say whether all is well.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "layer/checks/checks.h"
#include "layer/hook/hook.h"
#include "support/report/cl_names.h"

namespace clsan {

inline bool IsOneOf(uint64_t value, std::initializer_list<uint64_t> values) {
  return std::ranges::contains(values, value);
}

// `valid` judges a name's value, or returns nothing for a name that it does not know.
using PropertyJudge = absl::FunctionRef<std::optional<bool>(uint64_t name, uint64_t value)>;
void CheckProperties(Call& call, const uint64_t* properties, PropertyJudge valid);
void CheckNoKnownProperties(Call& call, const uint64_t* properties);
void CheckDeviceInContext(Call& call, cl_device_id device);
// A call that fills a list of `room` entries, and may return their number.
void CheckOutputList(Call& call, std::string_view list_name, cl_uint room, const void* list,
                     bool returns_count);

bool CheckMemFlags(Call& call, cl_mem_flags flags);
bool CheckHostPointerFlags(Call& call, cl_mem_flags flags, const void* host_pointer);
void CheckInheritedFlags(Call& call, cl_mem_flags flags, const Memory& parent);
void CheckAllocationSize(Call& call, size_t size);
void CheckMapFlags(Call& call, cl_map_flags flags);
void CheckMigrationFlags(Call& call, cl_mem_migration_flags flags);
bool CheckFillPattern(Call& call, size_t pattern_size, std::string_view offset_name, size_t offset,
                      size_t size);

// Returns the finding if the range leaves the buffer.
Finding* CheckRange(Call& call, const Memory& buffer, std::string_view offset_name, size_t offset,
                    std::string_view size_name, size_t size);
// Whether the queue's device can use the object at all.
void CheckUsableOnQueue(Call& call, const Memory& memory);
void CheckImageOnDevice(Call& call, const Memory& image, const DeviceInfo& device);
void CheckHostAccess(Call& call, const Memory& memory, bool host_reads, bool host_writes);
void CheckMutable(Call& call, const Usage& usage);
void CheckCopyOverlap(Call& call, const Touch& source, const Touch& destination);

// Checks that the memory is there. Nothing if the call cannot go on.
std::optional<HostUse> UseHostMemory(Call& call, std::string_view name, const void* start, const Box& box,
                                     bool written);
void CheckHostRange(Call& call, std::string_view name, const void* start, size_t size);
// `meant` is the serial of the allocation that the program means, where that is known.
void CheckSharedRange(Call& call, std::string_view name, const void* start, size_t size,
                      bool may_be_host_memory, uint64_t meant = 0);
uint64_t HashOf(const void* start, const Box& box);

// "kernel scale" or "clEnqueueReadBuffer"
std::string Actor(const char* api, const Launch* launch);
// " through `name`", for a kernel's argument.
std::string Through(const Launch* launch, const Touch& touch);

}  // namespace clsan
