// Decides whether a trial shows a fault, and whose it is.
#pragma once

#include <optional>

#include "tests/generator/runner.h"

namespace clsan::generator {

struct Fault {
  enum class Blame {
    kLayer,
    kDriver,    // The original goes wrong without the layer.
    kGenerator  // The original does not build.
  };
  Blame blame;
  std::string checks;  // The level at which it showed.
  std::string kind;    // The same for faults that look alike.
  std::string detail;

  bool IsLike(const Fault& other) const { return blame == other.blame && kind == other.kind; }
};

// Gives the first fault of each trial, trying each value of the option `checks` in turn. The trials' seeds
// must agree on ProofsFor.
std::vector<std::optional<Fault>> Judge(Runner& runner, const std::vector<Trial>& trials,
                                        const std::vector<std::string>& levels);

}  // namespace clsan::generator
