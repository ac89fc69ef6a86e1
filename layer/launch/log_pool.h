// Fault logs for the launches in flight on one queue.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <mutex>
#include <span>

#include "layer/state/queue.h"
#include "layer/trackers/shadow.h"
#include "support/driver/owned.h"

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
  size_t bytes_in_use() const { return bytes_in_use_; }

  // Starts a transfer on the program's queue or, since some queues only run kernels, on one of ours.
  // Null if neither takes it.
  using Transferrer = absl::FunctionRef<void(cl_command_queue, cl_event*)>;
  Owned<cl_event> Transfer(cl_command_queue queue, Transferrer enqueue);

  CellBuffer cells;

 private:
  bool Grow(size_t bytes);
  void AdoptMappedChunk();

  Owned<cl_context> context_;  // Logs may be read after the program has released it.
  std::shared_ptr<const Device> device_;
  std::once_flag made_spare_queue_;
  Owned<cl_command_queue> spare_queue_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::unique_ptr<Chunk> awaited_;
  std::atomic<bool> awaits_mapping_ = false;
  std::map<size_t, std::vector<Slot>> free_;
  std::atomic<size_t> bytes_in_use_ = 0;
};

}  // namespace clsan
