#include <CL/cl_ext.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Buffers, Flags, kInvalidFlags, "CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY") {
  Buffer(4, CL_MEM_READ_ONLY | (bad ? CL_MEM_WRITE_ONLY : 0));
}
BOUNDARY(Buffers, Empty, kZeroSize, "size is 0") { Unwritten(bad ? 0 : 1); }
BOUNDARY(Buffers, Huge, kAllocationTooLarge, "negative number -8") { Unwritten(bad ? -8 : 8); }

BOUNDARY(Buffers, DataWithoutFlag, kHostPointerFlags, "CL_MEM_COPY_HOST_PTR") {
  Keep(clCreateBuffer(context, bad ? 0 : CL_MEM_COPY_HOST_PTR, 4, host.data(), nullptr));
}

BOUNDARY(Buffers, SubBufferFlags, kParentFlags, "CL_MEM_READ_ONLY") {
  SubBuffer(Buffer(8, CL_MEM_READ_ONLY), 0, 4, bad ? CL_MEM_READ_WRITE : 0);
}
BOUNDARY(Buffers, SubBufferRange, kBufferRange, "size (9)") { SubBuffer(Buffer(8), 0, bad ? 9 : 8); }

BOUNDARY(Buffers, SubBufferAlignment, kSubBufferAlignment, "remaining 4 bytes") {
  SubBuffer(Buffer(8192), DeviceInfo<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8 + (bad ? 4 : 0), 4);
}

BOUNDARY(Buffers, ReadRange, kBufferRange, "offset (57) + size (8)") {
  clEnqueueReadBuffer(queue, Buffer(64), CL_TRUE, bad ? 57 : 56, 8, host.data(), NO_EVENTS);
}

BOUNDARY(Buffers, WrappingRangeIsRefused, kBufferRange, "refused") {
  clEnqueueWriteBuffer(queue, Buffer(64), CL_TRUE, bad ? SIZE_MAX - 3 : 0, 8, host.data(), NO_EVENTS);
}

BOUNDARY(Buffers, ElementsForBytes, kBufferRange, "count of elements") {
  clEnqueueWriteBuffer(queue, Buffer(bad ? 100 : 400), CL_TRUE, 0, 400, host.data(), NO_EVENTS);
}

BOUNDARY(Buffers, DeclaredPadding, kBufferRange, "40 used bytes") {
  cl_mem buffer = Buffer(64);
  clsan_set_used_size(buffer, 40);
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bad ? 41 : 40, host.data(), NO_EVENTS),
            CL_SUCCESS);
}

BOUNDARY(Buffers, HostAccess, kHostAccess, "may not read") {
  clEnqueueReadBuffer(queue, Buffer(4, bad ? CL_MEM_HOST_WRITE_ONLY : CL_MEM_HOST_READ_ONLY), CL_TRUE, 0, 4,
                      host.data(), NO_EVENTS);
}

BOUNDARY(Buffers, CopyOverlap, kCopyOverlap, "bytes 15 to 30") {
  cl_mem buffer = Buffer(64);
  clEnqueueCopyBuffer(queue, buffer, buffer, 0, bad ? 15 : 16, 16, NO_EVENTS);
}

BOUNDARY(Buffers, FillPattern, kFillPattern, "pattern_size (12)") {
  clEnqueueFillBuffer(queue, Buffer(48), host.data(), bad ? 12 : 16, 0, 48, NO_EVENTS);
}
BOUNDARY(Buffers, FillOffset, kFillPattern, "offset (2)") {
  clEnqueueFillBuffer(queue, Buffer(48), host.data(), 4, bad ? 2 : 4, 8, NO_EVENTS);
}

// The last row needs no padding after it.
BOUNDARY(Rectangles, Range, kRectRange, "ends at byte 71, beyond the 70 bytes") {
  const Triple region = {bad ? 11U : 10U, 4, 1};
  clEnqueueReadBufferRect(queue, Buffer(70), CL_TRUE, kZero.data(), kZero.data(), region.data(), 20, 0, 0, 0,
                          host.data(), NO_EVENTS);
}

BOUNDARY(Rectangles, RowPitch, kRowPitch, "host_row_pitch (7)") {
  const Triple region = {8, 2, 1};
  clEnqueueWriteBufferRect(queue, Buffer(64), CL_TRUE, kZero.data(), kZero.data(), region.data(), 0, 0,
                           bad ? 7 : 8, 0, host.data(), NO_EVENTS);
}

BOUNDARY(Rectangles, SlicePitch, kSlicePitch, "not a multiple") {
  const Triple region = {8, 2, 2};
  clEnqueueWriteBufferRect(queue, Buffer(64), CL_TRUE, kZero.data(), kZero.data(), region.data(), 8,
                           bad ? 20 : 24, 0, 0, host.data(), NO_EVENTS);
}

BOUNDARY(Rectangles, InterleavedRowsDoNotOverlap, kCopyOverlap, "overlap") {
  cl_mem buffer = Buffer(64);
  const Triple region = {4, 4, 1};
  const Triple beside = {bad ? 3U : 4U, 0, 0};
  clEnqueueCopyBufferRect(queue, buffer, buffer, kZero.data(), beside.data(), region.data(), 16, 0, 16, 0,
                          NO_EVENTS);
}

class SvmBlock {
 public:
  explicit SvmBlock(cl_context context)
      : context_(context), start(static_cast<char*>(clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0))) {}
  ~SvmBlock() { clSVMFree(context_, start); }

 private:
  cl_context context_;

 public:
  char* const start;
};

BOUNDARY(Svm, Range, kSvmRange, "128 bytes into an allocation of 256") {
  if (!DeviceInfo<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES)) GTEST_SKIP();
  const SvmBlock memory(context);
  clEnqueueSVMMemcpy(queue, CL_TRUE, memory.start + 128, host.data(), bad ? 129 : 128, NO_EVENTS);
}

BOUNDARY(Svm, BufferLargerThanItsAllocation, kSvmRange, "size (65)") {
  void* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
  if (!shared) GTEST_SKIP() << "the device has no SVM";
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64 + bad, shared, &error);
  EXPECT_EQ(error, bad ? CL_INVALID_BUFFER_SIZE : CL_SUCCESS);
  if (buffer) clReleaseMemObject(buffer);
  clSVMFree(context, shared);
}
BOUNDARY(Svm, DoubleFree, kSvmFree, "already freed") {
  if (!DeviceInfo<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES)) GTEST_SKIP();
  const SvmBlock memory(context);
  if (bad) clSVMFree(context, memory.start);
}

BOUNDARY(Svm, KernelOverrunsFromTheMiddle, kKernelBounds, "p[-33]") {
  if (!DeviceInfo<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES)) GTEST_SKIP();
  const SvmBlock memory(context);
  cl_kernel kernel = Kernel("kernel void k(int i, global int* p) { p[i] = 1; }");
  clSetKernelArgSVMPointer(Set(kernel, bad ? -33 : -32), 1, memory.start + 128);
  Launch(kernel, {1});
  clFinish(queue);
}

BOUNDARY(Svm, IntelUsm, kKernelBounds, "p[64]") {
  const auto find = [&](const char* name) {
    return clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  const auto allocate = reinterpret_cast<clHostMemAllocINTEL_fn>(find("clHostMemAllocINTEL"));
  void* memory = allocate ? allocate(context, nullptr, 256, 0, nullptr) : nullptr;
  if (!memory) GTEST_SKIP();
  cl_kernel kernel = Kernel("kernel void k(int i, global int* p) { p[i] = 1; }");
  reinterpret_cast<clSetKernelArgMemPointerINTEL_fn>(find("clSetKernelArgMemPointerINTEL"))(
      Set(kernel, bad ? 64 : 63), 1, memory);
  Launch(kernel, {1});
  clFinish(queue);
  reinterpret_cast<clMemFreeINTEL_fn>(find("clMemFreeINTEL"))(context, memory);
}

}  // namespace
}  // namespace clsan
