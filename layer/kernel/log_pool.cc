#include "layer/kernel/log_pool.h"

#include <bit>
#include <chrono>
#include <thread>

namespace clsan {

struct LogPool::Chunk {
  ~Chunk() {
    if (!mapping_queue) return;
    cl_event event = nullptr;
    Next().clEnqueueUnmapMemObject(mapping_queue.get(), buffer.get(), host, 0, nullptr, &event);
    const Owned<cl_event> unmapped(event);
    Next().clFlush(mapping_queue.get());
    // A command that outlives the program can crash its driver. This may be a callback, which must not block.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    while (unmapped && !IsDone(event) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
  }

  Owned<cl_mem> buffer;
  Owned<cl_command_queue> mapping_queue;
  std::byte* host = nullptr;
  std::vector<std::byte> mirror;  // Only where the host cannot see the buffer.
  size_t size = 0, used = 0;
};

namespace {

// NVIDIA's driver keeps a buffer in host memory on request, and a CPU's memory is the host's anyway.
cl_mem CreateHostBuffer(cl_context context, const Device& device, size_t bytes) {
  if (device.info().Has("cl_nv_create_buffer")) {
    constexpr cl_bitfield kLocationHost = 1;
    const auto create = ExtensionFunction<decltype(ExtensionTable::clCreateBufferNV)>(device.platform->cl(),
                                                                                      "clCreateBufferNV");
    return create ? create(context, CL_MEM_READ_WRITE, kLocationHost, bytes, nullptr, nullptr) : nullptr;
  }
  const bool shares_memory =
      device.info().type == CL_DEVICE_TYPE_CPU && (device.info().svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  return shares_memory ? Next().clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                               nullptr, nullptr)
                       : nullptr;
}

}  // namespace

LogPool::LogPool(const Queue& queue) : context_(queue.context->cl()), device_(queue.device) {}
LogPool::~LogPool() = default;

std::unique_ptr<LogPool::Chunk> LogPool::MakeChunk(size_t bytes) const {
  auto chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  chunk->buffer.reset(CreateHostBuffer(context_, *device_, bytes));
  // A queue of its own, since the program's may be waiting for a user event.
  Owned<cl_command_queue> queue(
      chunk->buffer ? Next().clCreateCommandQueue(context_, device_->cl(), 0, nullptr) : nullptr);
  if (queue) {
    chunk->host = static_cast<std::byte*>(Next().clEnqueueMapBuffer(queue.get(), chunk->buffer.get(), CL_TRUE,
                                                                    CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                                    nullptr, nullptr, nullptr));
  }
  if (chunk->host) {
    std::memset(chunk->host, 0, bytes);
    chunk->mapping_queue = std::move(queue);
    return chunk;
  }
  chunk->mirror.resize(bytes);
  chunk->host = chunk->mirror.data();
  chunk->buffer.reset(
      Next().clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, chunk->host, nullptr));
  return chunk->buffer ? std::move(chunk) : nullptr;
}

std::optional<LogPool::Slot> LogPool::Take(size_t bytes) {
  constexpr size_t kFirstChunk = 1 << 16;
  constexpr size_t kLargestChunk = 1 << 22;
  bytes = std::bit_ceil(std::max<size_t>(bytes, 128));
  std::unique_lock lock(mutex_);
  if (std::vector<Slot>& free = free_[bytes]; !free.empty()) {
    const Slot slot = free.back();
    free.pop_back();
    return slot;
  }
  if (chunks_.empty() || chunks_.back()->size - chunks_.back()->used < bytes) {
    const size_t size =
        std::max(bytes, chunks_.empty() ? kFirstChunk : std::min(chunks_.back()->size * 2, kLargestChunk));
    lock.unlock();
    auto chunk = MakeChunk(size);
    if (!chunk) return std::nullopt;
    lock.lock();
    chunks_.push_back(std::move(chunk));
  }
  Chunk& chunk = *chunks_.back();
  const size_t offset = std::exchange(chunk.used, chunk.used + bytes);
  return Slot{chunk.buffer.get(), offset, {chunk.host + offset, bytes}, !chunk.mirror.empty()};
}

void LogPool::Give(Slot slot, bool was_written) {
  if (was_written) std::ranges::fill(slot.host, std::byte{0});
  slot.dirty = slot.needs_read && was_written;
  const std::lock_guard lock(mutex_);
  free_[slot.host.size()].push_back(slot);
}

}  // namespace clsan
