#pragma once

#include "common/twin_abi.h"
#include "layer/state/launch.h"
#include "support/driver/owned.h"

namespace clsan {

// The shadow memory of one launch under checks=all.
struct Shadow {
  struct Argument {
    std::shared_ptr<_cl_mem> defined;
    ShadowPlace place;
  };

  uint32_t flags = 0;  // For TwinLaunch.
  uint64_t cell_count = 0;
  cl_mem cells = nullptr;
  GroupCells group_cells{};
  std::vector<Argument> arguments;
  std::vector<Unchecked> skipped;
};

// A kernel object of a twin, and the arguments that it was last given.
class TwinKernel {
 public:
  TwinKernel(Owned<cl_kernel> kernel, std::string name)
      : kernel_(std::move(kernel)), name_(std::move(name)) {}

  cl_kernel handle() const { return kernel_.get(); }
  const std::string& name() const { return name_; }
  cl_int SetArguments(const std::shared_ptr<const Launch>& launch, cl_mem log, TwinLaunch header);
  cl_int SetShadow(const Launch& launch, const Shadow& shadow);

 private:
  cl_int SetOwnArguments(const Launch& launch);
  template <class Set>
  cl_int SetHidden(const Launch& launch, const Set& set);

  Owned<cl_kernel> kernel_;
  std::string name_;
  std::shared_ptr<const Launch> launch_;
  std::vector<HiddenArgument> hidden_;  // Those of a twin of checks=all, of which a plain one has the first.
};

}  // namespace clsan
