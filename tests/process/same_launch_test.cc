// A twin has the variables, the pointers and the sub-groups that its original would have.
#include <CL/cl_ext.h>

#include "tests/support/meddling.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class Function = void*>
Function Fetch(const Session& session, const char* name) {
  return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(session.platform, name));
}
#define FETCH(name) Fetch<decltype(&(name))>(session, #name)

// A program with a variable, which starts as 5.
struct Counter {
  static constexpr const char* kSource =
      "global int total = 5; kernel void add(int n) { total += n; } kernel void get(global int* a) { a[*a] = "
      "total; }";

  explicit Counter(Session& owner, cl_program given = nullptr)
      : session(owner), program(given ? given : session.Build(kSource, "-cl-std=CL3.0")) {}
  cl_kernel Kernel(const char* name) const { return session.Keep(clCreateKernel(program, name, nullptr)); }
  void Add(int amount) const {
    session.Launch(session.Set(Kernel("add"), amount), {1});
    clFinish(session.queue);
  }
  int Get() const {
    cl_mem result = session.Buffer(4);
    session.Launch(session.Set(Kernel("get"), result), {1});
    return session.Read(result)[0];
  }

  Session& session;
  cl_program program;
};

void AddThroughCommandBuffer(Session& session, bool is_launched_first) {
  const Counter counter(session);
  if (is_launched_first) counter.Add(0);
  cl_command_buffer_khr commands = FETCH(clCreateCommandBufferKHR)(1, &session.queue, nullptr, nullptr);
  cl_mem result = session.Buffer(4);
  const size_t one = 1;
  ASSERT_CL(FETCH(clCommandNDRangeKernelKHR)(commands, nullptr, nullptr,
                                             session.Set(counter.Kernel("get"), result), 1, nullptr, &one,
                                             &one, 0, nullptr, nullptr, nullptr));
  ASSERT_CL(FETCH(clFinalizeCommandBufferKHR)(commands));
  counter.Add(2);
  ASSERT_CL(FETCH(clEnqueueCommandBufferKHR)(0, nullptr, commands, NO_EVENTS));
  clFinish(session.queue);
  EXPECT_THAT(session.Read(result), ElementsAre(7));
  FETCH(clReleaseCommandBufferKHR)(commands);
}
SCENARIO(RecordedFirst) { AddThroughCommandBuffer(session, false); }
SCENARIO(RecordedLate) { AddThroughCommandBuffer(session, true); }

SCENARIO(Counts) {
  const Counter counter(session);
  counter.Add(2);
  EXPECT_EQ(counter.Get(), 7);
}

SCENARIO(CountsAfterItsRelease) {
  const Counter counter(
      session,
      clCreateProgramWithSource(session.context, 1, std::array{Counter::kSource}.data(), nullptr, nullptr));
  ASSERT_CL(clBuildProgram(counter.program, 0, nullptr, "-cl-std=CL3.0", nullptr, nullptr));
  cl_mem result = session.Buffer(4);
  cl_kernel get = session.Set(counter.Kernel("get"), result);
  clReleaseProgram(counter.program);
  session.Launch(get, {1});
  EXPECT_THAT(session.Read(result), ElementsAre(5));
}

SCENARIO(HostReachesVariable) {
  const Counter counter(session);
  counter.Add(2);
  int value = 0;
  void* address = nullptr;
  size_t size = 0;
  ASSERT_CL((Fetch<cl_int (*)(cl_device_id, cl_program, const char*, size_t*, void**)>(
      session, "clGetDeviceGlobalVariablePointerINTEL")(session.device, counter.program, "total", &size,
                                                        &address)));
  clEnqueueSVMMemcpy(session.queue, CL_TRUE, &value, address, sizeof value, NO_EVENTS);
  EXPECT_EQ(value, 7);
  using Transfer = cl_int (*)(cl_command_queue, cl_program, const char*, cl_bool, size_t, size_t, void*,
                              cl_uint, const cl_event*, cl_event*);
  const auto transfer = [&](const char* name) {
    return Fetch<Transfer>(session, name)(session.queue, counter.program, "total", CL_TRUE, sizeof value, 0,
                                          &value, NO_EVENTS);
  };
  value = 20;
  ASSERT_CL(transfer("clEnqueueWriteGlobalVariableINTEL"));
  counter.Add(1);
  ASSERT_CL(transfer("clEnqueueReadGlobalVariableINTEL"));
  EXPECT_EQ(value, 21);
}

SCENARIO(VariableGoesToHostMemory) {
  const Counter counter(session);
  counter.Add(2);
  Ints result = {0};
  cl_kernel get = counter.Kernel("get");
  clSetKernelArgSVMPointer(get, 0, result.data());
  session.Launch(get, {1});
  clFinish(session.queue);
  EXPECT_THAT(result, ElementsAre(7));
}

SCENARIO(UnknownFunctionFirst) {
  Fetch(session, "clEnqueueKernelListMOCK");
  CountsScenario(session);
}
SCENARIO(UnknownFunctionLate) {
  CountsScenario(session);
  Fetch(session, "clEnqueueKernelListMOCK");
}

SCENARIO(OverrunBesideHostMemory) {
  Ints values = {10, 1, 30};
  cl_kernel kernel =
      session.Kernel("kernel void k(global int* a, global int* b) { b[b[0]] = b[-1]; a[b[0]] = 1; }");
  clSetKernelArgSVMPointer(session.Set(kernel, session.Buffer(4)), 1, &values[1]);
  session.Launch(kernel, {1});
  clFinish(session.queue);
  EXPECT_THAT(values, ElementsAre(10, 1, 10));
}

void FollowPointer(Session& session, cl_ulong address) {
  cl_mem table = session.Buffer(sizeof address), result = session.Buffer(4);
  clEnqueueWriteBuffer(session.queue, table, CL_TRUE, 0, sizeof address, &address, NO_EVENTS);
  session.Run("kernel void k(global ulong* table, global int* a) { *a = *(global int*)*table; }", {1}, {},
              table, result);
  EXPECT_THAT(session.Read(result), ElementsAre(42));
}
SCENARIO(HostPointerInBuffer) {
  const Ints value = {42};
  FollowPointer(session, reinterpret_cast<uintptr_t>(value.data()));
}

SCENARIO(DeviceAddress) {
  constexpr cl_mem_properties kPrivateAddress[] = {0x5000, CL_TRUE, 0};
  constexpr cl_mem_info kDeviceAddress = 0x5001;
  int value = 0;
  cl_mem target = session.Keep(clCreateBufferWithProperties(
      session.context, kPrivateAddress, CL_MEM_COPY_HOST_PTR, sizeof value, &value, nullptr));
  cl_ulong address = 0;
  ASSERT_CL(clGetMemObjectInfo(target, kDeviceAddress, sizeof address, &address, nullptr));
  cl_kernel kernel =
      session.Set(session.Kernel("kernel void k(global int* a) { a[*a] = 42; }"), session.Buffer(4));
  ASSERT_CL((Fetch<cl_int (*)(cl_kernel, cl_uint, cl_ulong)>(session, "clSetKernelArgDevicePointerEXT")(
      kernel, 0, address)));
  session.Launch(kernel, {1});
  FollowPointer(session, address);
}

SCENARIO(SeesSubGroups) {
  cl_mem result = session.Buffer(4);
  cl_kernel kernel = session.Kernel(
      "kernel void k(global int* a) { if (!get_global_id(0)) a[*a] = get_max_sub_group_size(); }",
      "-cl-std=CL3.0");
  const size_t group = 64;
  size_t promised = 0;
  clGetKernelSubGroupInfo(kernel, session.device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof group,
                          &group, sizeof promised, &promised, nullptr);
  session.Launch(session.Set(kernel, result), {group}, {group});
  EXPECT_THAT(session.Read(result), ElementsAre(promised));
}

SCENARIO(BarrierBesideAGoto) {
  cl_program program = session.Build(
      "#define SYNC barrier(CLK_GLOBAL_MEM_FENCE);\nglobal int total = 5;\n"
      "kernel void k(global int* a) { if (a[get_local_id(0)] == 0) SYNC a[get_local_id(0)] = total; }\n"
      "kernel void other(global int* a) { if (a[0]) goto end; SYNC end: a[1] = total; }",
      "-cl-std=CL3.0");
  cl_mem result = session.Buffer(8);
  session.Launch(session.Set(session.Keep(clCreateKernel(program, "k", nullptr)), result), {2}, {2});
  EXPECT_THAT(session.Read(result), ElementsAre(5, 5));
}

SCENARIO(ManyBarriers) {
  session.Run(
      "#define TWICE(code) code code\nkernel void k(global int* a) { for (int j = get_local_id(0); j < 4; j "
      "+= 2) { TWICE(TWICE(TWICE(TWICE(barrier(CLK_GLOBAL_MEM_FENCE);)))) } }",
      {2}, {2}, session.Buffer(8));
}

class ProcessSameLaunch : public ProcessTest {
 protected:
  bool HasExtension(const char* name) const {
    using Text = std::array<char, 8192>;
    return std::string(session.DeviceInfo<Text>(CL_DEVICE_EXTENSIONS).data()).contains(name);
  }
  bool HasVariables() const { return session.DeviceInfo<size_t>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE); }
  bool HasSystemSvm() const {
    return session.DeviceInfo<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
  }
  // At both levels, the scenario must get its results, with no finding and so many launches unchecked.
  void Expect(const std::string& scenario, int unchecked, const std::string& words = "",
              const std::string& meddling = "") const {
    for (const char* level : {"checks=kernel", "checks=all"}) {
      const Outcome outcome = Run(scenario, level, Meddling(meddling));
      EXPECT_EQ(outcome.status, 0) << outcome.output;
      EXPECT_THAT(outcome.rules(), IsEmpty()) << outcome.output;
      EXPECT_EQ(outcome.Count("launches_unchecked"), unchecked) << outcome.output;
      EXPECT_THAT(outcome.output, HasSubstr(words));
    }
  }

  const Session session;
};

#define NEEDS(condition) \
  if (!(condition)) GTEST_SKIP() << "the device fails " #condition

TEST_F(ProcessSameLaunch, VariablesOfAReleasedProgram) {
  NEEDS(HasVariables());
  Expect("CountsAfterItsRelease", 0);
}

TEST_F(ProcessSameLaunch, VariablesAndCommandBuffers) {
  NEEDS(HasVariables() && HasExtension("cl_khr_command_buffer"));
  Expect("RecordedFirst", 2, "a command buffer holds one of its kernels");
  Expect("RecordedLate", 1, "2 launches checked");
}

TEST_F(ProcessSameLaunch, VariablesAndTheHost) {
  NEEDS(Fetch(session, "clGetDeviceGlobalVariablePointerINTEL"));
  Expect("HostReachesVariable", 0);
}

TEST_F(ProcessSameLaunch, VariablesAndMemoryOfUnknownSize) {
  NEEDS(HasVariables() && HasSystemSvm());
  Expect("VariableGoesToHostMemory", 1, "whose size clsan has not seen");
}

TEST_F(ProcessSameLaunch, VariablesAndUnknownFunctions) {
  NEEDS(HasVariables());
  Expect("UnknownFunctionFirst", 2, "clEnqueueKernelListMOCK could reach them", "every-extension");
  Expect("UnknownFunctionLate", 0, "clsan does not know clEnqueueKernelListMOCK", "every-extension");
}

TEST_F(ProcessSameLaunch, VariablesStayWhereEveryLaunchFits) {
  NEEDS(HasVariables());
  Expect("Counts", 2, "allows smaller work-groups", "smaller-groups");
}

TEST_F(ProcessSameLaunch, VariablesShareAnObstacleToTheDivergenceCheck) {
  NEEDS(HasVariables());
  const Outcome outcome = Run("BarrierBesideAGoto", "checks=all");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output,
              HasSubstr("with other, which cannot have that check: it mixes barriers and goto"));
}

TEST_F(ProcessSameLaunch, TooManyBarriersForTheDriverAreCounted) {
  using Text = std::array<char, 256>;
  NEEDS(std::string(session.DeviceInfo<Text>(CL_DRIVER_VERSION).data()).starts_with("3.1"));
  EXPECT_THAT(Run("ManyBarriers", "checks=all").output,
              HasSubstr("barrier divergence, since this driver would take minutes"));
}

TEST_F(ProcessSameLaunch, MemoryOfUnknownSizeLeavesTheRestChecked) {
  NEEDS(HasSystemSvm());
  const Outcome outcome = Run("OverrunBesideHostMemory");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.rules(), ElementsAre(kKernelBounds.name));
  EXPECT_THAT(outcome.output, HasSubstr("whose size clsan has not seen"));
}

TEST_F(ProcessSameLaunch, HostPointerInABuffer) {
  NEEDS(HasSystemSvm());
  Expect("HostPointerInBuffer", 1, "it followed a pointer from memory");
}

TEST_F(ProcessSameLaunch, DeviceAddresses) {
  NEEDS(HasExtension("cl_ext_buffer_device_address"));
  Expect("DeviceAddress", 2, "whose size clsan has not seen");
}

TEST_F(ProcessSameLaunch, SubGroups) {
  NEEDS(HasExtension("cl_intel_subgroups"));
  Expect("SeesSubGroups", 0);
  Expect("SeesSubGroups", 1, "sub-groups of another size", "larger-sub-groups");
}

#undef NEEDS
#undef FETCH

}  // namespace
}  // namespace clsan
