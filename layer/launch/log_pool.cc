#include "layer/launch/log_pool.h"

#include <bit>

namespace clsan {

struct LogPool::Chunk {
  ~Chunk() {
    if (mapping_queue)
      Next().clEnqueueUnmapMemObject(mapping_queue.get(), buffer.get(), host, 0, nullptr, nullptr);
    buffer.reset();
    if (svm_context) Next().clSVMFree(svm_context, host);
  }

  Owned<cl_mem> buffer;
  std::byte* host = nullptr;
  cl_context svm_context = nullptr;       // Set if `host` is SVM.
  Owned<cl_command_queue> mapping_queue;  // Set if it is a mapping,
  Owned<cl_event> mapped;                 // which can only be used once this is complete.
  std::vector<std::byte> mirror;          // Only where the host cannot see the buffer.
  size_t size = 0, used = 0;
};

namespace {

using Chunk = LogPool::Chunk;

// A CPU's memory is the host's anyway, and fine-grained SVM says so without a map.
std::unique_ptr<Chunk> ChunkInSvm(cl_context context, size_t bytes) {
  auto chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  chunk->host = static_cast<std::byte*>(
      Next().clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, bytes, 0));
  if (!chunk->host) return nullptr;
  chunk->svm_context = context;
  std::memset(chunk->host, 0, bytes);
  chunk->buffer.reset(
      Next().clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, chunk->host, nullptr));
  return chunk->buffer ? std::move(chunk) : nullptr;
}

// NVIDIA's driver keeps a buffer in host memory on request.
std::unique_ptr<Chunk> ChunkBeingMapped(cl_context context, const Device& device, size_t bytes) {
  constexpr cl_bitfield kLocationHost = 1;
  const auto create = ExtensionFunction<decltype(ExtensionTable::clCreateBufferNV)>(device.platform->cl(),
                                                                                    "clCreateBufferNV");
  auto chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  if (create) chunk->buffer.reset(create(context, CL_MEM_READ_WRITE, kLocationHost, bytes, nullptr, nullptr));
  // A queue of its own, since the program's may be waiting for a user event.
  Owned<cl_command_queue> queue(chunk->buffer ? Next().clCreateCommandQueue(context, device.cl(), 0, nullptr)
                                              : nullptr);
  if (!queue) return nullptr;
  cl_event mapped = nullptr;
  chunk->host = static_cast<std::byte*>(Next().clEnqueueMapBuffer(queue.get(), chunk->buffer.get(), CL_FALSE,
                                                                  CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                                  nullptr, &mapped, nullptr));
  chunk->mapped.reset(mapped);
  if (!chunk->host) return nullptr;
  Next().clFlush(queue.get());
  chunk->mapping_queue = std::move(queue);
  return chunk;
}

std::unique_ptr<Chunk> MirroredChunk(cl_context context, size_t bytes) {
  auto chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  chunk->mirror.resize(bytes);
  chunk->host = chunk->mirror.data();
  chunk->buffer.reset(
      Next().clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, chunk->host, nullptr));
  return chunk->buffer ? std::move(chunk) : nullptr;
}

}  // namespace

LogPool::LogPool(const Queue& queue) : context_(queue.context->cl()), device_(queue.device) {
  Next().clRetainContext(context_.get());
}
LogPool::~LogPool() = default;

bool LogPool::Grow(size_t bytes) {
  const DeviceInfo& device = device_->info();
  const bool shares_memory =
      device.type == CL_DEVICE_TYPE_CPU && (device.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  auto chunk = shares_memory ? ChunkInSvm(context_.get(), bytes) : nullptr;
  if (!chunk && device.Has("cl_nv_create_buffer") && !awaits_mapping_.exchange(true)) {
    auto awaited = ChunkBeingMapped(context_.get(), *device_, bytes);
    const std::lock_guard lock(mutex_);
    awaited_ = std::move(awaited);
  }
  if (!chunk) chunk = MirroredChunk(context_.get(), bytes);
  if (!chunk) return false;
  const std::lock_guard lock(mutex_);
  chunks_.push_back(std::move(chunk));
  return true;
}

// Until a map is complete, mirrored logs stand in.
void LogPool::AdoptMappedChunk() {
  std::unique_lock lock(mutex_);
  auto chunk = std::move(awaited_);
  lock.unlock();
  if (!chunk) return;
  const bool is_ready = StatusOf(chunk->mapped.get()) == CL_COMPLETE;
  if (is_ready) std::memset(chunk->host, 0, chunk->size);
  lock.lock();
  (is_ready ? chunks_.emplace_back() : awaited_) = std::move(chunk);
  if (!is_ready) return;
  for (auto& [bytes, slots] : free_) std::erase_if(slots, std::mem_fn(&Slot::needs_read));
  awaits_mapping_ = false;
}

Owned<cl_event> LogPool::Transfer(cl_command_queue queue, Transferrer enqueue) {
  cl_event event = nullptr;
  enqueue(queue, &event);
  Next().clFlush(queue);
  if (event) return Owned<cl_event>(event);
  std::call_once(made_spare_queue_, [this] {
    spare_queue_.reset(Next().clCreateCommandQueue(context_.get(), device_->cl(), 0, nullptr));
  });
  if (!spare_queue_) return nullptr;
  enqueue(spare_queue_.get(), &event);
  Next().clFlush(spare_queue_.get());
  return Owned<cl_event>(event);
}

std::optional<LogPool::Slot> LogPool::Take(size_t bytes) {
  constexpr size_t kFirstChunk = 1 << 16;
  constexpr size_t kLargestChunk = 1 << 22;
  bytes = std::bit_ceil(std::max<size_t>(bytes, 128));
  if (awaits_mapping_) AdoptMappedChunk();
  std::unique_lock lock(mutex_);
  if (std::vector<Slot>& free = free_[bytes]; !free.empty()) {
    const Slot slot = free.back();
    free.pop_back();
    bytes_in_use_ += bytes;
    return slot;
  }
  while (chunks_.empty() || chunks_.back()->size - chunks_.back()->used < bytes) {
    const size_t size =
        std::max(bytes, chunks_.empty() ? kFirstChunk : std::min(chunks_.back()->size * 2, kLargestChunk));
    lock.unlock();
    if (!Grow(size)) return std::nullopt;
    lock.lock();
  }
  bytes_in_use_ += bytes;
  Chunk& chunk = *chunks_.back();
  const size_t offset = std::exchange(chunk.used, chunk.used + bytes);
  return Slot{chunk.buffer.get(), offset, {chunk.host + offset, bytes}, !chunk.mirror.empty()};
}

void LogPool::Give(Slot slot, bool was_written) {
  if (was_written) std::ranges::fill(slot.host, std::byte{0});
  slot.dirty = slot.needs_read && was_written;
  const std::lock_guard lock(mutex_);
  bytes_in_use_ -= slot.host.size();
  const bool was_stand_in = slot.needs_read && chunks_.back()->mapping_queue;
  if (!was_stand_in) free_[slot.host.size()].push_back(slot);
}

}  // namespace clsan
