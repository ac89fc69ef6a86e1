#include "support/report/cl_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace clsan {
namespace {

struct NamedConstant {
  int64_t value;
  std::string_view name;
};

constexpr NamedConstant kConstants[] = {
#include "cl_constants.inc"
};

#define CLSAN_NAMED(constant) {constant, #constant}

std::string FlagNames(uint64_t flags, std::initializer_list<NamedConstant> known) {
  std::vector<std::string> names;
  for (const NamedConstant& flag : known) {
    if (flags & flag.value) names.emplace_back(flag.name);
    flags &= ~flag.value;
  }
  if (flags) names.push_back(fmt::format("{:#x}", flags));
  return names.empty() ? "0" : fmt::format("{}", fmt::join(names, " | "));
}

}  // namespace

std::string ConstantName(int64_t value) {
  const auto* found = std::ranges::find(kConstants, value, &NamedConstant::value);
  if (found != std::end(kConstants)) return std::string(found->name);
  return value <= 0 ? std::to_string(value) : fmt::format("{:#x}", value);
}

std::string MemFlagNames(cl_mem_flags flags) {
  return FlagNames(flags, {CLSAN_NAMED(CL_MEM_READ_WRITE), CLSAN_NAMED(CL_MEM_WRITE_ONLY),
                           CLSAN_NAMED(CL_MEM_READ_ONLY), CLSAN_NAMED(CL_MEM_USE_HOST_PTR),
                           CLSAN_NAMED(CL_MEM_ALLOC_HOST_PTR), CLSAN_NAMED(CL_MEM_COPY_HOST_PTR),
                           CLSAN_NAMED(CL_MEM_HOST_WRITE_ONLY), CLSAN_NAMED(CL_MEM_HOST_READ_ONLY),
                           CLSAN_NAMED(CL_MEM_HOST_NO_ACCESS), CLSAN_NAMED(CL_MEM_SVM_FINE_GRAIN_BUFFER),
                           CLSAN_NAMED(CL_MEM_SVM_ATOMICS), CLSAN_NAMED(CL_MEM_KERNEL_READ_AND_WRITE)});
}

std::string MapFlagNames(cl_map_flags flags) {
  return FlagNames(flags, {CLSAN_NAMED(CL_MAP_READ), CLSAN_NAMED(CL_MAP_WRITE),
                           CLSAN_NAMED(CL_MAP_WRITE_INVALIDATE_REGION)});
}

}  // namespace clsan
