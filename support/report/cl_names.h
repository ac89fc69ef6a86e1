// OpenCL's constants in words.
#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>

namespace clsan {

// An error code or an enumerator; hexadecimal if cl.h has no name for it.
std::string ConstantName(int64_t value);
std::string MemFlagNames(cl_mem_flags flags);
std::string MapFlagNames(cl_map_flags flags);

}  // namespace clsan
