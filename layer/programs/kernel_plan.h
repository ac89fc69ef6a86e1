#pragma once

#include <mutex>
#include <unordered_map>

#include "common/hash.h"
#include "layer/programs/proof_budget.h"
#include "layer/state/once.h"
#include "prover/proof.h"
#include "support/report/reporter.h"

namespace clsan {

class Build;
class TwinProgram;
struct DeviceInfo;
struct Launch;

bool CanCheckAll(const Build& build);
bool CanDemandSubGroups(const Build& build);
// Why a kernel is not checked for barrier divergence, or nothing if it is.
std::string DivergenceObstacle(const Analysis& analysis, const KernelInfo& kernel, const DeviceInfo& device);

// One kernel of a build: the verdicts on its launches so far, and the twin that they have called for.
class KernelPlan {
 public:
  KernelPlan(Build& build, const KernelInfo& info);

  const KernelInfo& info() const { return info_; }
  bool is_chosen() const { return is_chosen_; }
  bool may_allow_non_uniform() const { return may_allow_non_uniform_; }
  // Whether its options let the compiler round one way in a twin, and another in the original.
  bool has_fast_math() const { return has_fast_math_; }
  // Whether the program declares objects that outlive a launch.
  bool has_lasting_objects() const { return has_lasting_objects_; }
  // Whether even a launch that is proved safe must run as a twin.
  bool always_needs_twin() const;

  // Those of its findings that no kernel of the build has taken yet.
  std::vector<const SourceFinding*> TakeFindings();
  const std::shared_ptr<const KernelInfo>& Summarized();
  std::shared_ptr<const Verdict> Judge(LaunchFacts facts);
  // A twin that checks at least these sites. Null if none can be built, and then `obstacle` says why.
  std::shared_ptr<TwinProgram> TwinFor(const Launch& launch, const std::vector<uint32_t>& sites,
                                       Unchecked& obstacle);
  // One that checks all that the verdict leaves unproved, and that is kept for runs on copies.
  std::shared_ptr<TwinProgram> TwinForCopies(const Launch& launch, Unchecked& obstacle);
  // One with every check of checks=all on at least these sites.
  std::shared_ptr<TwinProgram> TwinCheckingAll(const Launch& launch, const std::vector<uint32_t>& sites,
                                               Unchecked& obstacle);

 private:
  // A twin that is replaced when a launch needs checks that it lacks.
  struct GrowingTwin {
    const bool checks_all;
    std::mutex mutex;
    std::shared_ptr<TwinProgram> twin;
    std::optional<Unchecked> obstacle;
    int builds = 0;
  };
  std::shared_ptr<TwinProgram> Fitting(GrowingTwin& growing, const Launch& launch,
                                       const std::vector<uint32_t>& sites, bool plain_extents,
                                       Unchecked& obstacle);
  std::shared_ptr<TwinProgram> Grow(GrowingTwin& growing, const Launch& launch,
                                    const std::vector<uint32_t>& sites, bool plain_extents,
                                    uint32_t sub_group_size, Unchecked& obstacle);

  Build& build_;
  const KernelInfo& info_;
  const std::shared_ptr<const Analysis> analysis_;
  const bool is_chosen_, has_lasting_objects_;
  bool may_allow_non_uniform_ = false, has_fast_math_ = false;
  std::atomic<bool> findings_taken_ = false;
  Once has_summarized_;
  std::shared_ptr<const KernelInfo> summarized_;
  std::vector<bool> matters_;  // For each parameter, whether a verdict depends on its bytes.

  std::mutex verdicts_mutex_;
  ProofBudget budget_;
  struct KeyHash {
    using is_transparent = void;
    size_t operator()(std::string_view key) const { return Hash(key); }
  };
  std::unordered_map<std::string, std::shared_ptr<const Verdict>, KeyHash, std::equal_to<>> verdicts_;

  GrowingTwin twin_{.checks_all = false}, twin_for_copies_{.checks_all = false},
      twin_checking_all_{.checks_all = true};
};

}  // namespace clsan
