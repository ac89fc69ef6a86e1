#include "layer/programs/option_reading.h"

#include "common/hash.h"
#include "common/text.h"
#include "support/os/files.h"

namespace clsan {
namespace {

using OptionKind = BuildOption::Kind;

// Those that programs test most. __FILE__ would keep the probe out of the driver's cache.
constexpr std::string_view kUsualNames =
    "__OPENCL_C_VERSION__ __OPENCL_VERSION__ __opencl_c_generic_address_space __NVPTX__ "
    "cl_khr_fp64 cl_amd_fp64 cl_khr_fp16 CL_VERSION_1_0 CL_VERSION_1_1 CL_VERSION_1_2 CL_VERSION_2_0 "
    "CL_VERSION_3_0 __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __FAST_RELAXED_MATH__ __EMBEDDED_PROFILE__ "
    "__cplusplus __OPENCL_CPP_VERSION__ __CUDACC__ __clang__ __GNUC__ __APPLE__ _MSC_VER __STDC_VERSION__ "
    "NULL M_PI FLT_MAX FP_FAST_FMAF __opencl_c_fp64 cl_khr_subgroups cl_intel_subgroups "
    "__COUNTER__ __INCLUDE_LEVEL__ "
    "__has_builtin __has_attribute __has_feature __has_extension __has_include";

std::vector<std::string> UsualQuestions(const Device& device) {
  std::vector<std::string> names;
  for (const std::string_view list : {kUsualNames, std::string_view(device.info().extensions)}) {
    for (const std::string_view name : Split(list, ' ')) {
      if (!name.empty()) names.emplace_back(name);
    }
  }
  return names;
}

// The text that # made a string of. It has left the backslashes outside literals as they were.
std::string Unescape(std::string_view literal) {
  std::string text;
  for (size_t i = 0; i < literal.size(); ++i) {
    if (literal.substr(i).starts_with("\\\"") || literal.substr(i).starts_with("\\\\")) ++i;
    text += literal[i];
  }
  return text;
}

Unchecked UnclearOption(const BuildOption& option, const char* remedy) {
  return {fmt::format("the driver does not reveal how it reads the build option {}", Printable(option.text)),
          remedy};
}

}  // namespace

OptionReading::OptionReading(const DriverProbe& probe, const std::string& options) : probe_(probe) {
  for (const BuildOption& option : SplitOptions(options)) options_.push_back({option, false, option.Plain()});
  for (const BuildOption& option : SplitOptions(AddedOptions(probe.device())))
    options_.push_back({option, true, option.Plain()});
  for (const Option& option : options_) {
    if (option.kind != OptionKind::kUnknown) continue;
    obstacle_ = MatchesGlob("-cl-std=*++*", option.meaning)
                    ? Unchecked{"the source is C++ for OpenCL",
                                "build the kernel from OpenCL C source while checking"}
                    : Unchecked{fmt::format("clsan does not know what the build option {} does to the source",
                                            Printable(option.text)),
                                "leave that option out while checking"};
    return;
  }
  ReadGaps();
  ReadQuotedMacros();
  for (const Option& option : options_) {
    if (option.kind != OptionKind::kCompiler) continue;
    if (!option.is_added) {
      for_compiler_ += option.text + " ";
    } else if (option.meaning.starts_with("-cl-std=") || option.meaning == "-cl-uniform-work-group-size") {
      // The driver adds these again, but launches are judged by them too.
      added_language_ += option.text + " ";
    }
  }
}

// Intel's runtime takes a line break for a part of a word, and Clang then ends the macro there.
void OptionReading::ReadGaps() {
  for (size_t i = 1; i < options_.size() && !obstacle_; ++i) {
    const std::string& gap = options_[i].gap;
    if (gap.empty() || gap.back() == ' ') continue;
    const auto answers = probe_.Ask(fmt::format("-DCLSAN_A=1{}-DCLSAN_B=1 ", gap), {"CLSAN_A", "CLSAN_B"});
    const bool first_is_whole = answers && answers->at("CLSAN_A") == "1";
    if (first_is_whole && answers->at("CLSAN_B") == "1") continue;
    if (first_is_whole && options_[i - 1].meaning.starts_with("-D")) {
      options_.erase(options_.begin() + static_cast<ptrdiff_t>(i--));
    } else {
      obstacle_ = UnclearOption(options_[i], "put spaces between the options");
    }
  }
}

void OptionReading::ReadQuotedMacros() {
  const auto is_quoted = [](const Option& option) {
    return option.meaning.starts_with("-D") && option.text.find_first_of("\"'\\") != std::string::npos;
  };
  // A sample of each form, named after it.
  const auto name_of = [](const Option& option) {
    return fmt::format("CLSAN_{:x}", Hash(OptionForm(option).text));
  };
  // Quoted twice, so that its own escapes survive.
  const auto question_of = [&](const Option& option) { return "CLSAN_EXPAND((" + name_of(option) + "))"; };
  std::map<std::string, std::string> samples;
  for (const Option& option : options_) {
    if (is_quoted(option)) samples[question_of(option)] = OptionForm(option, name_of(option)).text;
  }
  if (samples.empty() || obstacle_) return;
  std::string sample_options;
  std::vector<std::string> questions;
  for (const auto& [question, sample] : samples) {
    questions.push_back(question);
    sample_options += sample + " ";
  }
  const auto answers = probe_.Ask(sample_options, questions);
  for (Option& option : options_) {
    if (!is_quoted(option)) continue;
    const std::string answer = answers ? answers->at(question_of(option)).value_or("") : "";
    constexpr size_t kWrapping = 2;  // "( and )"
    const bool is_defined = answer.size() >= 2 * kWrapping && !answer.contains(name_of(option));
    const auto value =
        is_defined
            ? OptionForm(option).FillIn(Unescape(answer.substr(kWrapping, answer.size() - 2 * kWrapping)))
            : std::nullopt;
    if (!value) {
      obstacle_ = UnclearOption(option, "define that macro in the source, or without quotes");
      return;
    }
    option.meaning = fmt::format("-D{}={}", option.Head(), *value);
  }
}

// Of the names that both the program's options and the driver define, those where the options change nothing.
std::optional<std::set<std::string>> OptionReading::NamesThatTheDriverKeeps(
    const MacroValues& answers) const {
  std::set<std::string> added;
  for (const Option& option : options_) {
    if (option.kind == OptionKind::kMacro && option.is_added) added.insert(option.Name());
  }
  std::string contested = for_compiler_;
  std::vector<std::string> questions;
  for (const Option& option : options_) {
    if (option.kind != OptionKind::kMacro || option.is_added) continue;
    const std::string name = option.Name();
    const auto own = answers.find(name);
    if (own == answers.end() || (!own->second && !added.contains(name))) continue;
    contested += option.text + " ";
    questions.push_back(own->second == name ? option.Head() : name);
  }
  std::set<std::string> kept;
  if (questions.empty()) return kept;
  const auto without = probe_.Ask(for_compiler_, questions);
  const auto with = probe_.Ask(contested, questions);
  if (!without || !with) return std::nullopt;
  for (const std::string& question : questions) {
    if (with->at(question) == without->at(question)) kept.insert(question.substr(0, question.find('(')));
  }
  return kept;
}

bool OptionReading::Complete(AnalysisRequest& request, std::vector<std::string> questions) const {
  for (const Option& option : options_) {
    if (option.kind == OptionKind::kMacro && option.is_added) questions.push_back(option.Name());
  }
  auto answers = probe_.Ask(for_compiler_, questions, UsualQuestions(probe_.device()));
  const auto kept = answers ? NamesThatTheDriverKeeps(*answers) : std::nullopt;
  if (!kept) return false;
  answers->merge(request.macros);
  request.macros = std::move(*answers);
  request.options.clear();
  request.include_folders.clear();
  request.added_macros.clear();
  std::set<std::string> defined_by_program;
  for (const Option& option : options_) {
    if (option.kind == OptionKind::kFolder) {
      request.include_folders.push_back({option.meaning.substr(2), OptionForm(option).text});
    } else if (option.kind != OptionKind::kMacro) {
      request.options.push_back(option.meaning);
    } else if (const std::string name = option.Name(); !option.is_added) {
      if (kept->contains(name)) continue;
      defined_by_program.insert(name);
      request.options.push_back(option.meaning);
    } else if (const auto& value = request.macros.at(name)) {
      request.added_macros.push_back(name);
      if (!defined_by_program.contains(name))
        request.options.push_back(*value == name ? option.meaning : fmt::format("-D{}={}", name, *value));
    }
  }
  return true;
}

}  // namespace clsan
