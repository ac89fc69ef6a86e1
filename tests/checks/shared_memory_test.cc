// SVM under the rules that buffers have.
#include <thread>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

#define ALLOCATE(name, flags)                                                            \
  if (!DeviceInfo<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES)) GTEST_SKIP(); \
  auto* const name = static_cast<cl_int*>(clSVMAlloc(context, flags, 256, 0));           \
  ASSERT_NE(name, nullptr)

constexpr const char* kFillSeven = "kernel void fill(global int* out) { out[get_global_id(0)] = 7; }";
constexpr cl_int kOne = 1;

cl_kernel With(cl_kernel kernel, const void* pointer) {
  clSetKernelArgSVMPointer(kernel, 0, pointer);
  return kernel;
}

BOUNDARY(SharedMemory, TwoQueues, kUnorderedCommands, "SVM allocation") {
  ALLOCATE(shared, 0);
  cl_command_queue other = Queue();
  Launch(With(Kernel(kFillSeven), shared + 16), {16});
  clEnqueueSVMMemFill(other, shared + (bad ? 31 : 32), &kOne, 4, 4, NO_EVENTS);
  clEnqueueSVMMemcpy(other, CL_TRUE, host.data(), shared, 64, NO_EVENTS);
  clFinish(queue);
  clSVMFree(context, shared);
}

BOUNDARY(SharedMemory, EnqueuedFree, kUnorderedCommands, "clEnqueueSVMFree") {
  ALLOCATE(shared, 0);
  cl_command_queue other = Queue();
  cl_event filled = nullptr;
  clEnqueueSVMMemFill(queue, shared, &kOne, 4, 256, 0, nullptr, &filled);
  clFlush(queue);
  void* freed = shared;
  if (!bad) clWaitForEvents(1, &filled);
  Keep(filled);
  // The fill is over by then, though nothing says so.
  std::this_thread::sleep_for(std::chrono::milliseconds(bad ? 200 : 0));
  EXPECT_EQ(clEnqueueSVMFree(other, 1, &freed, nullptr, nullptr, NO_EVENTS), CL_SUCCESS);
  clFinish(other);
  clFinish(queue);
}

BOUNDARY(SharedMemory, LaunchWhileMapped, kUseWhileMapped, "clEnqueueSVMUnmap") {
  ALLOCATE(shared, 0);
  clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared + 8, 32, NO_EVENTS);
  Launch(With(Kernel(kFillSeven), shared), {bad ? 9U : 8U});
  clEnqueueSVMUnmap(queue, shared + 8, NO_EVENTS);
  clFinish(queue);
  clSVMFree(context, shared);
}

BOUNDARY(SharedMemory, UnmapWithoutMap, kUnmapPointer, "is not mapped") {
  ALLOCATE(shared, 0);
  if (!bad) clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 32, NO_EVENTS);
  clEnqueueSVMUnmap(queue, shared, NO_EVENTS);
  clFinish(queue);
  clSVMFree(context, shared);
}

BOUNDARY(SharedMemory, FreeUnderALaunch, kSvmFreedInUse, "kernel fill writes it") {
  ALLOCATE(shared, 0);
  cl_event gate = UserEvent();
  clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr);
  Launch(With(Kernel(kFillSeven), shared), {64});
  if (bad) clSVMFree(context, shared);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(queue);
  if (!bad) clSVMFree(context, shared);
}

BOUNDARY(SharedMemory, FreedAfterItWasSet, kSvmRange, "was freed") {
  ALLOCATE(shared, 0);
  cl_kernel kernel = With(Kernel(kFillSeven), shared);
  if (bad) clSVMFree(context, shared);
  Launch(kernel, {64});
  clFinish(queue);
  if (!bad) clSVMFree(context, shared);
}

BOUNDARY(SharedMemory, FreedBeforeItWasSet, kSvmRange, "was freed") {
  ALLOCATE(shared, 0);
  cl_kernel kernel = Kernel(kFillSeven);
  if (bad) clSVMFree(context, shared);
  Launch(With(kernel, shared), {64});
  clFinish(queue);
  if (!bad) clSVMFree(context, shared);
}

}  // namespace
}  // namespace clsan
