#include "tools/builder/workshop.h"

#include "support/driver/device_identity.h"
#include "support/os/self.h"

namespace clsan {
namespace {

template <class Handle, class Function, class... Subject>
std::vector<Handle> ListHandles(Function list, Subject... subject) {
  cl_uint count = 0;
  list(subject..., 0, nullptr, &count);
  std::vector<Handle> handles(count);
  if (count && list(subject..., count, handles.data(), nullptr) != CL_SUCCESS) handles.clear();
  return handles;
}

}  // namespace

bool OpenLoader(const char* path) {
  void* loader = OpenLibrary(path);
  if (!loader) return false;
#define CLSAN_API(slot, ...) \
  next_dispatch.slot = reinterpret_cast<decltype(next_dispatch.slot)>(SymbolIn(loader, #slot));
#define CLSAN_EXTENSION(...)
#include "support/driver/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  return Next().clGetPlatformIDs != nullptr;
}

std::unique_ptr<Workshop> Workshop::Open(const std::string& identity) {
  for (cl_platform_id platform : ListHandles<cl_platform_id>(Next().clGetPlatformIDs)) {
    // Drivers start their devices when asked for them, so other platforms are not asked.
    if (!identity.ends_with(QueryText(Next().clGetPlatformInfo, platform, CL_PLATFORM_VERSION))) continue;
    for (cl_device_id device :
         ListHandles<cl_device_id>(Next().clGetDeviceIDs, platform, CL_DEVICE_TYPE_CPU)) {
      if (DeviceIdentity(device, platform) != identity) continue;
      cl_context context = Next().clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
      return context ? std::make_unique<Workshop>(context, device) : nullptr;
    }
  }
  return nullptr;
}

Workshop::Workshop(cl_context context, cl_device_id device)
    : context_(context), device_(device), queue_(Next().clCreateCommandQueue(context, device, 0, nullptr)) {}

bool Workshop::CanRehearse() {
  if (can_rehearse_) return *can_rehearse_;
  const Compiled canary =
      Compile(context_, device_, {{"kernel void k(global int* ran) { *ran = 1; }"}, {""}});
  const Owned<cl_kernel> kernel(Next().clCreateKernel(canary.program.get(), "k", nullptr));
  cl_int ran = 0;
  const Owned<cl_mem> buffer(
      Next().clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, sizeof ran, &ran, nullptr));
  cl_mem handle = buffer.get();
  can_rehearse_ =
      Next().clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<void*>(&handle)) == CL_SUCCESS &&
      Next().clEnqueueTask(queue_, kernel.get(), 0, nullptr, nullptr) == CL_SUCCESS &&
      Next().clEnqueueReadBuffer(queue_, handle, CL_TRUE, 0, sizeof ran, &ran, 0, nullptr, nullptr) ==
          CL_SUCCESS &&
      !ran;
  return *can_rehearse_;
}

void Workshop::SetPlaceholder(cl_kernel kernel, cl_uint index, ParameterKind kind) {
  const auto set = [&](size_t size, const void* value) {
    return Next().clSetKernelArg(kernel, index, size, value) == CL_SUCCESS;
  };
  if (kind == ParameterKind::kImage) {
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    if (!image_)
      image_ = Next().clCreateImage2D(context_, CL_MEM_READ_WRITE, &format, 1, 1, 0, nullptr, nullptr);
    set(sizeof(cl_mem), static_cast<void*>(&image_));
  } else if (kind == ParameterKind::kSampler) {
    if (!sampler_)
      sampler_ = Next().clCreateSampler(context_, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, nullptr);
    set(sizeof(cl_sampler), static_cast<void*>(&sampler_));
  } else if (!set(sizeof(cl_mem), nullptr)) {
    // It is no pointer, and no query gives the size of a value.
    static constexpr std::array<char, 4096> kZeros{};
    size_t size = 1;
    while (size <= kZeros.size() && !set(size, kZeros.data())) ++size;
  }
}

// A launch that the driver rejects is the layer's to explain, when it makes the same.
void Workshop::Rehearse(cl_program program, const Rehearsal& rehearsal) {
  const Owned<cl_kernel> kernel(Next().clCreateKernel(program, rehearsal.kernel.c_str(), nullptr));
  const auto count = Query<cl_uint>(Next().clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i)
    SetPlaceholder(kernel.get(), i,
                   i < rehearsal.parameters.size() ? rehearsal.parameters[i] : ParameterKind::kValue);
  Next().clEnqueueNDRangeKernel(
      queue_, kernel.get(), rehearsal.global.size(), rehearsal.offset.data(), rehearsal.global.data(),
      rehearsal.local.empty() ? nullptr : rehearsal.local.data(), 0, nullptr, nullptr);
  Next().clFinish(queue_);
}

BuilderReply Workshop::Build(const BuilderRequest& request) {
  const Compiled twin = Compile(context_, device_, request.job);
  if (twin.status != CL_SUCCESS) return {BuilderReply::Stage::kRejected};
  const bool rehearses = request.rehearsal && CanRehearse();
  if (rehearses) Rehearse(twin.program.get(), *request.rehearsal);
  // Failing a rehearsal, asking for the binary is what makes the compiler run to its end.
  const bool takes_binary = request.wants_binary || !rehearses;
  return {BuilderReply::Stage::kBuilt, takes_binary ? BinaryOfTwin(twin.program.get()) : ""};
}

}  // namespace clsan
