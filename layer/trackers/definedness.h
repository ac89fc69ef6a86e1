// Under checks=all, a buffer that was created without data gets a second one on the device, with a byte
// for each of its bytes that says whether anything has written it.
#pragma once

#include "layer/state/memory.h"
#include "support/driver/owned.h"

namespace clsan {

struct Definedness {
  ~Definedness();
  Owned<cl_mem> buffer;
  size_t bytes = 0;
  std::atomic<size_t> element_size = 1;  // The largest that a kernel has written it in.
};

// Null where all of the object counts as defined.
std::shared_ptr<Definedness> DefinednessOf(const Memory& memory, const Device& device);

}  // namespace clsan
