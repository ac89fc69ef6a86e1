#include "layer/kernel/analyzer_client.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>

#include "layer/os/process.h"
#include "layer/os/symbols.h"
#include "layer/report/reporter.h"

namespace clsan {
namespace {

const std::string& AnalyzerPath() {
  static const auto& path =
      *new std::string(Config().analyzer.empty() ? OwnFolder() + "/clsan/clsan-analyzer" : Config().analyzer);
  return path;
}

template <class Reply>
Reply Ask(const char* mode, const std::string& request, Reply (*decode)(std::string_view)) {
  const ChildOutput child =
      RunChild({AnalyzerPath(), mode}, request, std::chrono::seconds(Config().analyzer_seconds));
  if (!child.failure.empty()) return {.failure = child.failure};
  try {
    return decode(child.output);
  } catch (const std::exception&) {
    return {.failure = "the analyzer crashed or was killed"};
  }
}

void Require(bool holds) {
  if (!holds) throw std::runtime_error("the analysis is inconsistent");
}

void Validate(const SummaryProgram& summary, const KernelInfo& kernel) {
  const auto& code = summary.code;
  Require(summary.variable_count <= code.size());
  std::vector<size_t> loop_ends;
  for (size_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    const auto value = static_cast<uint64_t>(instruction.value);
    Require(instruction.op <= Op::kCheckCoordinate && instruction.type.bits >= 8 &&
            instruction.type.bits <= 64);
    const int32_t operands[] = {instruction.a, instruction.b, instruction.c};
    for (int operand = 0; operand < OperandCount(instruction.op); ++operand)
      Require(static_cast<size_t>(operands[operand]) < i);
    if (instruction.op == Op::kGet || instruction.op == Op::kSet) Require(value < summary.variable_count);
    if (instruction.op == Op::kArgument) Require(value >> 32 < kernel.parameters.size());
    if (IsCheck(instruction.op)) Require(std::ranges::binary_search(kernel.sites, SiteOf(instruction)));
    if (instruction.op == Op::kLoop) {
      const LoopSummary& loop = summary.loops.at(value);
      Require(loop.end > i && loop.end < (loop_ends.empty() ? code.size() : loop_ends.back()));
      Require(std::ranges::all_of(loop.modified,
                                  [&](uint32_t variable) { return variable < summary.variable_count; }));
      loop_ends.push_back(loop.end);
    }
    if (!loop_ends.empty() && loop_ends.back() == i) loop_ends.pop_back();
  }
}

}  // namespace

const std::string& AnalyzerIdentity() {
  static const auto& identity = *new std::string([] {
    struct stat status{};
    stat(AnalyzerPath().c_str(), &status);
    return fmt::format("{} {} {}.{}", CLSAN_VERSION, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec);
  }());
  return identity;
}

Analysis DecodeAnalysis(std::string_view bytes) {
  Analysis analysis = Decode<Analysis>(bytes);
  for (const KernelInfo& kernel : analysis.kernels) {
    for (const auto* sites : {&kernel.sites, &kernel.barriers})
      Require(std::ranges::is_sorted(*sites) && (sites->empty() || sites->back() < analysis.sites.size()));
    Require(std::ranges::all_of(kernel.parameters, [](const Parameter& parameter) {
      return parameter.lanes > 0 && parameter.alignment > 0 && parameter.kind <= ParameterKind::kQueue;
    }));
    if (kernel.summary) Validate(*kernel.summary, kernel);
  }
  for (const Site& site : analysis.sites)
    Require(site.alignment > 0 && std::has_single_bit(site.granule) && site.space <= Space::kGeneric);
  for (const DeclaredObject& object : analysis.objects) Require(object.space <= Space::kGeneric);
  return analysis;
}

Analysis RunAnalysis(const AnalysisRequest& request) {
  return Ask("analyze", Encode(request), DecodeAnalysis);
}

TwinSource RunTwinWriter(const TwinRequest& request) {
  return Ask("twin", Encode(request), Decode<TwinSource>);
}

}  // namespace clsan
