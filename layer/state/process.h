// What belongs to no object.
#pragma once

#include <bitset>

#include "layer/state/extensions.h"
#include "layer/state/object.h"

namespace clsan {

struct ProcessRecord {
  // Calls that named no context, that may have made an object, and that cancel commands.
  UnseenCalls unseen_anywhere, unseen_creations, unseen_cancellations;
  // Calls of clsan_set_used_size, which outdate what was proved about a launch.
  std::atomic<uint64_t> used_size_changes = 0;
  ExtensionTable extensions{};  // Fetched without naming a platform, or else from the first that had them.
};
extern const ProcessRecord& this_process;

struct ThreadRecord {
  std::bitset<kKindCount> failed_creations;  // The kinds of object whose latest creation failed.
  int open_callbacks = 0;                    // Of events.
};
const ThreadRecord& ThisThread();

// The call that may have made an object at this address without our knowledge, or null.
const char* PossibleMaker(const void* handle, const Object* record);
// Every object starts with a pointer to its dispatch table. Null where no memory is mapped.
const void* FirstWordOf(const void* handle);

}  // namespace clsan
