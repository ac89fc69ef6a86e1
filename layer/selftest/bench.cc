#include "layer/selftest/bench.h"

#include <algorithm>
#include <utility>

#include "support/report/cl_names.h"

namespace clsan {

void Must(cl_int status, const char* what) {
  if (status != CL_SUCCESS) throw WrongResult(fmt::format("{} failed with {}", what, ConstantName(status)));
}

Bench::Bench(cl_device_id chosen) : device(chosen) {}

Bench::~Bench() {
  if (queue) cl.clFinish(queue);
  for (auto release = releases_.rbegin(); release != releases_.rend(); ++release) (*release)();
}

void Bench::Open() {
  cl_int status = CL_SUCCESS;
  context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  Must(status, "clCreateContext");
  releases_.emplace_back([this] { cl.clReleaseContext(context); });
  queue = cl.clCreateCommandQueue(context, device, 0, &status);
  Must(status, "clCreateCommandQueue");
  releases_.emplace_back([this] { cl.clReleaseCommandQueue(queue); });
}

cl_mem Bench::Keep(cl_mem memory, cl_int status, const char* what) {
  Must(status, what);
  releases_.emplace_back([this, memory] { cl.clReleaseMemObject(memory); });
  return memory;
}

cl_mem Bench::Buffer(const std::vector<cl_uint>& content) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer = cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, content.size() * sizeof(cl_uint),
                                    const_cast<cl_uint*>(content.data()), &status);
  return Keep(buffer, status, "clCreateBuffer");
}

cl_program Bench::Build(const char* source) {
  cl_int status = CL_SUCCESS;
  cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  Must(status, "clCreateProgramWithSource");
  releases_.emplace_back([this, program] { cl.clReleaseProgram(program); });
  Must(cl.clBuildProgram(program, 1, &device, "-w", nullptr, nullptr), "clBuildProgram");
  return program;
}

cl_kernel Bench::Kernel(cl_program program, const char* name) {
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = cl.clCreateKernel(program, name, &status);
  Must(status, "clCreateKernel");
  releases_.emplace_back([this, kernel] { cl.clReleaseKernel(kernel); });
  return kernel;
}

std::vector<cl_uint> Bench::Read(cl_mem buffer, size_t count) const {
  std::vector<cl_uint> content(count);
  Must(cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(cl_uint), content.data(), 0, nullptr,
                              nullptr),
       "clEnqueueReadBuffer");
  return content;
}

void Bench::Compare(const std::vector<cl_uint>& got, const std::vector<cl_uint>& wanted,
                    const std::string& what) {
  const auto [in_got, in_wanted] = std::ranges::mismatch(got, wanted);
  if (in_got != got.end())
    throw WrongResult(
        fmt::format("{}: element {} is {}, not {}", what, in_got - got.begin(), *in_got, *in_wanted));
}

void Bench::ExpectFindings(const Rule* rule) {
  const std::lock_guard lock(capture_->mutex);
  std::vector<Finding> findings = std::exchange(capture_->findings, {});
  const std::vector<std::string> gaps = std::exchange(capture_->gaps, {});
  std::erase_if(findings, [](const Finding& finding) { return finding.rule->severity == Severity::kNote; });
  for (const Finding& finding : findings) {
    if (finding.rule != rule)
      throw MissedReport(fmt::format("clsan reported {} where nothing of the kind was planted: {}",
                                     finding.rule->name, finding.message));
  }
  if (rule && findings.empty())
    throw MissedReport(
        fmt::format("clsan did not report a planted {}{}", rule->name, gaps.empty() ? "" : ": " + gaps[0]));
}

}  // namespace clsan
