// Fault logs for the launches in flight on one queue.
#pragma once

#include <functional>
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
  std::optional<Slot> Take(const Queue& queue, size_t bytes);
  void Give(Slot slot, bool was_written);

  // Starts a transfer on the program's queue or, since some queues only run kernels, on one of ours.
  // Null if neither takes it.
  using Transferrer = std::function<void(cl_command_queue, cl_event*)>;
  Owned<cl_event> Transfer(cl_command_queue queue, const Transferrer& enqueue);

  CellBuffer cells;

 private:
  std::unique_ptr<Chunk> MakeChunk(const Queue& queue, size_t bytes) const;

  Owned<cl_context> context_;  // Logs may be read after the program has released it.
  cl_device_id device_;
  std::once_flag made_spare_queue_;
  Owned<cl_command_queue> spare_queue_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::map<size_t, std::vector<Slot>> free_;
};

}  // namespace clsan
