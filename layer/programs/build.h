#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "common/analysis.h"
#include "layer/programs/whole_twin.h"
#include "layer/state/context.h"
#include "layer/state/once.h"
#include "support/report/reporter.h"

namespace clsan {

class KernelPlan;

// A program as built for one device: what the analyzer knows of it, and the twins made from that.
class Build {
 public:
  using Headers = std::map<std::string, std::string>;
  static std::shared_ptr<Build> FromSource(const Context& context, std::shared_ptr<const Device> device,
                                           std::shared_ptr<const std::string> source,
                                           const std::string& options, Headers headers);
  static std::shared_ptr<Build> FromBinary(const Context& context, std::shared_ptr<const Device> device,
                                           uint64_t binary_hash);
  static std::shared_ptr<Build> ByLinking(const Context& context, std::shared_ptr<const Device> device,
                                          std::vector<std::shared_ptr<Build>> parts,
                                          const std::string& options);
  static std::shared_ptr<Build> Opaque(const Context& context, std::shared_ptr<const Device> device,
                                       const std::string& why);

  // Runs the analyzer the first time. Null if there is no analysis, and then `obstacle` says why.
  std::shared_ptr<const Analysis> Analyze();
  const Unchecked& obstacle() const { return obstacle_; }
  // True the first time only.
  bool TakeSourceFindings() { return !findings_taken_.exchange(true); }
  // Likewise, for a finding that several kernels may share.
  bool TakeFinding(const SourceFinding& finding);
  // Lets a later run trace this binary back to its source.
  void RememberBinary(uint64_t binary_hash);
  // Null if the kernel is not in the analysis. It lives as long as the build.
  KernelPlan* PlanFor(const std::string& kernel);

  // The kernel with its summary, which may take another run of the analyzer. It lacks one if that fails.
  std::shared_ptr<const KernelInfo> Summarize(const KernelInfo& kernel);

  // What a twin must be built with. Valid after Analyze.
  struct Recipe {
    std::string key;                   // Of the analysis in the cache.
    std::vector<std::string> options;  // For each unit.
    std::string link_options;
  };
  const Recipe& recipe() const { return recipe_; }
  cl_context context() const { return context_; }
  const Device& device() const { return *device_; }

  WholeTwin whole_twin;

  Build(const Context& context, std::shared_ptr<const Device> device);
  ~Build();

 private:
  void AnalyzeSource(AnalysisRequest request, const std::string& options);
  void AnalyzeBinary(uint64_t binary_hash);
  void AnalyzeLink(const std::vector<std::shared_ptr<Build>>& parts, const std::string& options);
  void AnalyzeUnits(std::vector<std::string> units);
  bool LoadAnalysis();
  void Accept(Analysis analysis);
  std::string BinaryKey(uint64_t binary_hash) const;

  cl_context context_;
  std::shared_ptr<const Device> device_;
  std::function<void(Build&)> analyze_;
  Once analyzed_;
  std::shared_ptr<const Analysis> analysis_;
  Unchecked obstacle_;
  Recipe recipe_;
  std::atomic<bool> findings_taken_ = false;
  std::mutex mutex_;
  std::set<std::string> taken_;
  std::map<std::string, std::unique_ptr<KernelPlan>> plans_;
};

}  // namespace clsan
