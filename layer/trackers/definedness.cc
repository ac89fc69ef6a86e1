#include "layer/trackers/definedness.h"

#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

std::atomic<size_t> bytes_in_use = 0;

std::shared_ptr<Definedness> Make(const Memory& storage, const Device& device) {
  auto made = std::make_shared<Definedness>();
  made->bytes = storage.size;
  const size_t limit =
      std::min<size_t>(static_cast<size_t>(Config().shadow_mb) << 20, device.info().global_memory / 4);
  const std::unique_ptr<void, decltype(&std::free)> zeros(
      (bytes_in_use += made->bytes) <= limit ? std::calloc(storage.size, 1) : nullptr, &std::free);
  if (zeros)
    made->buffer.reset(Next().clCreateBuffer(storage.context->cl(), CL_MEM_COPY_HOST_PTR, storage.size,
                                             zeros.get(), nullptr));
  if (made->buffer) return made;
  CountGap({"there was no room to note which of its bytes are initialized",
            "raise shadow_mb, or use smaller buffers"},
           "buffer");
  return nullptr;
}

// Commands that go just before the program's own, on its queue.
class Mirror {
 public:
  explicit Mirror(Call& call) : queue_(*call.queue) {
    if (queue_.in_order()) wait_list_ = call.List<cl_event>(*call.signature.wait_list);
  }

  bool Define(cl_mem shadow, const Box& box) {
    if (box.end() - box.offset == box.extent[0] * box.extent[1] * box.extent[2])
      return Fill(shadow, box.offset, box.end() - box.offset);
    const Box packed = Box::At({}, box.extent, 0, 0);
    const Owned<cl_mem> ones(Next().clCreateBuffer(queue_.context->cl(), 0, packed.end(), nullptr, nullptr));
    return ones && Fill(ones.get(), 0, packed.end()) && Copy(ones.get(), packed, shadow, box);
  }

  bool Copy(cl_mem source, const Box& from, cl_mem destination, const Box& to) {
    const auto origin = [](const Box& box) {
      return Triple{box.offset % box.row_pitch, box.offset % box.slice_pitch / box.row_pitch,
                    box.offset / box.slice_pitch};
    };
    cl_event event = nullptr;
    if (from.extent[1] * from.extent[2] == 1) {
      Next().clEnqueueCopyBuffer(queue_.cl(), source, destination, from.offset, to.offset, from.extent[0],
                                 wait_list_.size(), events(), &event);
    } else {
      Next().clEnqueueCopyBufferRect(queue_.cl(), source, destination, origin(from).data(), origin(to).data(),
                                     from.extent.data(), from.row_pitch, from.slice_pitch, to.row_pitch,
                                     to.slice_pitch, wait_list_.size(), events(), &event);
    }
    return Order(event);
  }

 private:
  const cl_event* events() const { return wait_list_.empty() ? nullptr : wait_list_.data(); }

  bool Fill(cl_mem shadow, size_t offset, size_t size) {
    const uint8_t one = 1;
    cl_event event = nullptr;
    Next().clEnqueueFillBuffer(queue_.cl(), shadow, &one, 1, offset, size, wait_list_.size(), events(),
                               &event);
    return Order(event);
  }

  // Out of order, ours wait for nothing, so holding later commands back for them delays none for long.
  bool Order(cl_event event) {
    const Owned<cl_event> owned(event);
    return event && (queue_.in_order() ||
                     Next().clEnqueueBarrierWithWaitList(queue_.cl(), 1, &event, nullptr) == CL_SUCCESS);
  }

  const Queue& queue_;
  std::span<const cl_event> wait_list_;
};

}  // namespace

Definedness::~Definedness() { bytes_in_use -= bytes; }

std::shared_ptr<Definedness> DefinednessOf(const Memory& memory, const Device& device) {
  Memory& storage = Writable(*memory.storage);
  std::unique_lock lock(storage.mutex);
  if (storage.all_defined) return nullptr;
  auto known = storage.definedness;
  lock.unlock();
  // Images have no such notes, and an older device no twins of checks=all, which is counted at each launch.
  if (!memory.is_buffer() || device.info().version < 12 ||
      Doubt::AboutFunction(storage.context->UnseenSince(storage.born_at)).Excuses(kKernelUninitialized)) {
    Writable(memory).CountAsDefined();
    return nullptr;
  }
  if (known) return known;
  const auto made = Make(storage, device);
  lock.lock();
  storage.all_defined |= !made && !storage.definedness;
  if (!storage.all_defined && !storage.definedness) storage.definedness = made;
  return storage.definedness;
}

void MirrorWrites(Call& call, const Usage& usage) {
  const std::span<const Touch> touches = usage.touches();
  const auto written = std::ranges::find_if(touches, &Touch::writes);
  if (written == touches.end() || written->box.empty() || call.has_findings()) return;
  const Memory& destination = *written->memory;
  const Device& device = *call.queue->device;
  // Whatever a copy's source lacks, its destination will too.
  const auto read = std::ranges::find_if(
      touches, [](const Touch& touch) { return !touch.writes && touch.memory->is_buffer(); });
  const bool copies = read != touches.end() && destination.is_buffer() && call.queue->in_order();
  const auto source = copies ? DefinednessOf(*read->memory, device) : nullptr;
  if (!source && written->box == Box::Line(0, destination.storage->size))
    return Writable(destination).CountAsDefined();
  const auto shadow = DefinednessOf(destination, device);
  if (!shadow) return;
  Mirror mirror(call);
  const bool mirrored = source
                            ? mirror.Copy(source->buffer.get(), read->box, shadow->buffer.get(), written->box)
                            : mirror.Define(shadow->buffer.get(), written->box);
  if (!mirrored) Writable(destination).CountAsDefined();
}

}  // namespace clsan
