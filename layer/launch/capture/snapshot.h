// A copy of all that a launch's arguments hold at its start, taken in the order of its queue.
#pragma once

#include <span>
#include <stdexcept>

#include "layer/state/launch.h"
#include "layer/state/queue.h"
#include "support/driver/owned.h"

namespace clsan {

// Why a launch cannot be copied or repeated.
struct CopyFailure : std::runtime_error {
  explicit CopyFailure(const Unchecked& why) : std::runtime_error(why.reason), remedy(why.remedy) {}
  std::string remedy;
};
// Throws one unless the driver did its part.
void RequireCopied(cl_int status);

// Memory that arguments may share: a stretch of a buffer, an image or an SVM or USM allocation.
struct CopiedRegion {
  enum class Kind : uint8_t { kBuffer, kImage, kSvm, kUsm };
  Kind kind = Kind::kBuffer;
  const Memory* owner = nullptr;  // Null for an allocation.
  uintptr_t begin = 0;            // An offset in the owner, or an allocation's address.
  size_t size = 0;

  bool is_allocation() const { return !owner; }
};

// Where an argument points, and which bytes of the region it can reach.
struct Placement {
  size_t region = 0, offset = 0;
  size_t begin = 0, end = 0;
};

struct MemoryLayout {
  // Throws a CopyFailure for arguments that cannot be copied.
  MemoryLayout(const Launch& launch, const Context& context);
  size_t bytes() const;

  std::vector<CopiedRegion> regions;
  std::vector<std::optional<Placement>>
      placements;  // By argument; nothing for values, local memory and NULL.
};

// The bytes of each region.
using Contents = std::vector<std::vector<std::byte>>;

// Copies to or from an allocation of the region's kind.
cl_int EnqueueAllocationCopy(const Platform& platform, CopiedRegion::Kind kind, cl_command_queue queue,
                             void* to, const void* from, size_t bytes, std::span<const cl_event> wait_list,
                             cl_event* done);

// It holds no reference to the program's objects in the driver, so they die when they would have.
class Snapshot {
 public:
  // Enqueues the copies behind `wait_list`, and does not wait. Throws a CopyFailure.
  Snapshot(std::shared_ptr<const Launch> launch, MemoryLayout layout, const Queue& queue,
           std::span<const cl_event> wait_list);

  const Launch& launch() const { return *launch_; }
  const MemoryLayout& layout() const { return layout_; }
  // The launch must wait for this. Null if there was nothing to copy.
  cl_event taken() const { return last_copy_.get(); }
  // Its own sampler, like the argument. Null for other arguments.
  cl_sampler SamplerAt(size_t index) const { return samplers_[index].get(); }
  // Once it is taken. Waits for `queue`, and throws a CopyFailure.
  Contents Read(cl_command_queue queue) const;

 private:
  template <class Enqueue>
  void Chain(std::span<const cl_event> wait_list, const Enqueue& enqueue);
  void CopyObject(const Memory& memory, const Placement& place, cl_command_queue queue,
                  std::span<const cl_event> wait_list);
  void CopyAllocation(size_t index, const Queue& queue, std::span<const cl_event> wait_list);

  // Objects are copied on the device, since the host may have no access to them.
  struct Copy {
    Owned<cl_mem> buffer;
    std::shared_ptr<std::vector<std::byte>> host;
  };

  std::shared_ptr<const Launch> launch_;
  MemoryLayout layout_;
  std::vector<Copy> copies_;  // By region.
  std::vector<Owned<cl_sampler>> samplers_;
  Owned<cl_event> last_copy_;
};

}  // namespace clsan
