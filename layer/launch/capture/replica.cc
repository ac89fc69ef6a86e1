#include "layer/launch/capture/replica.h"

namespace clsan {
namespace {

constexpr Triple kFirstPixel{};

std::string BytesOfHandle(const void* handle) {
  return {reinterpret_cast<const char*>(&handle), sizeof handle};
}

}  // namespace

Replica::Replica(const Snapshot& snapshot, cl_context context, cl_command_queue queue)
    : snapshot_(snapshot), context_(context), queue_(queue) {
  const MemoryLayout& layout = snapshot.layout();
  for (const CopiedRegion& region : layout.regions) storage_.push_back(MakeStorage(region));

  const Launch& real = snapshot.launch();
  const auto launch = std::make_shared<Launch>();
  launch->kernel_name = real.kernel_name;
  launch->device = real.device;
  launch->range = real.range;
  launch->arguments = real.arguments;
  launch->parameters = real.parameters;
  launch->analysis = real.analysis;
  launch->info = real.info;
  launch->verdict = real.verdict;
  for (size_t i = 0; i < real.arguments.size(); ++i) {
    Argument& argument = launch->arguments[i];
    const std::optional<Placement>& place = layout.placements[i];
    if (cl_sampler sampler = snapshot.SamplerAt(i)) {
      argument.bytes = BytesOfHandle(sampler);
    } else if (const Memory* memory = real.MemoryAt(i)) {
      argument.bytes = BytesOfHandle(MakeView(*memory, *place));
    } else if (place) {
      const bool is_svm = layout.regions[place->region].kind == CopiedRegion::Kind::kSvm;
      argument.form = is_svm ? Argument::Form::kSvm : Argument::Form::kUsm;
      argument.bytes =
          BytesOfHandle(static_cast<char*>(storage_[place->region].allocation.get()) + place->offset);
    }
    argument.object.reset();
  }
  launch_ = launch;
}

cl_mem Replica::Keep(cl_mem object, const cl_int& status) {
  RequireCopied(status);
  return objects_.emplace_back(object).get();
}

Replica::Storage Replica::MakeStorage(const CopiedRegion& region) {
  cl_int status = CL_SUCCESS;
  if (region.kind == CopiedRegion::Kind::kImage) return {.object = MakeImage(*region.owner, nullptr)};
  if (region.kind == CopiedRegion::Kind::kBuffer)
    return {.object = Keep(Next().clCreateBuffer(context_, CL_MEM_READ_WRITE, region.size, nullptr, &status),
                           status)};
  void* start = nullptr;
  std::function<void(cl_context, void*)> release = Next().clSVMFree;
  if (region.kind == CopiedRegion::Kind::kSvm) {
    start = Next().clSVMAlloc(context_, CL_MEM_READ_WRITE, region.size, 0);
  } else {
    const auto allocate =
        ExtensionFunction<clDeviceMemAllocINTEL_fn>(platform().cl(), "clDeviceMemAllocINTEL");
    release = ExtensionFunction<clMemFreeINTEL_fn>(platform().cl(), "clMemFreeINTEL");
    if (allocate && release)
      start = allocate(context_, snapshot_.launch().device->cl(), nullptr, region.size, 0, &status);
  }
  RequireCopied(start ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE);
  return {.allocation =
              std::shared_ptr<void>(start, [release, context = context_, queue = queue_](void* memory) {
                Next().clFinish(queue);
                release(context, memory);
              })};
}

cl_mem Replica::MakeImage(const Memory& like, cl_mem buffer) {
  const Image& image = *like.image;
  cl_image_desc desc{};
  desc.image_type = like.type;
  for (size_t i = 0; i < 3 && image.type->axes[i].size; ++i) desc.*image.type->axes[i].size = image.size[i];
  desc.buffer = buffer;
  if (buffer && like.type == CL_MEM_OBJECT_IMAGE2D) desc.image_row_pitch = image.row_pitch;
  // Which formats a device takes depends on these.
  const cl_mem_flags access = like.flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
  cl_int status = CL_SUCCESS;
  RequireCopied(platform().version >= 12 ? CL_SUCCESS : CL_INVALID_OPERATION);
  return Keep(Next().clCreateImage(context_, access, &image.format, &desc, nullptr, &status), status);
}

cl_mem Replica::MakeView(const Memory& like, const Placement& place) {
  const CopiedRegion& region = snapshot_.layout().regions[place.region];
  cl_mem object = storage_[place.region].object;
  if (region.kind == CopiedRegion::Kind::kImage) return object;
  if (like.size < region.size) {
    const cl_buffer_region part{place.offset, like.size};
    cl_int status = CL_SUCCESS;
    object = Keep(
        Next().clCreateSubBuffer(object, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &part, &status),
        status);
  }
  return like.image ? MakeImage(like, object) : object;
}

void Replica::SetArguments(cl_kernel kernel) const {
  for (size_t i = 0; i < launch_->arguments.size(); ++i) {
    const Argument& argument = launch_->arguments[i];
    if (argument.form == Argument::Form::kSvm) {
      RequireCopied(Next().clSetKernelArgSVMPointer(kernel, i, argument.pointer()));
    } else if (argument.form == Argument::Form::kUsm) {
      RequireCopied(ExtensionFunction<clSetKernelArgMemPointerINTEL_fn>(
          platform().cl(), "clSetKernelArgMemPointerINTEL")(kernel, i, argument.pointer()));
    } else {
      RequireCopied(Next().clSetKernelArg(kernel, i, argument.size,
                                          argument.bytes.empty() ? nullptr : argument.bytes.data()));
    }
  }
}

void Replica::Write(const Contents& contents) const {
  for (size_t i = 0; i < storage_.size(); ++i) {
    const CopiedRegion& region = snapshot_.layout().regions[i];
    const void* from = contents[i].data();
    if (region.is_allocation()) {
      RequireCopied(EnqueueAllocationCopy(platform(), region.kind, queue_, storage_[i].allocation.get(), from,
                                          region.size, {}, nullptr));
      RequireCopied(Next().clFinish(queue_));
    } else if (region.kind == CopiedRegion::Kind::kImage) {
      RequireCopied(Next().clEnqueueWriteImage(queue_, storage_[i].object, CL_TRUE, kFirstPixel.data(),
                                               region.owner->image->size.data(), 0, 0, from, 0, nullptr,
                                               nullptr));
    } else {
      RequireCopied(Next().clEnqueueWriteBuffer(queue_, storage_[i].object, CL_TRUE, 0, region.size, from, 0,
                                                nullptr, nullptr));
    }
  }
}

Contents Replica::Read(const std::vector<bool>& wanted) const {
  Contents contents(storage_.size());
  for (size_t i = 0; i < storage_.size(); ++i) {
    if (!wanted[i]) continue;
    const CopiedRegion& region = snapshot_.layout().regions[i];
    contents[i].resize(region.size);
    void* to = contents[i].data();
    if (region.is_allocation()) {
      RequireCopied(EnqueueAllocationCopy(platform(), region.kind, queue_, to, storage_[i].allocation.get(),
                                          region.size, {}, nullptr));
      RequireCopied(Next().clFinish(queue_));
    } else if (region.kind == CopiedRegion::Kind::kImage) {
      RequireCopied(Next().clEnqueueReadImage(queue_, storage_[i].object, CL_TRUE, kFirstPixel.data(),
                                              region.owner->image->size.data(), 0, 0, to, 0, nullptr,
                                              nullptr));
    } else {
      RequireCopied(Next().clEnqueueReadBuffer(queue_, storage_[i].object, CL_TRUE, 0, region.size, to, 0,
                                               nullptr, nullptr));
    }
  }
  return contents;
}

}  // namespace clsan
