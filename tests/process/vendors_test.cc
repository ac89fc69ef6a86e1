// What vendors' extensions make legal, and functions that clsan does not know, through vendor_mock.cc.
#include <CL/cl_ext.h>

#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <class Function>
Function* Vendors(const Session& session, const char* name) {
  return reinterpret_cast<Function*>(clGetExtensionFunctionAddressForPlatform(session.platform, name));
}

class ProcessVendors : public ProcessTest {
 protected:
  // Whatever is not checked must be the one gap named.
  void Expect(const std::string& scenario, const std::vector<std::string_view>& rules,
              const std::string& gap = "") {
    const Outcome outcome = Run(scenario, "", "OPENCL_LAYERS=$BUILD/lib/libclsan-vendor-mock.so:$LAYER");
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.rules(), testing::ElementsAreArray(rules)) << outcome.output;
    EXPECT_EQ(outcome.output.contains("not checked"), !gap.empty()) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(gap));
  }
};

constexpr const char* kNumber = "kernel void k(global int* a) { a[get_global_id(0)] = 1; }";

SCENARIO(LargerGroupThanTheDeviceNames) { session.Run(kNumber, {1024}, {1024}, session.Buffer(4096)); }
SCENARIO(NonUniformGroups) {
  ASSERT_CL(session.Launch(
      session.Set(session.Kernel(kNumber, "-cl-arm-non-uniform-work-group-size"), session.Buffer(40)), {10},
      {4}));
}
TEST_F(ProcessVendors, WorkGroups) {
  Expect("LargerGroupThanTheDeviceNames", {});
  Expect("NonUniformGroups", {});
}

SCENARIO(DescriptorForHostPointer) {
  constexpr size_t kSize = 16 << 20;
  static std::vector<char> memory(kSize);
  cl_mem_ion_host_ptr ion = {.ion_hostptr = memory.data()};
  cl_mem buffer = session.Keep(
      clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR | CL_MEM_EXT_HOST_PTR_QCOM, kSize, &ion, nullptr));
  ASSERT_NE(buffer, nullptr);
  clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, kSize, 1, session.host.data(), NO_EVENTS);
}
TEST_F(ProcessVendors, AnUnknownFlagForbidsRefusalAndLeavesTheObjectChecked) {
  Expect("DescriptorForHostPointer", {kBufferRange.name},
         "host-range-invalid, since a flag that clsan does not know");
}

cl_mem ImmutableBuffer(Session& session) {
  constexpr cl_mem_flags kImmutable = 1 << 6;
  return session.Keep(
      clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR | kImmutable, 64, session.host.data(), nullptr));
}
SCENARIO(ImmutableIsRead) { session.Read(ImmutableBuffer(session)); }
SCENARIO(ImmutableIsWritten) {
  cl_mem buffer = ImmutableBuffer(session);
  clEnqueueCopyBuffer(session.queue, session.Buffer(4), buffer, 0, 0, 4, NO_EVENTS);
  session.Run(kNumber, {4}, {}, buffer);
}
COVERS(kImmutableWrite);
TEST_F(ProcessVendors, ImmutableMemory) {
  Expect("ImmutableIsRead", {});
  Expect("ImmutableIsWritten", {kImmutableWrite.name, kKernelReadOnly.name});
}

SCENARIO(PlaneOfAFrame) {
  const cl_image_format nv12 = {CL_NV12_INTEL, CL_UNORM_INT8}, luma = {CL_R, CL_UNORM_INT8};
  cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 16, 8};
  cl_mem frame = session.Keep(clCreateImage(
      session.context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL,
      &nv12, &desc, nullptr, nullptr));
  desc = {CL_MEM_OBJECT_IMAGE2D};
  desc.buffer = frame;
  cl_mem plane =
      session.Keep(clCreateImage(session.context, CL_MEM_READ_WRITE, &luma, &desc, nullptr, nullptr));
  ASSERT_CL(clEnqueueWriteImage(session.queue, plane, CL_TRUE, kZero.data(), Triple{16, 8, 1}.data(), 0, 0,
                                session.host.data(), NO_EVENTS));
}
SCENARIO(PitchOfTheFormat) {
  cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 64, 4, 0, 0, 256};
  desc.buffer = session.Buffer(1024);
  ASSERT_NE(session.Image(desc), nullptr);
}
TEST_F(ProcessVendors, Images) {
  Expect("PlaneOfAFrame", {}, "which bytes they share");
  Expect("PitchOfTheFormat", {}, "row-pitch-invalid, since");
}

SCENARIO(PartitionsTwice) {
  const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
  cl_device_id mine = nullptr, theirs = nullptr, listed = nullptr;
  ASSERT_CL(clCreateSubDevices(session.device, one_unit, 1, &mine, nullptr));
  cl_context context = session.Keep(clCreateContext(nullptr, 1, &mine, nullptr, nullptr, nullptr));
  ASSERT_CL(clCreateSubDevices(session.device, one_unit, 1, &theirs, nullptr));
  ASSERT_CL(clReleaseDevice(theirs));
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), static_cast<void*>(&listed), nullptr);
  for (cl_device_id device : {mine, listed})
    ASSERT_NE(session.Keep(clCreateCommandQueue(context, device, 0, nullptr)), nullptr);
  ASSERT_CL(clReleaseDevice(mine));
}
TEST_F(ProcessVendors, SubDevices) { Expect("PartitionsTwice", {}); }

void PassStrayPointer(Session& session, cl_int is_followed) {
  cl_kernel kernel =
      session.Kernel("kernel void k(global int* use, global const int* bias) { if (*use) *use = *bias; }");
  session.Set(kernel, session.BufferOf({is_followed}));
  Vendors<decltype(clSetKernelArgMemPointerINTEL)>(session, "clSetKernelArgMemPointerINTEL")(
      kernel, 1, session.host.data());
  ASSERT_CL(session.Launch(kernel, {1}));
}
SCENARIO(StrayPointerUnused) { PassStrayPointer(session, 0); }
SCENARIO(StrayPointerFollowed) { PassStrayPointer(session, 1); }
TEST_F(ProcessVendors, AnyUsmPointerMayBePassedButNotFollowed) {
  Expect("StrayPointerUnused", {});
  Expect("StrayPointerFollowed", {kKernelBounds.name});
}

template <class Wait>
void WriteThenRead(Session& session, const Wait& wait) {
  cl_mem buffer = session.Buffer(4);
  cl_command_queue second = session.Queue();
  cl_event written = nullptr;
  clEnqueueWriteBuffer(session.queue, buffer, CL_FALSE, 0, 4, session.host.data(), 0, nullptr, &written);
  wait(second, session.Keep(written));
  clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, 4, &session.host[4], NO_EVENTS);
}
SCENARIO(OrderedByMigration) {
  WriteThenRead(session, [&](cl_command_queue queue, cl_event event) {
    Vendors<decltype(clEnqueueMigrateMemINTEL)>(session, "clEnqueueMigrateMemINTEL")(queue, nullptr, 0, 0, 1,
                                                                                     &event, nullptr);
  });
}
SCENARIO(OrderedUnseen) {
  WriteThenRead(session, [&](cl_command_queue queue, cl_event event) {
    cl_event made = nullptr;
    Vendors<decltype(clEnqueueMarkerWithWaitList)>(session, "clEnqueueWaitMOCK")(queue, 1, &event, &made);
    ASSERT_CL(clWaitForEvents(1, &made));
    ASSERT_CL(clReleaseEvent(made));
  });
}
SCENARIO(UnorderedAfterAnUnknownCall) {
  OrderedUnseenScenario(session);
  clFinish(session.queue);
  WriteThenRead(session, [](auto...) {});
}
TEST_F(ProcessVendors, AnUnknownCommandExcusesOnlyWhatCameBefore) {
  Expect("OrderedByMigration", {});
  Expect("OrderedUnseen", {}, "unordered-commands, since clEnqueueWaitMOCK");
  Expect("UnorderedAfterAnUnknownCall", {kUnorderedCommands.name}, "1 possible fault");
}

SCENARIO(WrittenUnseen) {
  const auto zero = Vendors<cl_int(cl_command_queue, cl_mem, size_t)>(session, "clEnqueueZeroMOCK");
  session.Read(session.Unwritten(4));
  cl_mem buffer = session.Unwritten(4);
  zero(session.queue, buffer, 4);
  session.Read(buffer);
}
TEST_F(ProcessVendors, FetchingAFunctionSwitchesNothingOff) {
  Expect("WrittenUnseen", {kNeverWritten.name}, "buffer-never-written, since clEnqueueZeroMOCK");
}

SCENARIO(MadeUnseen) {
  cl_mem buffer = Vendors<cl_mem(cl_context, size_t)>(session, "clConvertBufferMOCK")(session.context, 16);
  session.Run(kNumber, {5}, {}, buffer);
  ASSERT_CL(clReleaseMemObject(buffer));
  clFinish(reinterpret_cast<cl_command_queue>(8));
}
SCENARIO(AllocatedUnseen) {
  void* memory =
      Vendors<decltype(clSVMAlloc)>(session, "clSVMAllocMOCK")(session.context, CL_MEM_READ_WRITE, 4, 0);
  ASSERT_CL(clEnqueueSVMMemFill(session.queue, memory, session.host.data(), 4, 4, NO_EVENTS));
}
TEST_F(ProcessVendors, ObjectsOfUnknownFunctionsAreAdopted) {
  Expect("MadeUnseen", {kKernelBounds.name, kUnknownHandle.name});
  Expect("AllocatedUnseen", {}, "since clSVMAllocMOCK");
}

SCENARIO(SetUnseen) {
  cl_mem stale = clCreateBuffer(session.context, 0, 4, nullptr, nullptr), fresh = session.Buffer(8);
  cl_kernel kernel = session.Set(session.Kernel(kNumber), stale);
  Vendors<decltype(clSetKernelArg)>(session, "clSetKernelArgMOCK")(kernel, 0, sizeof(cl_mem),
                                                                   static_cast<void*>(&fresh));
  clReleaseMemObject(stale);
  ASSERT_CL(session.Launch(kernel, {2}));
  EXPECT_THAT(session.Read(fresh), ElementsAre(1, 1));
  session.Run(kNumber, {3}, {}, fresh);
}
TEST_F(ProcessVendors, AnUnknownSetterCostsOnlyItsKernel) {
  Expect("SetUnseen", {kKernelBounds.name},
         "1 launch of k: its arguments may have been set with clSetKernelArgMOCK");
}

SCENARIO(OneNameForTwoFunctions) {
  using Enqueue = cl_int(cl_uint, cl_command_queue*, void*, cl_uint, const cl_event*, cl_event*);
  const auto first = Vendors<Enqueue>(session, "clEnqueueCommandBufferKHR");
  const auto second = Vendors<Enqueue>(session, "clEnqueueCommandBufferKHR");
  EXPECT_EQ(second(0, nullptr, nullptr, NO_EVENTS), CL_INVALID_OPERATION);
  EXPECT_EQ(first(0, nullptr, nullptr, NO_EVENTS), CL_SUCCESS);
}
TEST_F(ProcessVendors, EachPlatformKeepsItsFunction) {
  Expect("OneNameForTwoFunctions", {kDriverError.name}, "command buffer");
}

}  // namespace
}  // namespace clsan
