#include "layer/programs/build.h"

#include <filesystem>

#include <algorithm>

#include "common/hash.h"
#include "common/text.h"
#include "layer/programs/analyzer_client.h"
#include "layer/programs/cache.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/macro_probe.h"
#include "layer/programs/option_reading.h"
#include "support/os/files.h"
#include "support/os/process.h"

namespace clsan {
namespace {

bool FilesAreUnchanged(const Analysis& analysis, const std::filesystem::path& working_folder) {
  return std::ranges::all_of(analysis.files, [&](const auto& file) {
    const std::filesystem::path path = working_folder / file.first;
    std::error_code error;
    if (file.second == 0) return !std::filesystem::is_regular_file(path, error);
    const auto content = ReadFile(path);
    return content && Hash(*content) == file.second;
  });
}

// The binaries that this process has read, which need no disk to be traced.
struct KnownBinaries {
  struct Entry {
    std::weak_ptr<const Analysis> analysis;
    Build::Recipe recipe;
  };
  ForkSafeMutex mutex;
  std::map<std::string, Entry> by_key;
};

Scope WantedScope() { return {.values = Config().checks == Checks::kAll, .nans = Config().nan}; }

KnownBinaries& TheKnownBinaries() {
  static auto& binaries = *new KnownBinaries;
  return binaries;
}

}  // namespace

Build::Build(const Context& context, std::shared_ptr<const Device> device)
    : context_(context.cl()), device_(std::move(device)) {}
Build::~Build() = default;

std::shared_ptr<Build> Build::FromSource(const Context& context, std::shared_ptr<const Device> device,
                                         std::shared_ptr<const std::string> source,
                                         const std::string& options, Headers headers) {
  auto build = std::make_shared<Build>(context, std::move(device));
  std::error_code error;
  const std::string folder = std::filesystem::current_path(error);
  build->analyze_ = [source = std::move(source), options, folder, headers = std::move(headers)](Build& self) {
    if (source->size() <= kMaxSourceBytes)
      return self.AnalyzeSource({.source = *source, .working_folder = folder, .headers = headers}, options);
    self.obstacle_ = {fmt::format("the source is larger than {} MB", kMaxSourceBytes >> 20),
                      "move large tables into buffers"};
  };
  return build;
}

std::shared_ptr<Build> Build::FromBinary(const Context& context, std::shared_ptr<const Device> device,
                                         uint64_t binary_hash) {
  auto build = std::make_shared<Build>(context, std::move(device));
  build->analyze_ = [binary_hash](Build& self) { self.AnalyzeBinary(binary_hash); };
  return build;
}

std::shared_ptr<Build> Build::ByLinking(const Context& context, std::shared_ptr<const Device> device,
                                        std::vector<std::shared_ptr<Build>> parts,
                                        const std::string& options) {
  auto build = std::make_shared<Build>(context, std::move(device));
  build->analyze_ = [parts = std::move(parts), options](Build& self) { self.AnalyzeLink(parts, options); };
  build->findings_taken_ = true;
  return build;
}

std::shared_ptr<Build> Build::Opaque(const Context& context, std::shared_ptr<const Device> device,
                                     const std::string& why) {
  auto build = std::make_shared<Build>(context, std::move(device));
  build->obstacle_ = {why, "build the kernel from OpenCL C source while checking"};
  return build;
}

std::shared_ptr<const Analysis> Build::Analyze() {
  analyzed_.Run([this] {
    try {
      if (analyze_) std::exchange(analyze_, nullptr)(*this);
    } catch (const std::exception& error) {
      obstacle_ = {fmt::format("clsan failed to analyze the program: {}", error.what()),
                   "please report this as a bug in clsan"};
    }
  });
  return analysis_;
}

bool Build::LoadAnalysis() {
  const auto stored = CacheLoad(recipe_.key);
  if (!stored) return false;
  try {
    analysis_ = std::make_shared<Analysis>(DecodeAnalysis(*stored));
  } catch (const std::exception&) {
    return false;
  }
  return true;
}

// An analysis is kept under a key made from its own content, so a binary's entry can never lead to
// that of a header's later version.
void Build::Accept(Analysis analysis) {
  if (!analysis.failure.empty()) {
    obstacle_ = {
        "the source could not be analyzed: " + analysis.failure,
        "if the analyzer is in place and the driver accepts this source, please report it as a bug in clsan"};
    if (!analysis.remedy.empty()) obstacle_.remedy = analysis.remedy;
    return;
  }
  const std::string bytes = Encode(analysis);
  recipe_.key = CacheKey("analysis", {AnalyzerIdentity(), bytes});
  CacheStore(recipe_.key, bytes);
  analysis_ = std::make_shared<Analysis>(std::move(analysis));
}

void Build::AnalyzeSource(AnalysisRequest request, const std::string& options) {
  const DriverProbe probe(context_, *device_);
  const OptionReading reading(probe, options);
  recipe_.options = {reading.for_twin()};
  if (reading.obstacle()) {
    obstacle_ = *reading.obstacle();
    return;
  }
  request.scope = WantedScope();
  request.address_bits = device_->info().address_bits;
  // The key leaves the folder out, since an analysis lists the files that it depends on.
  const std::string folder = std::exchange(request.working_folder, "");
  const std::string source_key =
      CacheKey("source", {AnalyzerIdentity(), CompilerIdentity(*device_), options, Encode(request)});
  request.working_folder = folder;
  recipe_.key = CacheLoad(source_key).value_or("none");
  if (LoadAnalysis() && FilesAreUnchanged(*analysis_, folder)) return;
  analysis_ = nullptr;

  // Each answer may bring a new branch, with new questions, to life.
  constexpr int kMaxRounds = 16;
  Analysis analysis;
  for (int round = 0; round == 0 || !analysis.unknown_macros.empty(); ++round) {
    if (round == kMaxRounds || !reading.Complete(request, analysis.unknown_macros))
      return Accept({.failure = "the driver's compiler did not reveal its macros"});
    analysis = RunAnalysis(request);
  }
  Accept(std::move(analysis));
  if (analysis_) CacheStore(source_key, recipe_.key);
}

void Build::AnalyzeLink(const std::vector<std::shared_ptr<Build>>& parts, const std::string& options) {
  std::vector<std::string> units;
  recipe_.link_options = options;
  for (const auto& part : parts) {
    const auto analysis = part ? part->Analyze() : nullptr;
    if (!analysis) {
      obstacle_ = part ? part->obstacle_
                       : Unchecked{"a part of the program was not compiled for the device",
                                   "compile every part for it"};
      return;
    }
    units.append_range(analysis->units);
    recipe_.options.insert(recipe_.options.end(), part->recipe_.options.begin(), part->recipe_.options.end());
  }
  AnalyzeUnits(std::move(units));
}

void Build::AnalyzeUnits(std::vector<std::string> units) {
  const AnalysisRequest request{.units = std::move(units), .scope = WantedScope()};
  const std::string link_key = CacheKey("link", {AnalyzerIdentity(), Encode(request)});
  recipe_.key = CacheLoad(link_key).value_or("none");
  if (LoadAnalysis()) return;
  Accept(RunAnalysis(request));
  if (analysis_) CacheStore(link_key, recipe_.key);
}

std::string Build::BinaryKey(uint64_t binary_hash) const {
  return CacheKey("binary", {AnalyzerIdentity(), CompilerIdentity(*device_), std::to_string(binary_hash)});
}

void Build::RememberBinary(uint64_t binary_hash) {
  if (!Analyze()) return;
  const std::string key = BinaryKey(binary_hash);
  CacheStore(key, fmt::format("{1}{0}{2}{0}{3}", '\0', recipe_.key, recipe_.link_options,
                              fmt::join(recipe_.options, std::string(1, '\0'))));
  const std::lock_guard lock(TheKnownBinaries().mutex);
  std::erase_if(TheKnownBinaries().by_key, [](const auto& entry) { return entry.second.analysis.expired(); });
  TheKnownBinaries().by_key[key] = {analysis_, recipe_};
}

void Build::AnalyzeBinary(uint64_t binary_hash) {
  const std::string key = BinaryKey(binary_hash);
  {
    const std::lock_guard lock(TheKnownBinaries().mutex);
    if (const auto known = TheKnownBinaries().by_key.find(key); known != TheKnownBinaries().by_key.end()) {
      analysis_ = known->second.analysis.lock();
      recipe_ = known->second.recipe;
      if (analysis_) return;
    }
  }
  const std::string stored = CacheLoad(key).value_or("");
  if (const auto fields = Split(stored, '\0'); fields.size() > 2) {
    recipe_ = {std::string(fields[0]), {fields.begin() + 2, fields.end()}, std::string(fields[1])};
    if (LoadAnalysis()) {
      // The run that made the binary may have had other options.
      if (analysis_->scope != WantedScope()) AnalyzeUnits(std::exchange(analysis_, nullptr)->units);
      return;
    }
  }
  obstacle_ = {"the program came as a binary whose source clsan has not seen",
               Config().rebuild_binaries
                   ? "make the program build from source once, for example by deleting its cache of binaries"
                   : "run it under the clsan launcher, which makes most programs rebuild from source"};
}

std::shared_ptr<const KernelInfo> Build::Summarize(const KernelInfo& kernel) {
  if (!kernel.is_summary_put_off) return {analysis_, &kernel};
  const std::string key = CacheKey("summary", {recipe_.key, kernel.name});
  const auto stored = CacheLoad(key);
  Analysis own =
      stored
          ? DecodeAnalysis(*stored)
          : RunAnalysis({.units = analysis_->units, .scope = analysis_->scope, .only_kernel = kernel.name});
  if (own.kernels.size() != 1 || own.kernels[0].sites != kernel.sites ||
      own.kernels[0].parameters.size() != kernel.parameters.size())
    return {analysis_, &kernel};
  if (!stored) CacheStore(key, Encode(own));
  return std::make_shared<KernelInfo>(std::move(own.kernels[0]));
}

bool Build::TakeFinding(const SourceFinding& finding) {
  const SourcePlace& place = finding.place;
  const std::lock_guard lock(mutex_);
  // One option is the cause of all tests under fast math.
  return taken_
      .insert(finding.fault == SourceFault::kTestUnderFastMath
                  ? ""
                  : fmt::format("{} {}:{}:{}", finding.message, place.file, place.line, place.column))
      .second;
}

KernelPlan* Build::PlanFor(const std::string& kernel) {
  if (!Analyze()) return nullptr;
  const std::lock_guard lock(mutex_);
  if (const auto known = plans_.find(kernel); known != plans_.end()) return known->second.get();
  const auto info = std::ranges::find(analysis_->kernels, kernel, &KernelInfo::name);
  if (info == analysis_->kernels.end()) return nullptr;
  return (plans_[kernel] = std::make_unique<KernelPlan>(*this, *info)).get();
}

}  // namespace clsan
