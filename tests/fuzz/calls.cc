// Sequences of calls whose arguments are made up from their types.
#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <tuple>

#include "tests/fuzz/harness.h"

namespace clsan {
namespace {

class RandomProgram {
 public:
  explicit RandomProgram(FuzzedDataProvider& input) : input_(input) {
    for (cl_command_queue& queue : queues_)
      queue = api_.clCreateCommandQueue(harness_.context, harness_.device, Number() & 1, nullptr);
    Keep(api_.clCreateBuffer(harness_.context, 0, 256, nullptr, nullptr));
  }
  RandomProgram(const RandomProgram&) = delete;
  RandomProgram& operator=(const RandomProgram&) = delete;

  ~RandomProgram() {
    for (cl_command_queue queue : queues_) api_.clFinish(queue);
    for (cl_event event : events_) api_.clReleaseEvent(event);
    api_.clReleaseKernel(kernel_);
    std::ranges::for_each(owned_, api_.clReleaseMemObject);
    std::ranges::for_each(queues_, api_.clReleaseCommandQueue);
  }

  void Step() {
    OneOf(api_.clCreateBuffer, api_.clCreateImage, api_.clCreateSubBuffer, api_.clEnqueueReadBuffer,
          api_.clEnqueueWriteBuffer, api_.clEnqueueCopyBuffer, api_.clEnqueueFillBuffer,
          api_.clEnqueueReadBufferRect, api_.clEnqueueWriteBufferRect, api_.clEnqueueCopyBufferRect,
          api_.clEnqueueReadImage, api_.clEnqueueWriteImage, api_.clEnqueueCopyImage, api_.clEnqueueFillImage,
          api_.clEnqueueCopyImageToBuffer, api_.clEnqueueCopyBufferToImage, api_.clEnqueueNDRangeKernel,
          api_.clEnqueueBarrierWithWaitList, api_.clEnqueueUnmapMemObject, api_.clSetKernelArg,
          api_.clFinish);
    if (Number() == 1 && !owned_.empty()) {
      api_.clReleaseMemObject(owned_.back());
      owned_.pop_back();
    }
  }

 private:
  template <class... Entries>
  void OneOf(Entries... entries) {
    size_t chosen = input_.ConsumeIntegralInRange<size_t>(0, sizeof...(Entries) - 1);
    ((chosen-- == 0 ? Call(entries) : void()), ...);
  }

  template <class Result, class... Args>
  void Call(Result (*entry)(Args...)) {
    // Braces fix the order of evaluation.
    const Result result = std::apply(entry, std::tuple<Args...>{Make(static_cast<Args*>(nullptr))...});
    if constexpr (std::is_same_v<Result, cl_mem>) Keep(result);
  }

  void Keep(cl_mem memory) {
    if (!memory) return;
    owned_.push_back(memory);
    known_.push_back(memory);
  }

  size_t Number() {
    return input_.PickValueInArray<size_t>(
        {0, 1, 2, 3, 4, 8, 16, 32, 63, 64, 128, 256, 257, size_t{1} << 63, SIZE_MAX - 3, SIZE_MAX});
  }
  template <class T>
  T* Maybe(T* pointer) {
    return input_.ConsumeIntegral<uint8_t>() == 255 ? nullptr : pointer;
  }
  size_t* Numbers() { return numbers_.emplace_back(std::array{Number(), Number(), Number()}).data(); }

  size_t Make(size_t*) { return Number(); }
  cl_uint Make(cl_uint*) {
    return input_.PickValueInArray<cl_uint>({0, 1, 2, 3, CL_BUFFER_CREATE_TYPE_REGION});
  }
  // Loaders turn away a NULL first argument, but there is none below the layer here.
  cl_context Make(cl_context*) { return harness_.context; }
  cl_kernel Make(cl_kernel*) { return kernel_; }
  cl_command_queue Make(cl_command_queue*) { return queues_[input_.ConsumeBool()]; }
  cl_mem Make(cl_mem*) { return Maybe(known_[input_.ConsumeIntegralInRange<size_t>(0, known_.size() - 1)]); }
  cl_int* Make(cl_int**) { return nullptr; }
  cl_event* Make(cl_event**) { return input_.ConsumeBool() ? &events_.emplace_back() : nullptr; }
  const size_t* Make(const size_t**) { return Maybe(Numbers()); }
  void* Make(void**) { return input_.ConsumeBool() ? host_.data() : nullptr; }

  const void* Make(const void**) {
    size_t* numbers = Numbers();
    std::ranges::copy_n(numbers, 3, host_.begin());
    if (input_.ConsumeBool()) host_[0] = reinterpret_cast<size_t>(Make(static_cast<cl_mem*>(nullptr)));
    return Maybe(host_.data());
  }

  const cl_event* Make(const cl_event**) {
    for (size_t i = 0; i < std::min<size_t>(3, events_.size()); ++i)
      wait_list_[i] = events_[events_.size() - 1 - i];
    return input_.ConsumeBool() ? wait_list_.data() : nullptr;
  }

  const cl_image_format* Make(const cl_image_format**) {
    format_ = {input_.ConsumeIntegralInRange<cl_uint>(CL_R, CL_ABGR + 1),
               input_.ConsumeIntegralInRange<cl_uint>(CL_SNORM_INT8, CL_FLOAT + 3)};
    return Maybe(&format_);
  }

  const cl_image_desc* Make(const cl_image_desc**) {
    desc_ = {input_.ConsumeIntegralInRange<cl_uint>(CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE1D_ARRAY),
             Number(),
             Number(),
             Number(),
             Number(),
             Number(),
             Number()};
    return Maybe(&desc_);
  }

  FuzzedDataProvider& input_;
  const Harness& harness_ = Harness::Get();
  const cl_icd_dispatch& api_ = *harness_.api;
  cl_kernel kernel_ = api_.clCloneKernel(harness_.kernel, nullptr);
  std::array<cl_command_queue, 2> queues_{};
  std::vector<cl_mem> owned_, known_;
  std::deque<cl_event> events_;
  std::deque<std::array<size_t, 3>> numbers_;
  // As long as the greatest count that is made up.
  std::vector<cl_event> wait_list_ = std::vector<cl_event>(CL_BUFFER_CREATE_TYPE_REGION);
  std::vector<size_t> host_ = std::vector<size_t>(1 << 12);
  cl_image_format format_{};
  cl_image_desc desc_{};
};

}  // namespace

void FuzzCalls(FuzzedDataProvider& input) {
  RandomProgram program(input);
  while (input.remaining_bytes()) program.Step();
}

}  // namespace clsan
