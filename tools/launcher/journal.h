// What all the processes under the launcher have reported.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "support/report/summary.h"

namespace clsan {

inline constexpr const char* kLinkedLoaderRemedy =
    "run it with LD_PRELOAD=libOpenCL.so.1, which puts the system's loader in that one's place";

struct Journal {
  // `unreported` is what the ledger holds of the processes that wrote no summary.
  static Journal Read(const std::string& path, const RunSummary& unreported);
  // A line for each finding, without repeats.
  std::string Suppressions() const;

  std::vector<nlohmann::json> findings;
  RunSummary summary;
  bool layer_loaded = false;
  bool saw_loader = false, saw_loader_without_layers = false, saw_linked_loader = false;
};

}  // namespace clsan
