// An LD_AUDIT library for clsan-builder alone. PoCL compiles a kernel at its launch, and then finds the code
// with dlsym. This gives it a function that does nothing, so that a launch needs no real arguments.
#include <link.h>

#include <cstring>

namespace {

void RunNothing() {}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

// Without LA_FLG_BINDFROM on any library, only dlsym is audited.
unsigned la_objopen(link_map*, Lmid_t, uintptr_t*) { return LA_FLG_BINDTO; }

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, uintptr_t*, uintptr_t*, unsigned*, const char* name) {
  constexpr char kPrefix[] = "_pocl_kernel_";
  const bool is_kernel = std::strncmp(name, kPrefix, sizeof kPrefix - 1) == 0;
  return is_kernel ? reinterpret_cast<uintptr_t>(&RunNothing) : symbol->st_value;
}
}
#pragma GCC visibility pop
