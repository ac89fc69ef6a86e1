#include "layer/state/process.h"

#include "support/os/memory.h"

namespace clsan {
namespace {

constinit ProcessRecord process_record;
constinit thread_local ThreadRecord thread_record;

}  // namespace

constinit const ProcessRecord& this_process = process_record;

const ThreadRecord& ThisThread() { return thread_record; }

// A stale handle points at freed memory, which is harmless to read while it is mapped.
[[gnu::no_sanitize("address", "thread", "undefined")]] const void* FirstWordOf(const void* handle) {
  return handle && IsMapped(handle, sizeof(void*)) ? *static_cast<const void* const*>(handle) : nullptr;
}

const char* PossibleMaker(const void* handle, const Object* record) {
  if (record && !record->dead()) return nullptr;
  // We do not know how many references the program had to one that we adopted.
  const char* maker =
      this_process.unseen_creations.Since(record && record->created.api ? record->died_at.load() : 0);
  return maker && FirstWordOf(FirstWordOf(handle)) ? maker : nullptr;
}

}  // namespace clsan
