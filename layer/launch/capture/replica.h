#pragma once

#include "layer/launch/capture/snapshot.h"

namespace clsan {

// New memory for a snapshot's launch to run on, in which its arguments overlap as the program's do.
// It waits for its queue, which must be in-order, and throws a CopyFailure.
class Replica {
 public:
  Replica(const Snapshot& snapshot, cl_context context, cl_command_queue queue);

  // The snapshot's launch, but with arguments that lead here.
  const std::shared_ptr<const Launch>& launch() const { return launch_; }
  void SetArguments(cl_kernel kernel) const;
  void Write(const Contents& contents) const;
  // Leaves the regions that are not wanted empty.
  Contents Read(const std::vector<bool>& wanted) const;

 private:
  struct Storage {
    cl_mem object = nullptr;
    std::shared_ptr<void> allocation;
  };

  cl_mem Keep(cl_mem object, const cl_int& status);
  Storage MakeStorage(const CopiedRegion& region);
  cl_mem MakeImage(const Memory& like, cl_mem buffer);
  cl_mem MakeView(const Memory& like, const Placement& place);
  const Platform& platform() const { return *snapshot_.launch().device->platform; }

  const Snapshot& snapshot_;
  cl_context context_;
  cl_command_queue queue_;
  std::vector<Owned<cl_mem>> objects_;
  std::vector<Storage> storage_;  // By region.
  std::shared_ptr<const Launch> launch_;
};

}  // namespace clsan
