// Has the driver build a twin, in such a way that the program outlives a compiler that crashes or stalls.
//
// For a CPU, clsan-builder goes first, and its work comes back as a binary or through the driver's own cache.
// Other devices charge dearly for a second context, or refuse it. Their twins are built here, under a mark in
// the cache by which a later run knows an attempt that never ended.
#pragma once

#include <map>
#include <mutex>

#include "layer/state/device.h"
#include "prover/proof.h"
#include "support/driver/builder_messages.h"
#include "support/report/reporter.h"

namespace clsan {

struct Trial;

Unchecked UnbuiltTwin(const std::string& error);

class TwinCompiler {
 public:
  // The builder gets `seconds` for each trial; with 0 there is none.
  TwinCompiler(cl_context context, const Device& device, CompileJob job, int seconds);

  // The launch that a twin is wanted for.
  struct Use {
    const KernelInfo& kernel;
    const Range& range;
  };
  // Null if it cannot be built, and then `obstacle` says why. Without a `use`, all its kernels are compiled.
  Owned<cl_program> Build(const std::optional<Use>& use, bool may_keep_binary, Unchecked& obstacle);
  // Why the built twin must not be launched so. PoCL compiles again for each size of work-group.
  std::optional<Unchecked> ObstacleTo(const Use& use);

 private:
  // What PoCL specializes a kernel for: a size, whether that is the local one, whether there is an offset,
  // and whether the range is large.
  using Shape = std::tuple<Triple, bool, bool, bool>;
  static Shape ShapeOf(const Range& range);
  std::string TrialKey(const std::optional<Use>& use) const;
  Trial TryInBuilder(const std::optional<Use>& use, bool wants_binary,
                     std::optional<Unchecked>& obstacle) const;
  Owned<cl_program> FromBinary(const std::string& binary) const;
  Owned<cl_program> FromSource(Unchecked& obstacle) const;

  cl_context context_;
  const Device& device_;
  const CompileJob job_;
  const int seconds_;
  const std::string key_;
  std::mutex mutex_;
  std::map<Shape, std::optional<Unchecked>> shapes_;
};

}  // namespace clsan
