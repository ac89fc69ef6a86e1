#include "support/driver/compile.h"

namespace clsan {

Compiled Compile(cl_context context, cl_device_id device, const CompileJob& job) {
  const bool links = job.units.size() > 1;
  std::vector<Owned<cl_program>> parts;
  std::vector<cl_program> handles;
  for (size_t i = 0; i < job.units.size(); ++i) {
    cl_program part = parts.emplace_back(CreateProgram(context, job.units[i])).get();
    const std::string options = job.options.at(i) + "-w";
    const cl_int status = links ? Next().clCompileProgram(part, 1, &device, options.c_str(), 0, nullptr,
                                                          nullptr, nullptr, nullptr)
                                : Next().clBuildProgram(part, 1, &device, options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS || !links) return {std::move(parts.back()), status};
    handles.push_back(part);
  }
  Compiled linked;
  linked.program.reset(Next().clLinkProgram(context, 1, &device, job.link_options.c_str(), handles.size(),
                                            handles.data(), nullptr, nullptr, &linked.status));
  return linked;
}

std::string BinaryOfTwin(cl_program program) {
  const auto sizes = QueryList<size_t>(Next().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  // Some drivers cannot leave out a device, so a context of several keeps no binaries.
  if (sizes.size() != 1) return "";
  std::string binary(sizes[0], '\0');
  char* bytes = binary.data();
  const cl_int status = Next().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes,
                                                static_cast<void*>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

}  // namespace clsan
