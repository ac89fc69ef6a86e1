#pragma once

#include <mutex>

#include "common/twin_abi.h"
#include "layer/programs/twin_compiler.h"
#include "layer/programs/twin_kernel.h"

namespace clsan {

class Build;

// What a twin checks, which is also the key to its log.
struct TwinChecks {
  std::vector<uint32_t> sites;
  bool checks_all = false;
  bool plain_extents = false;
  bool forbidden_reads = false;
  uint32_t sub_group_size = 0;  // 0 leaves it to the driver.
  // Why it lacks the check for barrier divergence, if it was tried with that first.
  std::optional<Unchecked> without_divergence;

  LogLayout layout() const { return {sites.size(), checks_all}; }
};

Unchecked OtherSubGroups();

// A checked twin, as the driver built it.
class TwinProgram {
 public:
  // Null if it cannot be made, and then `obstacle` says why. `range` is that of the first launch of a
  // twin that has one kernel.
  static std::shared_ptr<TwinProgram> Make(Build& build, const std::vector<const KernelInfo*>& kernels,
                                           TwinChecks checks, const Range* range, Unchecked& obstacle);
  // Why this launch would endanger the program or change its results.
  std::optional<Unchecked> ObstacleTo(const Launch& launch);
  bool HasSubGroupsOf(const Launch& launch);

  cl_program handle() const { return program_.get(); }
  const std::shared_ptr<const TwinChecks>& checks() const { return checks_; }

  // Threads that launch at once each get a kernel object of their own, so that no lock is held
  // while the driver is called.
  std::unique_ptr<TwinKernel> Borrow(const std::string& kernel);
  void Return(std::unique_ptr<TwinKernel> kernel);

 private:
  // Returns whether the twin is built, and otherwise sets `obstacle`.
  bool WriteAndCompile(Build& build, const std::vector<const KernelInfo*>& kernels,
                       const TwinRequest& request, const Range* range, Unchecked& obstacle);

  std::optional<TwinCompiler> compiler_;
  Owned<cl_program> program_;
  std::shared_ptr<const TwinChecks> checks_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<TwinKernel>> idle_;
};

}  // namespace clsan
