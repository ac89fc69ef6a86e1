#include "layer/kernel/log_pool.h"

#include <bit>

namespace clsan {

struct LogPool::Chunk {
  ~Chunk() {
    buffer.reset();
    if (svm_context) Next().clSVMFree(svm_context, host);
  }

  Owned<cl_mem> buffer;
  std::byte* host = nullptr;
  cl_context svm_context = nullptr;  // Set if `host` is SVM.
  std::vector<std::byte> mirror;     // Only where the host cannot see the buffer.
  size_t size = 0, used = 0;
};

namespace {

// A CPU's memory is the host's anyway, and fine-grained SVM says so without a map.
void PlaceInSvm(LogPool::Chunk& chunk, cl_context context) {
  chunk.host = static_cast<std::byte*>(
      Next().clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, chunk.size, 0));
  if (!chunk.host) return;
  chunk.svm_context = context;
  std::memset(chunk.host, 0, chunk.size);
  chunk.buffer.reset(Next().clCreateBuffer(context, CL_MEM_USE_HOST_PTR, chunk.size, chunk.host, nullptr));
}

// NVIDIA's driver keeps a buffer in host memory on request. The map only tells where, so nothing waits for
// it, and the buffer is released as it is.
void PlaceOnHostOfNvidia(LogPool::Chunk& chunk, cl_context context, const Queue& queue) {
  constexpr cl_bitfield kLocationHost = 1;
  const auto create =
      ExtensionFunction<decltype(ExtensionTable::clCreateBufferNV)>(queue.platform->cl(), "clCreateBufferNV");
  if (create)
    chunk.buffer.reset(create(context, CL_MEM_READ_WRITE, kLocationHost, chunk.size, nullptr, nullptr));
  if (!chunk.buffer) return;
  chunk.host = static_cast<std::byte*>(Next().clEnqueueMapBuffer(queue.cl(), chunk.buffer.get(), CL_FALSE,
                                                                 CL_MAP_READ | CL_MAP_WRITE, 0, chunk.size, 0,
                                                                 nullptr, nullptr, nullptr));
  if (chunk.host) std::memset(chunk.host, 0, chunk.size);
}

}  // namespace

LogPool::LogPool(const Queue& queue) : context_(queue.context->cl()), device_(queue.device->cl()) {
  Next().clRetainContext(context_.get());
}
LogPool::~LogPool() = default;

std::unique_ptr<LogPool::Chunk> LogPool::MakeChunk(const Queue& queue, size_t bytes) const {
  const DeviceInfo& device = queue.device->info();
  auto chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  if (device.Has("cl_nv_create_buffer")) {
    PlaceOnHostOfNvidia(*chunk, context_.get(), queue);
  } else if (device.type == CL_DEVICE_TYPE_CPU && (device.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER)) {
    PlaceInSvm(*chunk, context_.get());
  }
  if (chunk->buffer && chunk->host) return chunk;
  chunk = std::make_unique<Chunk>();
  chunk->size = bytes;
  chunk->mirror.resize(bytes);
  chunk->host = chunk->mirror.data();
  chunk->buffer.reset(Next().clCreateBuffer(context_.get(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes,
                                            chunk->host, nullptr));
  return chunk->buffer ? std::move(chunk) : nullptr;
}

Owned<cl_event> LogPool::Transfer(cl_command_queue queue, const Transferrer& enqueue) {
  cl_event event = nullptr;
  enqueue(queue, &event);
  Next().clFlush(queue);
  if (event) return Owned<cl_event>(event);
  std::call_once(made_spare_queue_, [this] {
    spare_queue_.reset(Next().clCreateCommandQueue(context_.get(), device_, 0, nullptr));
  });
  if (!spare_queue_) return nullptr;
  enqueue(spare_queue_.get(), &event);
  Next().clFlush(spare_queue_.get());
  return Owned<cl_event>(event);
}

std::optional<LogPool::Slot> LogPool::Take(const Queue& queue, size_t bytes) {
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
    auto chunk = MakeChunk(queue, size);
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
