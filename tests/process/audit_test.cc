// audit=1 finds a twin that computes something else, and accuses no other.
#include <CL/cl_ext.h>

#include <numeric>

#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Spoils twins: 7001 becomes 7002, and a hint becomes a demand for groups of one. Lengths stay as they are.
constexpr const char* kSpoiler = "#!/bin/sh\nanalyzer='" CLSAN_BUILD_DIR R"sh(/lib/clsan/clsan-analyzer'
[ "$1" = twin ] || exec "$analyzer" "$@"
"$analyzer" "$@" | LC_ALL=C sed 's/\([ (]\)7001/\17002/g; s/vec_type_hint(unsigned int)/reqd_work_group_size(1,1,1)/g'
)sh";

class ProcessAudit : public ProcessTest {
 protected:
  Outcome Audited(const std::string& scenario, const std::string& options = "") {
    Outcome outcome = Run(scenario, "audit=1:proofs=0:" + options);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    return outcome;
  }
  Outcome Spoiled(const std::string& scenario, const std::string& options = "") {
    Write("spoiler", kSpoiler);
    std::filesystem::permissions(folder / "spoiler", std::filesystem::perms::owner_all);
    return Audited(scenario, "analyzer=spoiler:cache=cache:" + options);
  }
  void ExpectAgreement(const std::string& scenario, int launches, const std::string& options = "") {
    const Outcome outcome = Audited(scenario, options);
    EXPECT_THAT(outcome.rules(), IsEmpty()) << outcome.output;
    EXPECT_EQ(outcome.Count("launches_audited"), launches) << outcome.output;
  }
  void ExpectMismatch(const std::string& scenario, const std::string& words,
                      const std::string& options = "") {
    const Outcome outcome = Spoiled(scenario, options);
    EXPECT_THAT(outcome.rules(), ElementsAre(kAuditMismatch.name));
    EXPECT_THAT(outcome.output, AllOf(HasSubstr(words), HasSubstr("kernels=-k")));
  }
  static void ExpectGap(const Outcome& outcome, const std::string& reason) {
    EXPECT_THAT(outcome.rules(), IsEmpty()) << outcome.output;
    EXPECT_EQ(outcome.Count("launches_unchecked"), 0);
    EXPECT_THAT(outcome.output, AllOf(HasSubstr("not checked: 1 audit of k"), HasSubstr(reason)));
  }
  static bool Offers(const std::string& extension) {
    const Session session;
    return std::string(session.DeviceInfo<std::array<char, 8192>>(CL_DEVICE_EXTENSIONS).data())
        .contains(extension);
  }
};

constexpr const char* kAddsFromThree =
    "kernel void k(global int* a) { int i = get_global_id(0); a[i] += i < 3 ? 1 : 7001; }";

SCENARIO(AuditedIntegers) { session.Run(kAddsFromThree, {8}, {}, session.Buffer(32)); }

COVERS(kAuditMismatch);
TEST_F(ProcessAudit, NamesTheFirstDifferenceAndCountsThem) {
  ExpectAgreement("AuditedIntegers", 1);
  ExpectMismatch(
      "AuditedIntegers",
      "kernel k: under clsan a[3] is 7002, but the original computes 7001; 5 elements of `a` (int) differ");
  EXPECT_THAT(Spoiled("AuditedIntegers", "audit=0").rules(), IsEmpty());
}

TEST_F(ProcessAudit, CoversTheTwinsOfAllChecks) {
  ExpectMismatch("AuditedIntegers", "a[3] is 7002", "checks=all");
}

SCENARIO(AuditedReals) {
  session.Run(R"(kernel void k(global float4* a, float x) {
      int i = get_global_id(0);
      a[i] = i * x + 0.3f;
      if (i == 700) a[i].z = 7001 - 7000.5f;
    })",
              {1024}, {}, session.Buffer(1024 * 16), 0.1F);
}
SCENARIO(AuditedStructs) {
  session.Run("typedef struct { char c; int n; } S; kernel void k(global S* a) { a[1].n = 7001; }", {1}, {},
              session.Buffer(16));
}
SCENARIO(AuditedAtomicSum) {
  session.Run("kernel void k(global int* a) { atomic_add(a, 7001); }", {4}, {}, session.Buffer(4));
}
SCENARIO(AuditedImages) {
  cl_sampler sampler =
      clCreateSampler(session.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr);
  cl_kernel kernel =
      session.Kernel(R"(kernel void k(read_only image2d_t in, sampler_t s, write_only image2d_t out) {
      write_imageui(out, (int2)(2, 1), read_imageui(in, s, (int2)(1, 1)) + (uint4)(0, 7001 - 7000, 0, 0));
    })");
  std::vector<cl_uchar> pixels(64, 40);
  cl_mem in = session.Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, kRgba8, CL_MEM_COPY_HOST_PTR, pixels.data());
  session.Launch(session.Set(kernel, in, sampler, session.Image({CL_MEM_OBJECT_IMAGE2D, 4, 4})), {1});
  clFinish(session.queue);
  clReleaseSampler(sampler);
}

TEST_F(ProcessAudit, SpeaksInTheParametersType) {
  ExpectMismatch("AuditedReals", "a[700].s2 is 1.5, but the original computes 0.5; 1 element");
  ExpectMismatch("AuditedStructs", "a[1] at byte 4 is 0x00001b5a, but the original computes 0x00001b59");
  ExpectMismatch("AuditedAtomicSum", "a[0] is 28008");
  ExpectMismatch("AuditedImages", "channel 1 of pixel (2, 1) of out is 42, but the original computes 41");
}

// The 5 reaches `part` only if the copies overlap as the arguments do.
SCENARIO(AuditedAliases) {
  const size_t step = session.DeviceInfo<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  Ints threes(step, 3);
  cl_mem whole = session.Keep(clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS,
                                             4 * step, threes.data(), nullptr));
  session.Run(R"(kernel void k(global int* wide, global int* part, global int* none, local int* l, int step) {
      wide[step] = 5;
      l[0] = none ? 0 : part[0] * part[1];
      part[2] = l[0] + 7001;
    })",
              {1}, {1}, session.SubBuffer(whole, step, 3 * step), session.SubBuffer(whole, 2 * step, 16),
              cl_mem{}, Local{4}, static_cast<cl_int>(step / 4));
}
SCENARIO(AuditedImageOfABuffer) {
  cl_mem buffer = session.BufferOf({0x0a0a0a0a, 0, 0, 0});
  cl_image_desc desc{CL_MEM_OBJECT_IMAGE1D_BUFFER, 4};
  desc.buffer = buffer;
  cl_mem image = session.Keep(clCreateImage(session.context, 0, &kRgba8, &desc, nullptr, nullptr));
  session.Run(
      "kernel void k(read_only image1d_buffer_t in, global int* a) { a[3] = read_imageui(in, 0).x + 7001; }",
      {1}, {}, image, buffer);
}

TEST_F(ProcessAudit, CopiesOverlapAsTheArgumentsDo) {
  ExpectMismatch("AuditedAliases", "part[2] is 7017, but the original computes 7016");
}

TEST_F(ProcessAudit, AnImageSharesTheCopyOfItsBuffer) {
  ExpectMismatch("AuditedImageOfABuffer", "a[3] is 7012, but the original computes 7011");
}

void RunOnSvm(Session& session, const char* source, int expected) {
  auto* shared = static_cast<cl_long*>(clSVMAlloc(session.context, CL_MEM_READ_WRITE, 32, 0));
  std::array<cl_long, 4> values{0, 9, 0, 0};
  if (expected) values[0] = reinterpret_cast<cl_long>(shared + 1);
  clEnqueueSVMMemcpy(session.queue, CL_TRUE, shared, values.data(), 32, NO_EVENTS);
  cl_kernel kernel = session.Kernel(source);
  clSetKernelArgSVMPointer(kernel, 0, shared + 2);
  session.Launch(kernel, {1});
  clFinish(session.queue);
  clEnqueueSVMMemcpy(session.queue, CL_TRUE, values.data(), shared, 32, NO_EVENTS);
  EXPECT_EQ(values[1], expected ? expected : 9);
  clSVMFree(session.context, shared);
}
SCENARIO(AuditedSvm) { RunOnSvm(session, "kernel void k(global long* a) { a[1] = a[-1] + 7001; }", 0); }
SCENARIO(AuditedSvmLinks) {
  RunOnSvm(session, "kernel void k(global long* a) { ++*(global long*)a[-2]; }", 10);
}

TEST_F(ProcessAudit, SharedMemory) {
  if (!Session().DeviceInfo<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES)) GTEST_SKIP() << "no SVM";
  ExpectMismatch("AuditedSvm", "a[1] is 7011, but the original computes 7010");
  ExpectGap(Audited("AuditedSvmLinks"), "pointers held in memory");
}

SCENARIO(AuditedUsm) {
  const auto find = [&](const char* name) {
    return clGetExtensionFunctionAddressForPlatform(session.platform, name);
  };
  auto* shared = static_cast<cl_int*>(reinterpret_cast<clHostMemAllocINTEL_fn>(find("clHostMemAllocINTEL"))(
      session.context, nullptr, 32, 0, nullptr));
  std::iota(shared, shared + 8, 0);
  cl_kernel kernel = session.Kernel(kAddsFromThree);
  reinterpret_cast<clSetKernelArgMemPointerINTEL_fn>(find("clSetKernelArgMemPointerINTEL"))(kernel, 0,
                                                                                            shared + 4);
  session.Launch(kernel, {4});
  clFinish(session.queue);
  EXPECT_EQ(shared[4], 5);
  reinterpret_cast<clMemFreeINTEL_fn>(find("clMemFreeINTEL"))(session.context, shared);
}

TEST_F(ProcessAudit, UnifiedSharedMemory) {
  if (!Offers("cl_intel_unified_shared_memory")) GTEST_SKIP() << "no USM";
  ExpectMismatch("AuditedUsm", "a[3] is 7009, but the original computes 7008");
}

// All that the launches used is changed or gone before they can start.
SCENARIO(AuditedBehindAUserEvent) {
  cl_command_queue queue = session.Queue(session.DeviceInfo<cl_bitfield>(CL_DEVICE_QUEUE_PROPERTIES) &
                                         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const char* source = "kernel void k(global int* a, int n) { a[0] = a[0] * n + 7001 - 7000; }";
  cl_program program = clCreateProgramWithSource(session.context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "k", nullptr);
  clReleaseProgram(program);
  cl_mem buffer = session.Buffer(4);
  cl_event gate = session.UserEvent(), last = nullptr;
  const cl_int ten = 10;
  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &ten, 1, &gate, &last);
  const size_t one = 1;
  for (const cl_int n : {2, 3}) {
    cl_event before = session.Keep(last);
    ASSERT_CL(clEnqueueNDRangeKernel(queue, session.Set(kernel, buffer, n), 1, nullptr, &one, nullptr, 1,
                                     &before, &last));
  }
  session.Keep(last);
  clReleaseKernel(kernel);
  clFinish(session.queue);
  clSetUserEventStatus(gate, CL_COMPLETE);
  ASSERT_CL(clWaitForEvents(1, &last));
  cl_command_type type = 0;
  clGetEventInfo(last, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
  EXPECT_EQ(type, CL_COMMAND_NDRANGE_KERNEL);
  std::printf("result %d\n", session.Read(buffer)[0]);
}

TEST_F(ProcessAudit, FollowsTheOrderOfTheQueueWithoutWaiting) {
  ExpectAgreement("AuditedBehindAUserEvent", 2);
  EXPECT_THAT(Audited("AuditedBehindAUserEvent").output, HasSubstr("result 64\n"));
  ExpectMismatch("AuditedBehindAUserEvent", "a[0] is 22, but the original computes 21");
}

void AuditOn1024(Session& session, const std::string& source) {
  session.Run(source, {1024}, {64}, session.Buffer(1 << 14), 1.0F / 3);
}
SCENARIO(AuditedLastBits) {
  AuditOn1024(
      session,
      "kernel void k(global float* a, float x) { a[get_global_id(0)] = as_float(as_int(x) + 7001); }");
}
// The twin does not contract, and all that is left of the product is its rounding error.
SCENARIO(AuditedCancellation) {
  AuditOn1024(session, R"(kernel void k(global int* a, float x) {
      float y = get_global_id(0) + x;
      volatile float product = y * x;
      a[get_global_id(0)] = 1e9f * ( 7001 & 1 ? y * x - product : 0);
    })");
}
SCENARIO(AuditedFourthLane) {
  AuditOn1024(session, "kernel void k(global int3* a, float x) { ((global int*)a)[3] = 7001; }");
}
SCENARIO(AuditedPadding) {
  AuditOn1024(session, R"(typedef struct { char c; int n; } S;
    kernel void k(global S* a, float x) { ((global char*)a)[2] = 7001 - 7000 - 1; })");
}
SCENARIO(AuditedTickets) {
  session.Run("kernel void k(global int* a) { a[1 + (atomic_inc(a) + 7001) % 64] = get_global_id(0); }", {64},
              {64}, session.Buffer(260));
}

SCENARIO(AuditedRace) {
  session.Run("kernel void k(global int* a) { a[0] = get_global_id(0) + 7001; }", {64}, {64},
              session.Buffer(4));
}
SCENARIO(AuditedAtomicOrder) {
  session.Run(
      "kernel void k(global int* a) { int n = atomic_inc(a); a[1 + get_global_id(0)] = 3 * n + "
      "atomic_inc(a); }",
      {64}, {64}, session.Buffer(260));
}

TEST_F(ProcessAudit, ExcusesWhatTheCompilerMayChooseButSaysSo) {
  ExpectGap(Spoiled("AuditedLastBits"), "rounding");
  ExpectGap(Spoiled("AuditedFourthLane"), "padding");
  ExpectGap(Spoiled("AuditedPadding"), "padding");
  ExpectGap(Spoiled("AuditedTickets"), "atomics");
  ExpectGap(Spoiled("AuditedRace"), "races");
  // Whether these differ at all is up to the driver.
  EXPECT_THAT(Audited("AuditedAtomicOrder").rules(), IsEmpty());
  EXPECT_THAT(Spoiled("AuditedCancellation").rules(), IsEmpty());
}

SCENARIO(AuditedPrintf) {
  session.Run(R"(kernel void k(global int* a) { printf("printed %d\n", ++a[0]); })", {1}, {},
              session.Buffer(4));
}
SCENARIO(AuditedFault) {
  session.Run("kernel void k(global int* a) { a[a[0]] = 1; }", {1}, {}, session.BufferOf({1 << 28}));
}
SCENARIO(AuditedThenRebuilt) {
  cl_program program = session.Build(kAddsFromThree);
  cl_kernel kernel = clCreateKernel(program, "k", nullptr);
  cl_event done = nullptr;
  session.Launch(session.Set(kernel, session.Buffer(4)), {1}, {}, nullptr, &done);
  clFlush(session.queue);
  for (cl_int status = CL_QUEUED; status > CL_COMPLETE;)
    clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  clReleaseEvent(done);
  clReleaseKernel(kernel);
  ASSERT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
}

TEST_F(ProcessAudit, CountsWhatItCannotRepeat) {
  const Outcome printing = Audited("AuditedPrintf");
  ExpectGap(printing, "printf");
  EXPECT_EQ(printing.output.find("printed 1"), printing.output.rfind("printed 1"));
  ExpectGap(Audited("AuditedThenRebuilt"), "did not wait again");
  const Outcome faulty = Audited("AuditedFault");
  EXPECT_THAT(faulty.rules(), ElementsAre(kKernelBounds.name));
  EXPECT_THAT(faulty.output, HasSubstr("1 audit of k: it had a fault"));
}

SCENARIO(TwinInSuggestedGroups) {
  cl_kernel kernel = session.Kernel(
      "kernel void k(global int* at, global int* a) { a[get_global_id(0) + at[get_global_id(0)]] = "
      "get_local_size(0); }");
  const auto suggest = reinterpret_cast<clGetKernelSuggestedLocalWorkSizeKHR_fn>(
      clGetExtensionFunctionAddressForPlatform(session.platform, "clGetKernelSuggestedLocalWorkSizeKHR"));
  for (const size_t global : {65536, 65536, 1000, 97}) {
    cl_mem sizes = session.Buffer(4 * global);
    size_t local = 0;
    ASSERT_CL(suggest(session.queue, session.Set(kernel, session.Buffer(4 * global), sizes), 1, nullptr,
                      &global, &local));
    session.Launch(kernel, {global});
    EXPECT_THAT(session.Read(sizes), Each(local));
  }
}

TEST_F(ProcessAudit, ATwinGetsTheGroupsOfItsOriginal) {
  if (!Offers("cl_khr_suggested_local_work_size")) GTEST_SKIP() << "the driver cannot say";
  ExpectAgreement("TwinInSuggestedGroups", 4);
}

SCENARIO(TwinNeedsOtherGroups) {
  cl_mem sizes = session.Buffer(4096);
  session.Run(R"(__attribute__((vec_type_hint(unsigned int))) kernel void k(global int* a) {
      a[get_global_id(0)] = get_local_size(0);
    })",
              {1024}, {}, sizes);
  EXPECT_GT(session.Read(sizes)[0], 1);
}

TEST_F(ProcessAudit, TheOriginalRunsWhereItsTwinWouldSeeOtherGroups) {
  if (!Offers("cl_khr_suggested_local_work_size")) GTEST_SKIP() << "the driver cannot say";
  const Outcome outcome = Spoiled("TwinNeedsOtherGroups", "audit=0");
  EXPECT_EQ(outcome.Count("launches_unchecked"), 1);
  EXPECT_THAT(outcome.output, HasSubstr("in the work-groups that the original gets"));
}

constexpr const char* kCountsLaunches = R"(global int count;
    __attribute__((vec_type_hint(unsigned int))) kernel void k(global int* a) { a[0] = ++count; })";

SCENARIO(TwinHoldsTheVariables) {
  cl_mem count = session.Buffer(4);
  cl_kernel kernel = session.Set(session.Kernel(kCountsLaunches, "-cl-std=CL3.0"), count);
  ASSERT_CL(session.Launch(kernel, {1}, {1}));
  EXPECT_EQ(session.Launch(kernel, {2}, {2}), CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_CL(session.Launch(kernel, {1}, {1}));
  EXPECT_THAT(session.Read(count), ElementsAre(2));
}

TEST_F(ProcessAudit, ProgramScopeVariablesNeverExistTwice) {
  if (!Session().DeviceInfo<size_t>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)) GTEST_SKIP() << "no such variables";
  EXPECT_THAT(Spoiled("TwinHoldsTheVariables").output,
              HasSubstr("2 audits of k: its program-scope variables"));
}

}  // namespace
}  // namespace clsan
