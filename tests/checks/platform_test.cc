// Devices, contexts, queues, samplers, events, queries and programs.
#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Platform, NoSuchDevice, kFailedProbe, "no available device") {
  cl_uint count = 0;
  clGetDeviceIDs(platform, bad ? CL_DEVICE_TYPE_CUSTOM : CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
}

BOUNDARY(Platform, PropertyTwice, kInvalidProperty, "CL_CONTEXT_PLATFORM twice") {
  const auto value = reinterpret_cast<cl_context_properties>(platform);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, value, bad ? CL_CONTEXT_PLATFORM : 0,
                                              value, 0};
  Keep(clCreateContext(properties, 1, &device, nullptr, nullptr, nullptr));
}

BOUNDARY(Platform, QueueFlags, kInvalidFlags, "0x100") { Queue(bad ? 0x100 : CL_QUEUE_PROFILING_ENABLE); }

BOUNDARY(Platform, Partition, kDevicePartition, "compute units") {
  const auto units = DeviceInfo<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  if (DeviceInfo<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2) GTEST_SKIP();
  const cl_device_partition_property properties[] = {CL_DEVICE_PARTITION_EQUALLY, units + bad, 0};
  cl_uint count = 0;
  clCreateSubDevices(device, properties, 0, nullptr, &count);
}

BOUNDARY(Platform, DeviceOutsideContext, kDeviceMismatch, "not one of the devices") {
  if (DeviceInfo<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2) GTEST_SKIP();
  const cl_device_partition_property properties[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  cl_device_id parts[2];
  ASSERT_CL(clCreateSubDevices(device, properties, 2, parts, nullptr));
  cl_context own = Keep(clCreateContext(nullptr, 1, parts, nullptr, nullptr, nullptr));
  Keep(clCreateCommandQueue(own, parts[bad], 0, nullptr));
}

BOUNDARY(Platform, SamplerMode, kInvalidValue, "addressing_mode") {
  Keep(clCreateSampler(context, CL_TRUE, bad ? CL_FILTER_LINEAR : CL_ADDRESS_REPEAT, CL_FILTER_NEAREST,
                       nullptr));
}

BOUNDARY(Platform, PipesWhereThereAreNone, kUnsupportedFeature, "pipes") {
  if (DeviceInfo<cl_uint>(CL_DEVICE_PIPE_MAX_PACKET_SIZE)) GTEST_SKIP();
  if (bad) clCreatePipe(context, 0, 4, 4, nullptr, nullptr);
}

BOUNDARY(Queries, TooLittleRoom, kQuerySize, "(7) is less than the 8 bytes of CL_MEM_SIZE") {
  clGetMemObjectInfo(Buffer(4), CL_MEM_SIZE, bad ? 7 : 8, host.data(), nullptr);
}

BOUNDARY(Queries, UnknownName, kFailedProbe, "0x7777") {
  clGetDeviceInfo(device, bad ? 0x7777 : CL_DEVICE_NAME, 999, host.data(), nullptr);
}

BOUNDARY(Queries, Profiling, kProfilingUnavailable, "CL_QUEUE_PROFILING_ENABLE") {
  cl_event done = nullptr;
  clEnqueueWriteBuffer(Queue(bad ? 0 : CL_QUEUE_PROFILING_ENABLE), Buffer(4), CL_TRUE, 0, 4, host.data(), 0,
                       nullptr, &done);
  clWaitForEvents(1, &done);
  clGetEventProfilingInfo(Keep(done), CL_PROFILING_COMMAND_END, 8, host.data(), nullptr);
}

BOUNDARY(Events, SetTwice, kUserEventSetTwice, "user event #") {
  cl_event event = UserEvent();
  for (int i = 0; i <= bad; ++i) clSetUserEventStatus(event, CL_COMPLETE);
}

BOUNDARY(Events, Status, kInvalidValue, "execution_status (1)") {
  cl_event event = UserEvent();
  if (clSetUserEventStatus(event, bad ? CL_RUNNING : CL_COMPLETE) != CL_SUCCESS)
    clSetUserEventStatus(event, CL_COMPLETE);
}

BOUNDARY(Programs, FirstErrorWithItsLine, kBuildFailed, "line 2: use of undeclared identifier 'LEVEL'") {
  Build("kernel void k(global int* out) {\n  *out = LEVEL;\n}", bad ? "" : "-DLEVEL=1");
}

BOUNDARY(Programs, Options, kBuildFailed, "-cl-no-such-thing") {
  Build("kernel void k() {}", bad ? "-cl-no-such-thing" : "-cl-mad-enable");
}

BOUNDARY(Programs, KernelBeforeBuild, kProgramState, "no executable") {
  Keep(clCreateKernel(bad ? Source("kernel void k() {}") : Build("kernel void k() {}"), "k", nullptr));
}

BOUNDARY(Programs, RebuildWithKernels, kProgramState, "1 kernel") {
  cl_program program = Build("kernel void k() {}");
  if (bad) Keep(clCreateKernel(program, "k", nullptr));
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
}

BOUNDARY(Programs, KernelName, kKernelName, "it has scan") {
  Keep(clCreateKernel(Build("kernel void scan() {}"), bad ? "sacn" : "scan", nullptr));
}

}  // namespace
}  // namespace clsan
