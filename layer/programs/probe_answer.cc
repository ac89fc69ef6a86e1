#include "layer/programs/probe_answer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <thread>

#include "common/sizes.h"
#include "common/text.h"
#include "support/driver/compile.h"

namespace clsan {

// Its names are ones that no option defines.
const char* const kProbeKernel = R"(
#if defined __clsan_has_generic && defined __clang__
__attribute__((reqd_work_group_size(1 + __builtin_types_compatible_p(int*, __private int*), 1, 1)))
#endif
__kernel void clsan_probe(__global char* clsan_out, unsigned clsan_size) {
  for (unsigned clsan_i = 0; clsan_i < clsan_size; ++clsan_i)
    clsan_out[clsan_i] = clsan_i < sizeof clsan_answer ? clsan_answer[clsan_i] : 0;
}
)";

namespace {

constexpr std::string_view kAnswerMark = "clsan-answer:";

// It may be there several times, and must be the same each time: a compiler may also keep a part of it.
std::optional<std::string> AnswerInBytes(std::string_view bytes) {
  std::optional<std::string_view> answer;
  for (size_t at = bytes.find(kAnswerMark); at != std::string_view::npos;
       at = bytes.find(kAnswerMark, at + 1)) {
    std::string_view found = bytes.substr(at + kAnswerMark.size());
    found = found.substr(0, found.find('\0'));
    if (answer && answer != found) return std::nullopt;
    answer = found;
  }
  return answer ? std::optional(std::string(*answer)) : std::nullopt;
}

// NVIDIA's binaries are assembly, with a list of decimal numbers for a string.
std::optional<std::string> AnswerInAssembly(std::string_view text) {
  const std::vector<int> mark(kAnswerMark.begin(), kAnswerMark.end());
  const size_t start = text.find(fmt::format("{{{}", fmt::join(mark, ", ")));
  if (start == std::string_view::npos) return std::nullopt;
  std::string bytes;
  for (std::string_view number : Split(text.substr(start + 1, text.find('}', start) - start - 1), ',')) {
    number = Trim(number);
    int byte = 0;
    if (std::from_chars(number.begin(), number.end(), byte).ec != std::errc()) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return AnswerInBytes(bytes);
}

// The last resort gives up on a device that does not get to it.
std::optional<std::string> AnswerByRunning(cl_context context, cl_device_id device, cl_kernel kernel,
                                           size_t items, cl_uint size) {
  const Owned<cl_mem> buffer(Next().clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, nullptr, nullptr));
  Owned<cl_command_queue> queue(Next().clCreateCommandQueue(context, device, 0, nullptr));
  if (!buffer || !queue) return std::nullopt;
  cl_mem out = buffer.get();
  auto bytes = std::make_unique<std::string>(size, '\0');
  cl_event read = nullptr;
  if (Next().clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&out)) != CL_SUCCESS ||
      Next().clSetKernelArg(kernel, 1, sizeof size, &size) != CL_SUCCESS ||
      Next().clEnqueueNDRangeKernel(queue.get(), kernel, 1, nullptr, &items, &items, 0, nullptr, nullptr) !=
          CL_SUCCESS ||
      Next().clEnqueueReadBuffer(queue.get(), out, CL_FALSE, 0, size, bytes->data(), 0, nullptr, &read) !=
          CL_SUCCESS)
    return std::nullopt;
  const Owned<cl_event> owned(read);
  Next().clFlush(queue.get());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!IsDone(read) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  if (IsDone(read)) return AnswerInBytes(*bytes);
  // The read may still happen, and some drivers wait for it when its queue is released.
  std::ignore = bytes.release();
  std::ignore = queue.release();
  return std::nullopt;
}

}  // namespace

std::optional<ProbeAnswer> ReadAnswer(cl_context context, cl_device_id device, cl_program program,
                                      size_t max_bytes) {
  const Owned<cl_kernel> kernel(Next().clCreateKernel(program, "clsan_probe", nullptr));
  if (!kernel) return std::nullopt;
  const size_t items = std::max<size_t>(Query<Triple>(Next().clGetKernelWorkGroupInfo, kernel.get(), device,
                                                      CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0],
                                        1);
  const std::string binary = BinaryOfTwin(program);
  return AnswerInBytes(binary)
      .or_else([&] { return AnswerInAssembly(binary); })
      .or_else([&] { return AnswerByRunning(context, device, kernel.get(), items, max_bytes); })
      .transform([&](std::string text) { return ProbeAnswer{std::move(text), items > 1}; });
}

}  // namespace clsan
