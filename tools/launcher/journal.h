// What all the processes under the launcher have reported.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "layer/report/summary.h"

namespace clsan {

struct Journal {
  static Journal Read(const std::string& path);
  // A line for each finding, without repeats.
  std::string Suppressions() const;

  std::vector<nlohmann::json> findings;
  Summary summary;
  bool layer_loaded = false;
  bool saw_loader = false, saw_loader_without_layers = false;
};

}  // namespace clsan
