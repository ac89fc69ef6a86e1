#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace clsan {

struct Frame {
  std::string function;
  std::string file;
  int line = 0;
  std::string library;
  uintptr_t offset = 0;  // In the library.
};

// Fills `addresses` with return addresses, and returns how many.
size_t Backtrace(std::span<void*> addresses);

// It allocates nothing.
bool IsInCLibrary(const void* address);
// The path of the library that holds an address; empty for the executable.
std::string ModuleOf(const void* address);
// The folder of the file that this code was loaded from, with links resolved.
std::string OwnFolder();
// Makes dlclose leave the libraries that hold these addresses alone.
void KeepLoaded(std::span<void* const> addresses);
bool IsLoaderOrLayer(const std::string& module);

// The libraries through which this layer's own calls reach the drivers.
struct LoaderChain {
  std::string loader;               // Empty if it is no library of its own.
  std::vector<std::string> layers;  // In the order of OPENCL_LAYERS.
};
LoaderChain ChainBelow();

// At least one frame; several where calls were inlined, innermost first.
std::vector<Frame> Symbolize(void* return_address);

}  // namespace clsan
