// Only the driver's compiler knows how it preprocesses, so small kernels ask it. Each costs a build, so
// questions go in batches, and answers are kept in memory and in the cache.
#pragma once

#include <optional>

#include "common/analysis.h"
#include "layer/state/device.h"

namespace clsan {

// The options that the driver takes from the environment and puts after those of every build.
std::string AddedOptions(const Device& device);

// Differs wherever the compiler might.
std::string CompilerIdentity(const Device& device);

class DriverProbe {
 public:
  DriverProbe(cl_context context, const Device& device) : context_(context), device_(device) {}

  // Everything known of the compiler under these options, with answers to `questions` (see questions.h).
  // `spare` ones ride along if a probe is needed. Nothing if that fails.
  std::optional<MacroValues> Ask(const std::string& options, const std::vector<std::string>& questions,
                                 const std::vector<std::string>& spare = {}) const;
  // Builds a source that defines a string with kAnswerIs, and returns that.
  std::optional<std::string> Run(const std::string& source, const std::string& options, size_t max_bytes,
                                 const std::map<std::string, std::string>& headers = {}) const;
  const Device& device() const { return device_; }

 private:
  cl_context context_;
  const Device& device_;
};

}  // namespace clsan
