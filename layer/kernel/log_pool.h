// Fault logs for the launches in flight on one queue.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "layer/kernel/owned.h"
#include "layer/kernel/shadow.h"
#include "layer/state/queue.h"

namespace clsan {

// Where the device allows it, logs live in memory that the host can read as soon as a launch is
// complete, which saves a read command for each launch.
class LogPool {
 public:
  struct Chunk;
  struct Slot {
    cl_mem buffer = nullptr;
    size_t offset = 0;
    std::span<std::byte> host;  // The log itself, or where it is to be read to.
    bool needs_read = false;
    bool dirty = false;  // The device's copy must be cleared before the next launch.
  };

  explicit LogPool(const Queue& queue);
  ~LogPool();

  // A slot whose `host` is all zero; nothing if no memory is to be had.
  std::optional<Slot> Take(size_t bytes);
  void Give(Slot slot, bool was_written);

  CellBuffer cells;

 private:
  std::unique_ptr<Chunk> MakeChunk(size_t bytes) const;

  cl_context context_;
  std::shared_ptr<Device> device_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::map<size_t, std::vector<Slot>> free_;
};

}  // namespace clsan
