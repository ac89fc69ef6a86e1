#include "layer/programs/macro_probe.h"

#include <algorithm>
#include <set>

#include "common/questions.h"
#include "common/text.h"
#include "layer/programs/cache.h"
#include "layer/programs/include_probe.h"
#include "layer/programs/probe_answer.h"
#include "support/driver/owned.h"
#include "support/os/process.h"
#include "support/os/self.h"

namespace clsan {
namespace {

constexpr const char* kProbeHead = R"(
#define CLSAN_QUOTE(clsan_text) #clsan_text
#define CLSAN_EXPAND(clsan_text) CLSAN_QUOTE(clsan_text)
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_generic_address_space
#define __clsan_has_generic 1
#endif
)";

// Yields a line: "-" where the name is undefined, else the answer in parentheses.
std::string ProbeText(std::string_view question) {
  const std::vector<std::string_view> lines = Split(question, '\n');
  const std::string_view asked = lines[0], name = asked.substr(0, asked.find('('));
  std::string text = fmt::format("CLSAN_EXPAND(({}))", asked);
  if (IsCompilerOperator(name) && asked == name) {
    text = fmt::format("\"({})\"", name);
  } else if (name == "__has_include") {
    text = fmt::format("#if {}\n\"(1)\"\n#else\n\"(0)\"\n#endif", asked);
  } else if (lines.size() > 1) {
    text = fmt::format("#undef {0}\n#define {1}\n{2}\n#undef {0}", Split(lines[1], ' ')[0], lines[1], text);
  }
  return fmt::format("#ifdef {}\n{}\n#else\n\"-\"\n#endif\n\"\\n\"\n", name, text);
}

std::optional<MacroValues> ProbeMacros(const DriverProbe& probe, const std::string& options,
                                       std::vector<std::string> questions) {
  // Those that define a macro of their own go last, where it can disturb no other.
  std::ranges::partition(questions, [](const std::string& text) { return Split(text, '\n').size() == 1; });
  questions.insert(questions.begin(), "__clsan_has_generic");
  std::string source = fmt::format("{}{}\n", kProbeHead, kAnswerIs);
  for (const std::string& question : questions) source += ProbeText(question);
  const auto answer = probe.Run(source + ";", options, 65536 + source.size());
  const auto lines = answer ? Split(*answer, '\n') : std::vector<std::string_view>();
  if (lines.size() != questions.size() + 1) return std::nullopt;
  MacroValues answers;
  for (size_t i = 0; i < questions.size(); ++i) {
    auto& value = answers[questions[i]];
    if (lines[i] != "-") value = Trim(lines[i].substr(1, lines[i].size() - 2));
  }
  return answers;
}

Owned<cl_program> BuildProbe(cl_context context, cl_device_id device, const std::string& source,
                             const std::string& options, const std::map<std::string, std::string>& headers) {
  Owned<cl_program> program = CreateProgram(context, source);
  cl_program handle = program.get();
  if (!handle) return nullptr;
  if (headers.empty()) {
    const cl_int status = Next().clBuildProgram(handle, 1, &device, options.c_str(), nullptr, nullptr);
    return status == CL_SUCCESS ? std::move(program) : nullptr;
  }
  std::vector<Owned<cl_program>> owned;
  std::vector<cl_program> handles;
  std::vector<const char*> names;
  for (const auto& [name, text] : headers) {
    handles.push_back(owned.emplace_back(CreateProgram(context, text)).get());
    names.push_back(name.c_str());
  }
  if (Next().clCompileProgram(handle, 1, &device, options.c_str(), handles.size(), handles.data(),
                              names.data(), nullptr, nullptr) != CL_SUCCESS)
    return nullptr;
  return Owned<cl_program>(
      Next().clLinkProgram(context, 1, &device, "", 1, &handle, nullptr, nullptr, nullptr));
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

std::optional<std::string> DriverProbe::Run(const std::string& source, const std::string& options,
                                            size_t max_bytes,
                                            const std::map<std::string, std::string>& headers) const {
  const Owned<cl_program> program =
      BuildProbe(context_, device_.cl(), source + kProbeKernel, options + "-w", headers);
  if (!program) return std::nullopt;
  auto answer = ReadAnswer(context_, device_.cl(), program.get(), max_bytes);
  if (!answer) return std::nullopt;
  // Only a source whose first answer is about that address space can say so.
  if (answer->lacks_generic && answer->text.starts_with("(1")) answer->text[1] = '0';
  return std::move(answer->text);
}

std::optional<MacroValues> DriverProbe::Ask(const std::string& options,
                                            const std::vector<std::string>& questions,
                                            const std::vector<std::string>& spare) const {
  const std::string key = CacheKey("answers", {CompilerIdentity(device_), options});
  const auto stored = CacheLoad(key);
  MacroValues known = Merge(key, stored ? Decode<MacroValues>(*stored) : MacroValues());
  const size_t known_before = known.size();
  std::set<std::string> batch;
  MacroValues unsure;  // Not kept, since the cause may pass.
  for (const std::string& question : questions) {
    if (known.contains(question)) continue;
    if (IncludeQuestion::Is(question)) {
      const auto answer = ProbeInclude(*this, IncludeQuestion::Parse(question));
      (answer ? known : unsure)[question] = answer;
    } else {
      batch.insert(question);
    }
  }
  if (!batch.empty()) {
    std::ranges::copy_if(spare, std::inserter(batch, batch.end()),
                         [&](const std::string& question) { return !known.contains(question); });
    batch.erase("__clsan_has_generic");
    auto answers = ProbeMacros(*this, options, {batch.begin(), batch.end()});
    if (!answers) return std::nullopt;
    known.merge(*answers);
  }
  if (known.size() > known_before) {
    known = Merge(key, std::move(known));
    CacheStore(key, Encode(known));
  }
  known.merge(unsure);
  return known;
}

std::string AddedOptions(const Device& device) {
  // By a word in the platform's name. rusticl has none.
  constexpr std::pair<const char*, const char*> kVariables[] = {
      {"Portable Computing Language", "POCL_EXTRA_BUILD_FLAGS"},
      {"AMD", "AMD_OCL_BUILD_OPTIONS"},
      {"AMD", "AMD_OCL_BUILD_OPTIONS_APPEND"},
      {"Intel", "OPENCL_PROGRAM_COMPILE_OPTIONS"},
      {"Clover", "CLOVER_EXTRA_BUILD_OPTIONS"},
      {"Oclgrind", "OCLGRIND_BUILD_OPTIONS"}};
  const std::string platform = QueryText(
      Next().clGetPlatformInfo,
      Query<cl_platform_id>(Next().clGetDeviceInfo, device.cl(), CL_DEVICE_PLATFORM), CL_PLATFORM_NAME);
  std::string options;
  for (const auto& [word, variable] : kVariables) {
    if (platform.contains(word)) options += " " + Environment(variable);
  }
  return options;
}

std::string CompilerIdentity(const Device& device) {
  std::string identity = device.info().identity + AddedOptions(device);
  // These change the compiler's macros or its code in other ways.
  for (const char* variable :
       {"CL_CONFIG_USE_FAST_RELAXED_MATH", "CL_CONFIG_CPU_TARGET_ARCH", "IGC_ExtraOCLOptions",
        "POCL_LLVM_CPU_NAME", "POCL_KERNELLIB_NAME", "CLOVER_EXTRA_COMPILE_OPTIONS"})
    identity += '\n' + Environment(variable);
  return identity;
}

}  // namespace clsan
