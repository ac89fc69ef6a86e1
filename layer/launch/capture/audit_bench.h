#pragma once

#include <deque>
#include <mutex>

#include "layer/state/queue.h"
#include "support/driver/owned.h"

namespace clsan {

// What a program was built from. It has no source if it was linked, or came as a binary.
struct ProgramText {
  std::shared_ptr<const std::string> source;
  std::string options;

  bool operator==(const ProgramText&) const = default;
};

// What the audits of one queue's launches share.
class AuditBench {
 public:
  explicit AuditBench(const Queue& queue);

  cl_context context() const { return context_; }
  // An in-order queue that waits for nothing of the program's. Null if the driver gave none.
  cl_command_queue queue() const { return queue_.get(); }
  // The kernel once more, built without optimization or contraction. Whatever it computes is a right result
  // too. Null if it cannot be built.
  Owned<cl_kernel> Witness(const ProgramText& text, const std::string& kernel);

 private:
  cl_context context_;
  std::shared_ptr<const Device> device_;
  Owned<cl_command_queue> queue_;
  std::mutex mutex_;
  std::deque<std::pair<ProgramText, Owned<cl_program>>> witnesses_;
};

}  // namespace clsan
