#include "layer/kernel/twin_program.h"

#include <filesystem>

#include "common/hash.h"
#include "common/text.h"
#include "layer/kernel/analyzer_client.h"
#include "layer/kernel/build.h"
#include "layer/kernel/cache.h"
#include "layer/kernel/macro_probe.h"
#include "layer/os/files.h"
#include "layer/report/cl_names.h"

namespace clsan {
namespace {

TwinSource SourceOf(Build& build, TwinRequest request) {
  const std::string key = CacheKey("twin", {build.recipe().key, Encode(request)});
  if (const auto stored = CacheLoad(key)) return Decode<TwinSource>(*stored);
  request.units = build.Analyze()->units;
  TwinSource source = RunTwinWriter(request);
  if (source.failure.empty()) CacheStore(key, Encode(source));
  return source;
}

void Dump(const std::string& kernel, const TwinSource& source) {
  const std::string& folder = Config().dump_twins;
  if (folder.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  for (const std::string& text : source.units) {
    const std::string path =
        fmt::format("{}/{:.100}-{:08x}.cl", folder, kernel, static_cast<uint32_t>(Hash(text)));
    if (!ReplaceFile(path, text))
      WriteToStderr(fmt::format("clsan: cannot write {}: {}\n", Printable(path), std::strerror(errno)));
  }
}

std::string FirstError(cl_program program, cl_device_id device, cl_int status) {
  const std::string log =
      program ? QueryText(Next().clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG) : "";
  for (const std::string_view line : Split(log, '\n')) {
    if (line.find("rror") != std::string_view::npos) return std::string(line.substr(0, 300));
  }
  return ConstantName(status);
}

// Sets `failure` where it returns null.
Owned<cl_program> Compile(const Build& build, const TwinSource& source, std::string& failure) {
  cl_device_id device = build.device().cl();
  const Build::Recipe& recipe = build.recipe();
  const bool links = source.units.size() > 1;
  std::vector<Owned<cl_program>> parts;
  std::vector<cl_program> handles;
  for (size_t i = 0; i < source.units.size(); ++i) {
    cl_program part = parts.emplace_back(CreateProgram(build.context(), source.units[i])).get();
    const std::string options = recipe.options.at(i) + "-w";
    const cl_int status = links ? Next().clCompileProgram(part, 1, &device, options.c_str(), 0, nullptr,
                                                          nullptr, nullptr, nullptr)
                                : Next().clBuildProgram(part, 1, &device, options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      failure = FirstError(part, device, status);
      return nullptr;
    }
    handles.push_back(part);
  }
  if (!links) return std::move(parts.at(0));
  cl_int status = CL_SUCCESS;
  Owned<cl_program> linked(Next().clLinkProgram(build.context(), 1, &device, recipe.link_options.c_str(),
                                                handles.size(), handles.data(), nullptr, nullptr, &status));
  if (status == CL_SUCCESS) return linked;
  failure = FirstError(linked.get(), device, status);
  return nullptr;
}

Owned<cl_program> FromBinary(const Build& build, const std::string& binary) {
  cl_device_id device = build.device().cl();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      Next().clCreateProgramWithBinary(build.context(), 1, &device, &size, &bytes, nullptr, nullptr));
  const std::string& options = build.recipe().options.at(0);
  if (program &&
      Next().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
    program.reset();
  return program;
}

// Empty if the driver gives none.
std::string BinaryOf(cl_program program) {
  const auto sizes = QueryList<size_t>(Next().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  // Some drivers cannot leave out a device, so a context of several keeps no binaries.
  if (sizes.size() != 1) return "";
  std::string binary(sizes[0], '\0');
  char* bytes = binary.data();
  const cl_int status = Next().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes,
                                                static_cast<void*>(&bytes), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

Owned<cl_program> LoadOrCompile(const Build& build, const TwinSource& source, std::string& failure) {
  const std::string key = CacheKey(
      "twin-binary", {CompilerIdentity(build.device()), build.recipe().options.at(0), source.units[0]});
  if (const auto binary = CacheLoad(key)) {
    if (auto program = FromBinary(build, *binary)) return program;
  }
  auto program = Compile(build, source, failure);
  if (const std::string binary = program ? BinaryOf(program.get()) : ""; !binary.empty())
    CacheStore(key, binary);
  return program;
}

}  // namespace

std::shared_ptr<TwinProgram> TwinProgram::Make(Build& build, const std::vector<const KernelInfo*>& kernels,
                                               TwinChecks checks, Unchecked& obstacle) {
  TwinRequest request{.sites = checks.sites, .deep = checks.deep, .plain_extents = checks.plain_extents};
  for (const KernelInfo* kernel : kernels) request.kernels.push_back(kernel->name);
  TwinSource source = SourceOf(build, request);
  auto twin = std::make_shared<TwinProgram>();
  twin->checks_ = std::make_shared<TwinChecks>(std::move(checks));
  if (source.failure.empty()) {
    Dump(kernels[0]->name, source);
    // PoCL compiles again to give a binary: too slow for a deep twin, and in 7.1 it spoils program-scope
    // variables.
    const bool keeps_binary =
        !request.deep && source.units.size() == 1 && !build.Analyze()->has_mutable_globals;
    twin->program_ = (keeps_binary ? LoadOrCompile : Compile)(build, source, source.failure);
  }
  if (twin->program_) return twin;
  obstacle = {"its checked form could not be built: " + source.failure,
              "dump_twins=FOLDER shows that form; please report this as a bug in clsan"};
  return nullptr;
}

std::unique_ptr<TwinKernel> TwinProgram::Borrow(const std::string& kernel) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const auto& idle) { return idle->name() == kernel; });
    if (found != idle_.end()) {
      auto borrowed = std::move(*found);
      idle_.erase(found);
      return borrowed;
    }
  }
  Owned<cl_kernel> made(Next().clCreateKernel(program_.get(), kernel.c_str(), nullptr));
  return made ? std::make_unique<TwinKernel>(std::move(made), kernel) : nullptr;
}

void TwinProgram::Return(std::unique_ptr<TwinKernel> kernel) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(kernel));
}

}  // namespace clsan
