// Sets the results of two runs of a launch side by side, and tells which differences a compiler may cause.
#pragma once

#include "layer/launch/capture/elements.h"

namespace clsan {

// How two runs differ behind one argument.
struct Difference {
  const Elements* elements = nullptr;
  size_t first = 0;    // The first lane that nothing explains, as an offset in its region.
  size_t count = 0;    // Of elements with such a lane.
  size_t changed = 0;  // Of elements that either run changed.
};

struct Differences {
  std::vector<Difference> unexplained;
  bool has_rounding = false, has_padding = false;
};

class Comparison {
 public:
  // `computes_reals` allows for rounding in results that are not of a real type themselves.
  Comparison(const Snapshot& snapshot, const Contents& input, bool computes_reals);

  // The regions that the launch may write.
  const std::vector<bool>& outputs() const { return outputs_; }
  // `witness`, if given, is as right as `original`: how far they are apart shows what a compiler can do.
  Differences Compare(const Contents& original, const Contents& other,
                      const Contents* witness = nullptr) const;
  // Whether most of what the launch wrote is off by more than any rounding, for want of a witness.
  bool IsGross(const Difference& difference, const Contents& original, const Contents& other) const;

 private:
  const Elements* OwnerOf(size_t region, size_t offset) const;
  void CompareArgument(const Elements& elements, const Contents& original, const Contents& other,
                       const Contents* witness, Differences& differences) const;

  const Contents& input_;
  const bool computes_reals_;
  std::vector<Elements> arguments_;
  std::vector<bool> outputs_;
};

}  // namespace clsan
