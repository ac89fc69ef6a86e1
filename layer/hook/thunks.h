// Function pointers that remember which of a driver's or a loader's functions they stand for. Nothing in the
// arguments of some calls tells two platforms, or two loaders, apart.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace clsan {

// Every OpenCL function takes and returns integers and pointers, and none has more parameters than this.
using ArgumentWords = std::array<uintptr_t, 16>;

struct Binding {
  std::string name;
  void* target = nullptr;
  // One of the layer's wrappers, which finds `target` with TakeBoundTarget; or else null, and then
  void* wrapper = nullptr;
  uintptr_t (*handler)(const Binding&, const ArgumentWords&) = nullptr;  // this gets the call.
};

// Null once there are too many different ones.
void* Bind(Binding binding);
// Null if the wrapper was called directly.
void* TakeBoundTarget();
uintptr_t CallWithWords(void* function, const ArgumentWords& words);

}  // namespace clsan
