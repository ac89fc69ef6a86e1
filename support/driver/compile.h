// The driver's calls that build a twin, for the layer and for clsan-builder.
#pragma once

#include "support/driver/owned.h"

namespace clsan {

struct CompileJob {
  std::vector<std::string> units;
  std::vector<std::string> options;  // For each unit.
  std::string link_options;
};

struct Compiled {
  Owned<cl_program> program;  // After an error, the one that holds the log, if any.
  cl_int status = CL_SUCCESS;
};

Compiled Compile(cl_context context, cl_device_id device, const CompileJob& job);
// Empty if the driver gives none.
std::string BinaryOfTwin(cl_program program);

}  // namespace clsan
