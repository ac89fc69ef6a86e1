#include "layer/kernel/macro_probe.h"

#include "common/text.h"
#include "layer/kernel/cache.h"
#include "layer/kernel/owned.h"
#include "layer/os/process.h"

namespace clsan {
namespace {

// Those that decide the dialect, and those that programs test most.
constexpr std::string_view kUsualNames =
    "__OPENCL_C_VERSION__ __OPENCL_VERSION__ __opencl_c_generic_address_space __NVPTX__ "
    "cl_khr_fp64 cl_amd_fp64 cl_khr_fp16 CL_VERSION_1_0 CL_VERSION_1_1 CL_VERSION_1_2 CL_VERSION_2_0 "
    "CL_VERSION_3_0 __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __FAST_RELAXED_MATH__ __EMBEDDED_PROFILE__ "
    "__cplusplus __OPENCL_CPP_VERSION__ __CUDACC__ __clang__ __GNUC__ __APPLE__ _MSC_VER __STDC_VERSION__ "
    "NULL M_PI FLT_MAX FP_FAST_FMAF __opencl_c_fp64 cl_khr_subgroups cl_intel_subgroups";

constexpr const char* kProbeHead = R"(
#define CLSAN_QUOTE(x) #x
#define CLSAN_EXPAND(x) CLSAN_QUOTE(x)
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_generic_address_space
#define __clsan_has_generic 1
#endif
__constant char clsan_answer[] =
)";

// PoCL 3.1 announces a generic address space that it does not have, so the first answer is tested.
constexpr const char* kProbeTail = R"(;
__kernel void clsan_probe(__global char* out, uint size) {
  for (uint i = 0; i < size; ++i) out[i] = i < sizeof clsan_answer ? clsan_answer[i] : 0;
#if defined __clsan_has_generic && defined __clang__
  out[1] -= __builtin_types_compatible_p(int*, __private int*);
#endif
}
)";

// Each name yields a line: "-" where it is undefined, else its expansion in parentheses.
std::string ProbeSource(const std::vector<std::string>& names) {
  std::string source = kProbeHead;
  for (const std::string& name : names) {
    source += fmt::format("#ifdef {0}\nCLSAN_EXPAND(({0})) \"\\n\"\n#else\n\"-\\n\"\n#endif\n", name);
  }
  return source + kProbeTail;
}

std::optional<std::string> RunProbe(cl_context context, cl_device_id device, const std::string& options,
                                    const std::vector<std::string>& names) {
  const Owned<cl_program> program = CreateProgram(context, ProbeSource(names));
  if (!program || Next().clBuildProgram(program.get(), 1, &device, (options + "-w").c_str(), nullptr,
                                        nullptr) != CL_SUCCESS)
    return std::nullopt;
  const auto size = static_cast<cl_uint>(4096 + 64 * names.size());
  const Owned<cl_kernel> kernel(Next().clCreateKernel(program.get(), "clsan_probe", nullptr));
  const Owned<cl_mem> buffer(Next().clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, nullptr, nullptr));
  const Owned<cl_command_queue> queue(Next().clCreateCommandQueue(context, device, 0, nullptr));
  if (!kernel || !buffer || !queue) return std::nullopt;
  cl_mem out = buffer.get();
  const size_t one = 1;
  std::string answer(size, '\0');
  const bool ran =
      Next().clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<void*>(&out)) == CL_SUCCESS &&
      Next().clSetKernelArg(kernel.get(), 1, sizeof size, &size) == CL_SUCCESS &&
      Next().clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr) ==
          CL_SUCCESS &&
      Next().clEnqueueReadBuffer(queue.get(), out, CL_TRUE, 0, size, answer.data(), 0, nullptr, nullptr) ==
          CL_SUCCESS;
  return ran ? std::optional(answer) : std::nullopt;
}

// Keeps the answers for this run even where nothing can be stored.
struct Answers {
  ForkSafeMutex mutex;
  std::map<std::string, MacroValues> by_key;
};

MacroValues Merge(const std::string& key, MacroValues more) {
  static auto& answers = *new Answers;
  const std::lock_guard lock(answers.mutex);
  MacroValues& known = answers.by_key[key];
  known.merge(more);
  return known;
}

}  // namespace

std::optional<MacroValues> DriverMacros(cl_context context, const Device& device, const std::string& options,
                                        const std::vector<std::string>& names) {
  const std::string key = CacheKey("macros", {CompilerIdentity(device), options});
  const auto stored = CacheLoad(key);
  MacroValues known = Merge(key, stored ? Decode<MacroValues>(*stored) : MacroValues());
  std::vector<std::string> wanted;
  const auto want = [&](std::string_view name) {
    if (known.try_emplace(std::string(name)).second) wanted.emplace_back(name);
  };
  std::ranges::for_each(Split(kUsualNames, ' '), want);
  std::ranges::for_each(names, want);
  if (wanted.empty()) return known;
  known.try_emplace(*wanted.insert(wanted.begin(), "__clsan_has_generic"));
  for (const std::string_view extension : Split(device.info().extensions, ' ')) {
    if (!extension.empty()) want(extension);
  }

  const auto answer = RunProbe(context, device.cl(), options, wanted);
  const auto lines = answer ? Split(*answer, '\n') : std::vector<std::string_view>();
  if (lines.size() != wanted.size() + 1) return std::nullopt;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (lines[i] != "-") known[wanted[i]] = lines[i].substr(1, lines[i].size() - 2);
  }
  known = Merge(key, std::move(known));
  CacheStore(key, Encode(known));
  return known;
}

std::string CompilerIdentity(const Device& device) {
  return device.info().identity + Environment("POCL_EXTRA_BUILD_FLAGS") +
         Environment("AMD_OCL_BUILD_OPTIONS") + Environment("AMD_OCL_BUILD_OPTIONS_APPEND");
}

}  // namespace clsan
