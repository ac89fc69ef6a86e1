// An original and its twin each have their own program-scope variables. So a program that can change any runs
// wholly as one twin or wholly as itself, and its first use decides which.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "layer/state/program.h"
#include "support/driver/owned.h"
#include "support/report/reporter.h"

namespace clsan {

class TwinProgram;

class WholeTwin {
 public:
  // Learns what the original's kernels allow. Some drivers refuse that once the program is released.
  void Survey(const Program& original, const Device& device);
  // The twin, unless some launch could need the original; then `obstacle` says why.
  std::shared_ptr<TwinProgram> Get(Build& build, const Program& original, Unchecked& obstacle);
  // Makes no twin from now on, but returns one that is in use already.
  std::shared_ptr<TwinProgram> Forgo(const Unchecked& why);
  // For when the original's variables start afresh.
  void Reset();
  // A log for the twin's launches that no one reads. It lasts as long as the context.
  cl_mem UnreadLog(const Context& context);

  // The program has fetched a function that leads to originals, so no whole twin is made from now on.
  static void NoteUnroutedFunction(std::string_view name);

 private:
  struct Limits {
    Limits(cl_kernel kernel, const Device& device);
    cl_uint arguments;
    size_t group, sub_group;
    cl_ulong local_bytes;
  };
  std::optional<Unchecked> ObstacleToAny(Build& build, const Program& original) const;
  std::optional<Unchecked> Shortfall(TwinProgram& twin, Build& build) const;
  std::shared_ptr<TwinProgram> Attempt(Build& build, bool checks_all, uint32_t sub_group_size);
  void Decide(Build& build, const Program& original);

  std::recursive_mutex mutex_;
  std::map<std::string, Limits> originals_;
  std::shared_ptr<TwinProgram> twin_;
  std::optional<Unchecked> obstacle_;
  cl_mem unread_log_ = nullptr;
};

// For a call that went to the original, though a twin holds its variables.
void CountSplitVariables(const std::string& cause);

}  // namespace clsan
