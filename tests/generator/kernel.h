// Makes a seed into a correct kernel and a range to launch it with.
#pragma once

#include "tests/generator/derivation.h"
#include "tests/generator/trial.h"

namespace clsan::generator {

struct Kernel {
  unsigned seed = 0;
  std::set<std::string> themes;
  std::string options;
  Range range;
  std::vector<Node> statements;

  // Adds the declarations that the statements need.
  Trial ToTrial() const;
};

// The value of the layer's option `proofs` for a seed.
std::string ProofsFor(unsigned seed);
std::string OptionsFor(unsigned seed);

// `lacking` holds the themes that the device cannot run.
Kernel MakeKernel(unsigned seed, const std::set<std::string>& lacking, bool plants);

// For each theme that a device may lack, a kernel that runs only if the device has it.
std::vector<Trial> ThemeProbes();
inline constexpr std::string_view kProbePrefix = "has_";  // The theme follows, in a probe's name.

}  // namespace clsan::generator
