#pragma once

#include <mutex>
#include <optional>

#include "layer/state/box.h"
#include "layer/state/intervals.h"
#include "layer/state/timeline.h"

namespace clsan {

struct Memory;

struct Mapping {
  bool writable() const {
    return (flags & (CL_MAP_READ | CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != CL_MAP_READ;
  }

  const void* pointer = nullptr;
  const Memory* memory = nullptr;
  Box box;       // In the storage.
  Box host_box;  // From `pointer`.
  cl_map_flags flags = 0;
  std::shared_ptr<const Command> command;

  // Held while the bytes are hashed, which keeps them from being unmapped.
  mutable std::mutex content_mutex;
  std::optional<uint64_t> content;  // A hash of what a read-only mapping showed.
  bool is_ending = false;
};

// Those of one storage object, which provides the lock.
class Mappings {
 public:
  using Shared = std::shared_ptr<const Mapping>;

  bool empty() const { return by_pointer_.empty(); }
  void Add(const Shared& mapping);
  void Remove(const Memory& memory, const void* pointer);
  void RemoveAll(const Memory& memory);
  // Null where there is none.
  Shared At(const Memory& memory, const void* pointer) const;
  Shared AnyOf(const Memory& memory) const;
  Shared Overlapping(const Box& box, bool writable) const;
  std::vector<Shared> ReadOnlyOverlapping(const Box& box) const;

 private:
  using Index = Intervals<Shared>;
  using ByPointer = std::multimap<std::pair<const Memory*, const void*>, Index::Place>;
  void Erase(ByPointer::iterator entry);

  Index read_only_, writable_;
  ByPointer by_pointer_;
};

}  // namespace clsan
