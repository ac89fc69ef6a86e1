// Buffers, images, pipes and shared allocations.
#include "layer/hook/hook.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

constexpr cl_mem_flags kKernelAccess = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags kHostAccess = CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
constexpr cl_mem_flags kPlainFlags = kKernelAccess | kHostAccess | CL_MEM_ALLOC_HOST_PTR;

void SetStorage(Memory& memory, cl_mem_flags flags, size_t size, void* host_pointer, bool imported) {
  memory.flags = flags;
  memory.used_size = memory.size = size;
  if (flags & CL_MEM_USE_HOST_PTR) memory.host_pointer = host_pointer;
  // Any flag or property that we do not know may bring data with it.
  memory.written = memory.all_defined = imported || (flags & ~kPlainFlags);
}

void SetParent(Memory& memory, const Memory& parent, size_t offset) {
  memory.parent = &parent;
  memory.storage = parent.storage;
  memory.storage_offset = parent.storage_offset + offset;
  for (const cl_mem_flags group : {kKernelAccess, kHostAccess}) {
    if (!(memory.flags & group)) memory.flags |= parent.flags & group;
  }
  memory.flags |= parent.flags & kMemImmutable;
}

void RecordByQuery(Call& call) {
  RecordResult<Memory>(call, *call.context,
                       [&](Memory& memory) { DescribeByQuery(memory, call.result<cl_mem>()); });
}

void RecordBuffer(Call& call, cl_mem_flags flags, size_t size, void* host_pointer) {
  if (call.unknown_part) return RecordByQuery(call);
  RecordResult<Memory>(call, *call.context,
                       [&](Memory& buffer) { SetStorage(buffer, flags, size, host_pointer, false); });
}

void SetImage(Memory& memory, const cl_image_format& format, const cl_image_desc& desc, cl_mem handle) {
  memory.type = desc.image_type;
  Image image{FindImageType(desc.image_type), format};
  if (!image.type) return;
  image.size = image.type->SizeOf(desc);
  image.pixel_size = PixelSize(format);
  if (!image.pixel_size)
    image.pixel_size =
        std::max<size_t>(Query<size_t>(Next().clGetImageInfo, handle, CL_IMAGE_ELEMENT_SIZE), 1);
  image.row_pitch = image.size[0] * image.pixel_size;
  if (memory.parent && memory.parent->image) image.row_pitch = memory.parent->image->row_pitch;
  if (memory.parent && desc.image_row_pitch) image.row_pitch = desc.image_row_pitch;
  image.has_mipmaps = desc.num_mip_levels > 1;
  memory.used_size = memory.size = image.row_pitch * image.size[1] * image.size[2];
  memory.image = std::make_unique<Image>(image);
}

// Which of its parent's bytes it shows is not known either, as with the planes of a video frame.
void DescribeUnknownImage(Memory& image, cl_mem handle, const Memory* parent) {
  DescribeByQuery(image, handle);
  if (!parent) return;
  Writable(*parent->storage).written = true;
  Writable(*parent).CountAsDefined();
  CountGap(
      {"the order of its commands against its parent's, since clsan does not know which bytes they share",
       "none yet"},
      "image");
}

void RecordImage(Call& call, cl_mem_flags flags, const cl_image_format& format, const cl_image_desc& desc,
                 void* host_pointer) {
  const Memory* parent = desc.buffer ? call.Find<Memory>(desc.buffer) : nullptr;
  RecordResult<Memory>(call, parent ? static_cast<const Object&>(*parent) : *call.context,
                       [&](Memory& image) {
                         if (call.unknown_part)
                           return DescribeUnknownImage(image, call.result<cl_mem>(), parent);
                         SetStorage(image, flags, 0, host_pointer, desc.buffer);
                         if (parent) SetParent(image, *parent, 0);
                         SetImage(image, format, desc, call.result<cl_mem>());
                       });
}

void RecordAllocation(Call& call, size_t size, cl_svm_mem_flags flags) {
  static std::atomic<uint64_t> count = 0;
  if (!call.result_word) return;
  const auto memory = std::make_shared<Memory>();
  SetStorage(*memory, flags, size, nullptr, true);
  memory->is_shared = true;
  memory->context = call.context;
  memory->handle = call.result<void*>();
  memory->serial = ++count;
  memory->created = call.caller();
  const std::shared_ptr<const Memory> storage(memory.get(),
                                              [memory](const Memory*) { memory->DieAsAllocation(); });
  Writable(*call.context).AddAllocation({call.result_word, size, flags, memory->created, storage});
}

}  // namespace

void DescribeByQuery(Memory& memory, cl_mem handle) {
  const auto image_size = [&](cl_image_info name) {
    return Query<size_t>(Next().clGetImageInfo, handle, name);
  };
  SetStorage(memory, Query<cl_mem_flags>(Next().clGetMemObjectInfo, handle, CL_MEM_FLAGS),
             Query<size_t>(Next().clGetMemObjectInfo, handle, CL_MEM_SIZE), nullptr, true);
  memory.has_unknown_part = true;
  memory.type = Query<cl_mem_object_type>(Next().clGetMemObjectInfo, handle, CL_MEM_TYPE);
  if (!FindImageType(memory.type)) return;
  SetImage(memory, Query<cl_image_format>(Next().clGetImageInfo, handle, CL_IMAGE_FORMAT),
           {.image_type = memory.type,
            .image_width = image_size(CL_IMAGE_WIDTH),
            .image_height = image_size(CL_IMAGE_HEIGHT),
            .image_depth = image_size(CL_IMAGE_DEPTH),
            .image_array_size = image_size(CL_IMAGE_ARRAY_SIZE),
            .num_mip_levels = Query<cl_uint>(Next().clGetImageInfo, handle, CL_IMAGE_NUM_MIP_LEVELS)},
           handle);
}

void AddMemoryRecords() {
  On<Phase::kRecord, &Api::clCreateBuffer>([](Call& call, auto, cl_mem_flags flags, size_t size, void* host,
                                              auto) { RecordBuffer(call, flags, size, host); });
  On<Phase::kRecord, &Api::clCreateBufferWithProperties, &Extension::clCreateBufferWithPropertiesINTEL>(
      [](Call& call, auto, auto* properties, cl_mem_flags flags, size_t size, void* host, auto) {
        // A property may ask for an address that kernels can use, as that of cl_ext_buffer_device_address
        // does.
        if (properties && *properties) Writable(*call.context).reveals_addresses = true;
        RecordBuffer(call, flags, size, host);
      });
  On<Phase::kRecord, &Extension::clCreateBufferNV>([](Call& call, auto, cl_mem_flags flags, auto, size_t size,
                                                      void* host,
                                                      auto) { RecordBuffer(call, flags, size, host); });
  On<Phase::kRecord, &Api::clCreateSubBuffer>([](Call& call, cl_mem handle, cl_mem_flags flags, auto,
                                                 const void* info, auto) {
    const auto& parent = call.Get<Memory>(handle);
    const auto& region = *static_cast<const cl_buffer_region*>(info);
    RecordResult<Memory>(call, parent, [&](Memory& buffer) {
      SetStorage(buffer, flags, region.size, nullptr, false);
      SetParent(buffer, parent, region.origin);
      if (call.unknown_part)
        buffer.flags = Query<cl_mem_flags>(Next().clGetMemObjectInfo, call.result<cl_mem>(), CL_MEM_FLAGS);
    });
  });
  On<Phase::kRecord, &Api::clCreateImage>([](Call& call, auto, cl_mem_flags flags, auto* format, auto* desc,
                                             void* host,
                                             auto) { RecordImage(call, flags, *format, *desc, host); });
  On<Phase::kRecord, &Api::clCreateImageWithProperties>(
      [](Call& call, auto, auto, cl_mem_flags flags, auto* format, auto* desc, void* host, auto) {
        RecordImage(call, flags, *format, *desc, host);
      });
  On<Phase::kRecord, &Api::clCreateImage2D>(
      [](Call& call, auto, cl_mem_flags flags, auto* format, size_t width, size_t height, auto, void* host,
         auto) { RecordImage(call, flags, *format, {CL_MEM_OBJECT_IMAGE2D, width, height}, host); });
  On<Phase::kRecord, &Api::clCreateImage3D>(
      [](Call& call, auto, cl_mem_flags flags, auto* format, size_t width, size_t height, size_t depth, auto,
         auto, void* host,
         auto) { RecordImage(call, flags, *format, {CL_MEM_OBJECT_IMAGE3D, width, height, depth}, host); });
  On<Phase::kRecord, &Api::clCreatePipe, &Api::clCreateFromGLBuffer, &Api::clCreateFromGLTexture,
     &Api::clCreateFromGLTexture2D, &Api::clCreateFromGLTexture3D, &Api::clCreateFromGLRenderbuffer,
     &Api::clCreateFromEGLImageKHR>([](Call& call, auto...) { RecordByQuery(call); });

  On<Phase::kRecord, &Api::clGetMemObjectInfo>([](Call& call, auto, cl_mem_info name, auto...) {
    // An extension's query may give the object's address on the device.
    if (name < CL_MEM_TYPE || name > CL_MEM_PROPERTIES) Writable(*call.context).reveals_addresses = true;
  });

  On<Phase::kRecord, &Api::clSVMAlloc>([](Call& call, auto, cl_svm_mem_flags flags, size_t size, auto) {
    RecordAllocation(call, size, flags);
  });
  // Like fine-grained SVM, USM needs no map.
  On<Phase::kRecord, &Extension::clHostMemAllocINTEL>([](Call& call, auto, auto, size_t size, auto...) {
    RecordAllocation(call, size, CL_MEM_SVM_FINE_GRAIN_BUFFER);
  });
  On<Phase::kRecord, &Extension::clDeviceMemAllocINTEL, &Extension::clSharedMemAllocINTEL>(
      [](Call& call, auto, auto, auto, size_t size, auto...) {
        RecordAllocation(call, size, CL_MEM_SVM_FINE_GRAIN_BUFFER);
      });
  On<Phase::kCommit, &Api::clSVMFree, &Extension::clMemFreeINTEL, &Extension::clMemBlockingFreeINTEL>(
      [](Call& call, auto, void* start) { Writable(*call.context).FreeAllocation(start, call.caller()); });
  Replace<&Api::clEnqueueSVMFree>([](Call& call, cl_command_queue queue, cl_uint count, void** pointers,
                                     auto callback, auto... rest) {
    // With a callback, it is the program that frees them.
    std::vector<SharedAllocation> freed;
    for (void* pointer : std::span(pointers, pointers && !callback && !call.stopped ? count : 0)) {
      if (const auto allocation = call.context->AllocationAt(pointer)) freed.push_back(*allocation);
      Writable(*call.context).FreeAllocation(pointer, call.caller(), call.queue->serial, GatesAhead(call));
    }
    const cl_int status =
        Hook<&Api::clEnqueueSVMFree>::Forward(call, queue, count, pointers, callback, rest...);
    for (const SharedAllocation& allocation : freed) {
      if (status != CL_SUCCESS) Writable(*call.context).AddAllocation(allocation);
    }
    return status;
  });
}

}  // namespace clsan
