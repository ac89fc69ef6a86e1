#include "tests/generator/second_opinion.h"

namespace clsan::generator {
namespace {

std::optional<Memory> ResultOf(Runner& runner, const Setup& setup, Trial trial,
                               const char* more_options = "") {
  trial.options += more_options;
  const Outcome outcome = runner.Run(setup, {trial})[0];
  return outcome.failure.empty() ? std::optional(outcome.correct.memory) : std::nullopt;
}

// Oclgrind shares no work-group transformation with the driver, but may take another branch of an #if.
std::optional<Memory> InterpretedResult(Runner& runner, Trial trial) {
  if (!std::filesystem::exists(CLSAN_OCLGRIND) || trial.source.contains("#if")) return std::nullopt;
  if (const size_t at = trial.options.find("CL3.0"); at != std::string::npos)
    trial.options.replace(at, 3, "CL2");
  return ResultOf(runner, {.environment = {{"OCL_ICD_VENDORS", CLSAN_OCLGRIND}}}, trial);
}

std::optional<Memory> ReferenceResult(Runner& runner, const Trial& trial) {
  if (runner.reference.environment.empty() || trial.source.contains("#if")) return std::nullopt;
  return ResultOf(runner, runner.reference, trial);
}

}  // namespace

std::optional<Memory> TrueResult(Runner& runner, const Trial& trial, const Memory& original,
                                 const Memory& twin) {
  if (auto other = ReferenceResult(runner, trial); other == original || other == twin) return other;
  auto interpreted = InterpretedResult(runner, trial);
  if (interpreted == original || interpreted == twin) return interpreted;
  // Other drivers ignore this, and PoCL 3.1 then chooses a method by the group's size.
  const Setup other_method{.environment = {{"POCL_WORK_GROUP_METHOD", "cbs"}}};
  auto cautious = ResultOf(runner, other_method, trial, " -cl-opt-disable");
  if (!cautious || cautious == original || cautious == interpreted) return cautious;
  if (ResultOf(runner, other_method, trial) == cautious ||
      ResultOf(runner, {}, trial, " -cl-opt-disable") == cautious)
    return cautious;
  return std::nullopt;
}

}  // namespace clsan::generator
