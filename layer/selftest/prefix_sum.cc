#include <numeric>

#include "layer/selftest/bench.h"

namespace clsan {
namespace {

// Each group scans its part and notes its total; the scanned totals are then added back.
constexpr const char* kSource = R"(
kernel void clsan_selftest_scan(global uint* values, global uint* totals, local uint* part, uint count) {
  const uint item = get_local_id(0), size = get_local_size(0), index = get_global_id(0);
  part[item] = index < count ? values[index] : 0;
  for (uint gap = 1; gap < size; gap *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint left = item >= gap ? part[item - gap] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    part[item] += left;
  }
  if (index < count) values[index] = part[item];
  if (item == size - 1) totals[get_group_id(0)] = part[item];
}
kernel void clsan_selftest_add(global uint* values, global const uint* totals, uint count) {
  const uint index = get_global_id(0), group = get_group_id(0);
  if (group > 0 && index < count) values[index] += totals[group - 1];
}
)";

class PrefixSum {
 public:
  explicit PrefixSum(Bench& bench) : bench_(bench) {
    cl_program program = bench.Build(kSource);
    scan_ = bench.Kernel(program, "clsan_selftest_scan");
    add_ = bench.Kernel(program, "clsan_selftest_add");
    for (cl_kernel kernel : {scan_, add_}) {
      size_t most = 0;
      Must(bench.cl.clGetKernelWorkGroupInfo(kernel, bench.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most,
                                             &most, nullptr),
           "clGetKernelWorkGroupInfo");
      group_ = std::min(group_, most);
    }
    if (group_ < 2) throw WrongResult("the device runs no work-groups of two work-items");
  }

  void Run(cl_mem values, cl_uint count) {
    const size_t groups = (count + group_ - 1) / group_;
    cl_mem totals = bench_.Buffer(std::vector<cl_uint>(groups));
    Must(bench_.cl.clSetKernelArg(scan_, 2, group_ * sizeof(cl_uint), nullptr), "clSetKernelArg");
    Launch(scan_, values, totals, 3, count);
    if (groups == 1) return;
    Run(totals, groups);
    Launch(add_, values, totals, 2, count);
  }

 private:
  void Launch(cl_kernel kernel, cl_mem values, cl_mem totals, cl_uint count_index, cl_uint count) const {
    const size_t global = (count + group_ - 1) / group_ * group_;
    Must(bench_.cl.clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&values)), "clSetKernelArg");
    Must(bench_.cl.clSetKernelArg(kernel, 1, sizeof(cl_mem), static_cast<void*>(&totals)), "clSetKernelArg");
    Must(bench_.cl.clSetKernelArg(kernel, count_index, sizeof count, &count), "clSetKernelArg");
    Must(bench_.cl.clEnqueueNDRangeKernel(bench_.queue, kernel, 1, nullptr, &global, &group_, 0, nullptr,
                                          nullptr),
         "clEnqueueNDRangeKernel");
  }

  Bench& bench_;
  cl_kernel scan_, add_;
  size_t group_ = 64;
};

std::vector<cl_uint> Scrambled(size_t count) {
  std::vector<cl_uint> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = i * 2654435761U % 1009;
  return values;
}

}  // namespace

void TestPrefixSum(Bench& bench) {
  PrefixSum sum(bench);
  for (const cl_uint count : {1, 2, 63, 64, 65, 1000, 4097, 100003}) {
    std::vector<cl_uint> values = Scrambled(count);
    cl_mem buffer = bench.Buffer(values);
    sum.Run(buffer, count);
    std::inclusive_scan(values.begin(), values.end(), values.begin());
    Bench::Compare(bench.Read(buffer, count), values, fmt::format("the prefix sum of {} values", count));
  }
  bench.ExpectFindings(nullptr);
}

// The overrun stays inside a larger buffer, so it is harmless even if it goes unchecked.
void TestKernelFault(Bench& bench) {
  constexpr cl_uint kCount = 100;
  const std::vector<cl_uint> values = Scrambled(size_t{2} * kCount);
  cl_mem whole = bench.Buffer(values);
  const cl_buffer_region region{0, kCount * sizeof(cl_uint)};
  cl_int status = CL_SUCCESS;
  cl_mem part = bench.cl.clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  PrefixSum(bench).Run(bench.Keep(part, status, "clCreateSubBuffer"), kCount + 1);
  const cl_uint beyond = bench.Read(whole, kCount + 1).back();
  bench.ExpectFindings(&kKernelBounds);
  if (beyond != values[kCount]) throw MissedReport("clsan reported the planted store, but did not drop it");
}

}  // namespace clsan
