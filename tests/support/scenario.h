// For what only a whole process can show: a scenario is a function that a fresh copy of this program runs.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>

#include "tests/support/drivers.h"
#include "tests/support/fixture.h"

namespace clsan {

std::map<std::string, void (*)(Session&)>& Scenarios();

#define SCENARIO(name)                                                                \
  void name##Scenario(Session& session);                                              \
  const bool k##name##Registered = Scenarios().emplace(#name, name##Scenario).second; \
  void name##Scenario([[maybe_unused]] Session& session)

struct Outcome {
  int status = 0;
  std::string output;  // Both streams.
  std::vector<nlohmann::json> findings, summaries;

  std::vector<std::string> rules() const;
  int64_t Count(const char* field) const;
};

// Each test gets a folder of its own, which is also the working directory of its processes.
class ProcessTest : public testing::Test {
 protected:
  ProcessTest();
  ~ProcessTest() override;
  void SetUp() override { SkipWhereTheDriverFails(); }

  // A shell command, without the layer unless it asks. `$SELF`, `$BUILD` and `$LAYER` are set.
  Outcome Shell(const std::string& command) const;
  // A scenario under the layer alone; `prefix` may set variables.
  Outcome Run(const std::string& scenario, const std::string& options = "",
              const std::string& prefix = "") const;
  void Write(const std::string& name, const std::string& content) const;
  std::string Content(const std::string& name) const;

  std::filesystem::path folder;
};

// Marks a rule whose two sides a process test shows.
#define COVERS(rule) const bool rule##Covered = BoundaryTest::CoveredRules().insert((rule).name).second

}  // namespace clsan
