#include "layer/launch/capture/snapshot.h"

#include <set>

#include "support/report/cl_names.h"

namespace clsan {
namespace {

CopyFailure CannotCopy(std::string_view what) {
  return CopyFailure({fmt::format("an argument is {}, which clsan cannot copy", what), "none yet"});
}

// The bytes that one argument reaches.
std::optional<CopiedRegion> RegionOf(const Launch& launch, size_t index, const Context& context) {
  const Argument& argument = launch.arguments[index];
  if (argument.is_pointer() && argument.pointer()) {
    const auto allocation = context.AllocationAt(argument.pointer());
    if (!allocation || allocation->freed.api) throw CannotCopy("memory of unknown size");
    return CopiedRegion{
        .kind = argument.form == Argument::Form::kSvm ? CopiedRegion::Kind::kSvm : CopiedRegion::Kind::kUsm,
        .begin = allocation->start,
        .size = allocation->size};
  }
  if (argument.object && argument.object->kind == Kind::kQueue) throw CannotCopy("a queue");
  const Memory* memory = launch.MemoryAt(index);
  if (!memory) return std::nullopt;
  if (!memory->is_buffer() && !memory->image) throw CannotCopy("a pipe");
  if (memory->image && memory->image->has_mipmaps) throw CannotCopy("an image with mip levels");
  if (memory->storage->is_buffer())
    return CopiedRegion{.owner = memory->storage, .begin = memory->storage_offset, .size = memory->size};
  for (size_t i = 0; i < index; ++i) {
    const Memory* other = launch.MemoryAt(i);
    if (other && other != memory && other->storage == memory->storage)
      throw CannotCopy("a second view of another argument's image");
  }
  return CopiedRegion{.kind = CopiedRegion::Kind::kImage, .owner = memory, .size = memory->size};
}

Owned<cl_sampler> SamplerLike(cl_sampler sampler, cl_context context) {
  const auto get = [&](cl_sampler_info name) {
    return Query<cl_uint>(Next().clGetSamplerInfo, sampler, name);
  };
  cl_int status = CL_SUCCESS;
  Owned<cl_sampler> made(Next().clCreateSampler(context, get(CL_SAMPLER_NORMALIZED_COORDS),
                                                get(CL_SAMPLER_ADDRESSING_MODE), get(CL_SAMPLER_FILTER_MODE),
                                                &status));
  RequireCopied(status);
  return made;
}

}  // namespace

void RequireCopied(cl_int status) {
  if (status == CL_SUCCESS) return;
  throw CopyFailure(
      {fmt::format("the driver failed to make or use copies of its arguments ({})", ConstantName(status)),
       "use smaller buffers, and finish the queue before releasing its context"});
}

MemoryLayout::MemoryLayout(const Launch& launch, const Context& context)
    : placements(launch.arguments.size()) {
  std::vector<std::pair<CopiedRegion, size_t>> reached;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (const auto region = RegionOf(launch, i, context)) reached.emplace_back(*region, i);
  }
  std::ranges::sort(reached, {}, [](const auto& entry) {
    return std::pair(entry.first.owner ? entry.first.owner->serial + 1 : 0, entry.first.begin);
  });
  for (const auto& [own, index] : reached) {
    const bool overlaps = !regions.empty() && regions.back().owner == own.owner &&
                          own.begin < regions.back().begin + regions.back().size;
    CopiedRegion& region = overlaps ? regions.back() : regions.emplace_back(own);
    const size_t begin = own.begin - region.begin;
    region.size = std::max(region.size, begin + own.size);
    const size_t offset = own.is_allocation()
                              ? reinterpret_cast<uintptr_t>(launch.arguments[index].pointer()) - own.begin
                              : begin;
    placements[index] = {
        .region = regions.size() - 1, .offset = offset, .begin = begin, .end = begin + own.size};
  }
}

size_t MemoryLayout::bytes() const {
  size_t sum = 0;
  for (const CopiedRegion& region : regions) sum += region.size;
  return sum;
}

cl_int EnqueueAllocationCopy(const Platform& platform, CopiedRegion::Kind kind, cl_command_queue queue,
                             void* to, const void* from, size_t bytes, std::span<const cl_event> wait_list,
                             cl_event* done) {
  const auto copy = kind == CopiedRegion::Kind::kSvm
                        ? Next().clEnqueueSVMMemcpy
                        : ExtensionFunction<clEnqueueMemcpyINTEL_fn>(platform.cl(), "clEnqueueMemcpyINTEL");
  return copy ? copy(queue, CL_FALSE, to, from, bytes, wait_list.size(), wait_list.data(), done)
              : CL_INVALID_OPERATION;
}

Snapshot::Snapshot(std::shared_ptr<const Launch> launch, MemoryLayout layout, const Queue& queue,
                   std::span<const cl_event> wait_list)
    : launch_(std::move(launch)),
      layout_(std::move(layout)),
      copies_(layout_.regions.size()),
      samplers_(launch_->arguments.size()) {
  // All that may find no room comes first, since the launch cannot wait for half a snapshot.
  for (size_t i = 0; i < copies_.size(); ++i) {
    const CopiedRegion& region = layout_.regions[i];
    cl_int status = CL_SUCCESS;
    if (region.is_allocation()) {
      copies_[i].host = std::make_shared<std::vector<std::byte>>(region.size);
    } else {
      copies_[i].buffer.reset(
          Next().clCreateBuffer(queue.context->cl(), CL_MEM_READ_WRITE, region.size, nullptr, &status));
    }
    RequireCopied(status);
  }
  for (size_t i = 0; i < samplers_.size(); ++i) {
    const Object* object = launch_->arguments[i].object.get();
    if (object && object->kind == Kind::kSampler)
      samplers_[i] = SamplerLike(static_cast<const Sampler*>(object)->cl(), queue.context->cl());
  }
  std::set<const Memory*> copied;
  for (size_t i = 0; i < launch_->arguments.size(); ++i) {
    const Memory* memory = launch_->MemoryAt(i);
    if (memory && copied.insert(memory).second)
      CopyObject(*memory, *layout_.placements[i], queue.cl(), wait_list);
  }
  for (size_t i = 0; i < copies_.size(); ++i) {
    if (copies_[i].host) CopyAllocation(i, queue, wait_list);
  }
}

// Each copy waits for the one before, so that one event stands for all on an out-of-order queue too.
template <class Enqueue>
void Snapshot::Chain(std::span<const cl_event> wait_list, const Enqueue& enqueue) {
  cl_event last = last_copy_.get();
  cl_event done = nullptr;
  RequireCopied(enqueue(last ? std::span<const cl_event>(&last, 1) : wait_list, &done));
  last_copy_.reset(done);
}

// Through the argument's own handle, since the program may have released its parent's.
void Snapshot::CopyObject(const Memory& memory, const Placement& place, cl_command_queue queue,
                          std::span<const cl_event> wait_list) {
  cl_mem to = copies_[place.region].buffer.get();
  const auto copy_bytes = [&](const Memory& from, std::span<const cl_event> events, cl_event* done) {
    return Next().clEnqueueCopyBuffer(queue, from.cl(), to, 0, place.offset, memory.size, events.size(),
                                      events.data(), done);
  };
  if (!memory.image)
    return Chain(wait_list, [&](auto events, cl_event* done) { return copy_bytes(memory, events, done); });
  // The driver packs what it copies, so padded rows go one by one.
  const Image& image = *memory.image;
  const bool packed = image.row_pitch == image.size[0] * image.pixel_size;
  const Triple extent = packed ? image.size : Triple{image.size[0], 1, 1};
  for (Triple origin{}; origin[1] < image.size[1]; origin[1] += extent[1]) {
    Chain(wait_list, [&](auto events, cl_event* done) {
      // PoCL 3.1 crashes on a copy from such an image, but takes its parent even after a release.
      if (memory.type == CL_MEM_OBJECT_IMAGE1D_BUFFER && memory.parent &&
          copy_bytes(*memory.parent, events, done) == CL_SUCCESS)
        return CL_SUCCESS;
      return Next().clEnqueueCopyImageToBuffer(queue, memory.cl(), to, origin.data(), extent.data(),
                                               place.offset + origin[1] * image.row_pitch, events.size(),
                                               events.data(), done);
    });
  }
}

void Snapshot::CopyAllocation(size_t index, const Queue& queue, std::span<const cl_event> wait_list) {
  const CopiedRegion& region = layout_.regions[index];
  Chain(wait_list, [&](auto events, cl_event* done) {
    return EnqueueAllocationCopy(*queue.platform, region.kind, queue.cl(), copies_[index].host->data(),
                                 reinterpret_cast<const void*>(region.begin), region.size, events, done);
  });
  // The copy may outlive the snapshot.
  using Keeper = decltype(Copy::host);
  Next().clSetEventCallback(
      taken(), CL_COMPLETE, [](cl_event, cl_int, void* keeper) { delete static_cast<Keeper*>(keeper); },
      new Keeper(copies_[index].host));
}

Contents Snapshot::Read(cl_command_queue queue) const {
  if (taken() &&
      Query<cl_int>(Next().clGetEventInfo, taken(), CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE)
    throw CopyFailure({"its inputs were never copied, since a command before it failed", "fix that command"});
  Contents contents;
  for (size_t i = 0; i < copies_.size(); ++i) {
    if (copies_[i].host) {
      contents.push_back(*copies_[i].host);
      continue;
    }
    std::vector<std::byte>& bytes = contents.emplace_back(layout_.regions[i].size);
    RequireCopied(Next().clEnqueueReadBuffer(queue, copies_[i].buffer.get(), CL_TRUE, 0, bytes.size(),
                                             bytes.data(), 0, nullptr, nullptr));
  }
  return contents;
}

}  // namespace clsan
