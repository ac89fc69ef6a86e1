#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "layer/state/memory.h"
#include "layer/state/program.h"
#include "prover/proof.h"
#include "support/report/reporter.h"

namespace clsan {

class KernelPlan;

// For a pointer into memory of unknown size. No access near it falls outside, with addresses of 32 bits
// or 64.
inline constexpr TwinExtent kUnboundedExtent = {(uint64_t{1} << 61) + (1U << 30), kMaxExtent};

// A kernel with its arguments and range, frozen at the moment of a launch. Launches that repeat it
// share it.
struct Launch {
  // "`values`", or "argument 2" where its name is not known.
  std::string ArgumentName(size_t index) const;
  const Memory* MemoryAt(size_t index) const;
  // The same, or the allocation that a pointer leads into, with the pointer's offset in it.
  struct Placement {
    const Memory* memory = nullptr;
    size_t offset = 0;
  };
  Placement PlacementOf(size_t index) const;
  // By the accesses that may go through an argument, and how far its CL_MEM_USE_HOST_PTR memory is past that.
  uint32_t AlignmentNeeded(size_t index) const;
  size_t HostMisalignment(size_t index) const;
  // Needs a verdict.
  const std::vector<CertainAccess>& CertainAccesses() const {
    return verdict->Certain(*analysis, *summarized);
  }

  std::string kernel_name;
  const Device* device = nullptr;
  Range range;
  size_t max_group = 0;
  std::vector<Argument> arguments;
  std::map<size_t, std::shared_ptr<const Memory>> allocations;  // By the argument that points into one.
  std::map<cl_kernel_exec_info, std::string> exec_info;
  std::shared_ptr<const std::vector<Parameter>> parameters;
  const char* unseen_setter = nullptr;
  bool may_allow_non_uniform = true;
  uint64_t bounds_stamp = 0;  // Changes when the bounds of an unchanged argument may have.

  // These are set where the source is known. The program and the plan are only valid while the kernel is
  // alive.
  const Program* program = nullptr;
  std::shared_ptr<const Analysis> analysis;
  const KernelInfo* info = nullptr;
  std::shared_ptr<const KernelInfo> summarized;  // The same, with its summary even if that was put off.
  KernelPlan* plan = nullptr;
  std::shared_ptr<const Verdict> verdict;
  bool has_foreign_pointers = false;
  size_t sub_group_size = 0;  // The original's, if the kernel can see it and the driver can say it.

  std::optional<Unchecked> unchecked;  // Why nothing inside it is checked.
  std::optional<Unchecked> partly_unchecked;
  absl::InlinedVector<Touch, 4> touches;
  std::atomic<bool> passed_checks = false;
};

// The parts of a touch that certainly happen: all of a transfer's, and for a kernel's argument what a
// sample of its work-items is sure to access.
std::vector<Touch> CertainTouches(const Launch* launch, const Touch& touch);
// Whether the kernel certainly reads the argument before it could have written it.
bool ReadsBeforeAnyWrite(const Launch& launch, const Touch& touch);

}  // namespace clsan
