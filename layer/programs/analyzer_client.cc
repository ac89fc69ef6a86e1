#include "layer/programs/analyzer_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "prover/validation.h"
#include "support/os/process.h"
#include "support/os/symbols.h"
#include "support/report/reporter.h"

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

}  // namespace

const std::string& AnalyzerIdentity() {
  static const auto& identity = *new std::string([] {
    std::error_code missing;
    return fmt::format("{} {} {}", CLSAN_VERSION, std::filesystem::file_size(AnalyzerPath(), missing),
                       std::filesystem::last_write_time(AnalyzerPath(), missing).time_since_epoch().count());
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
    Require(!kernel.summary || IsWellFormed(*kernel.summary, kernel));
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
