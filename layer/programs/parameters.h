#pragma once

#include <cstring>

#include "layer/state/program.h"

namespace clsan {

// From the analyzer, or else from the driver where that tells.
void FindParameters(Kernel& kernel);

inline const Parameter* ParameterOf(Kernel& kernel, size_t index) {
  if (!kernel.parameters_found.load(std::memory_order_acquire)) FindParameters(kernel);
  return kernel.parameters && index < kernel.parameters->size() ? &(*kernel.parameters)[index] : nullptr;
}

// "global float* values"
std::string Declaration(const Parameter& parameter);

// The handle that an argument's value holds, if it is the size of one.
inline const void* HandleIn(size_t size, const void* value) {
  const void* handle = nullptr;
  if (value && size == sizeof handle) std::memcpy(static_cast<void*>(&handle), value, sizeof handle);
  return handle;
}

}  // namespace clsan
