// Kernel arguments, launches and printf.
#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

constexpr const char* kMixed =
    "typedef float real; kernel void k(global int* data, real gain, local int* scratch) {}";
constexpr const char* kImage = "kernel void k(read_only image2d_t photo, sampler_t sampler) {}";

BOUNDARY(Arguments, Index, kArgIndex, "has 3 parameters") {
  clSetKernelArg(Kernel(kMixed), bad ? 3 : 2, 4, nullptr);
}
BOUNDARY(Arguments, SizeThroughTypedef, kArgSize, "numpy.float32") {
  clSetKernelArg(Kernel(kMixed), 1, bad ? 8 : 4, host.data());
}
BOUNDARY(Arguments, ThreeVector, kArgSize, "room of a 4-vector") {
  clSetKernelArg(Kernel("kernel void k(float3 v) {}"), 0, bad ? 12 : 16, host.data());
}

BOUNDARY(Arguments, StructLayout, kArgSize, "long b at byte 8") {
  clSetKernelArg(Kernel("typedef struct { char a; long b; } S; kernel void k(S s) {}"), 0, bad ? 9 : 16,
                 host.data());
}

BOUNDARY(Arguments, HostPointer, kArgNotBuffer, "host pointer") {
  bad ? Set(Kernel(kMixed), host.data()) : Set(Kernel(kMixed), Buffer(4));
}
BOUNDARY(Arguments, HostData, kArgNotBuffer, "64 bytes of host data") {
  clSetKernelArg(Kernel(kMixed), 0, bad ? 64 : sizeof(cl_mem), host.data());
}
BOUNDARY(Arguments, ImageForBuffer, kArgKind, "takes a buffer") {
  Set(Kernel(kMixed), bad ? Image({CL_MEM_OBJECT_IMAGE1D, 4}) : Buffer(4));
}
BOUNDARY(Arguments, ValueForLocal, kArgLocal, "must be NULL") {
  clSetKernelArg(Kernel(kMixed), 2, 4, bad ? host.data() : nullptr);
}
BOUNDARY(Arguments, IntegerBits, kArgIntegerBits, "integer -3") {
  bad ? Set(Kernel(kMixed), Buffer(4), -3) : Set(Kernel(kMixed), Buffer(4), -3.0F);
}

BOUNDARY(Arguments, ImageType, kArgImageType, "image2d_array_t") {
  Set(Kernel(kImage),
      Image({static_cast<cl_uint>(bad ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE2D), 4, 4, 0, 1}));
}

BOUNDARY(Arguments, ImageAccess, kArgImageAccess, "CL_MEM_WRITE_ONLY") {
  Set(Kernel(kImage),
      Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, kRgba8, bad ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY));
}

BOUNDARY(Arguments, Sampler, kWrongHandleType, "valid sampler") {
  cl_mem image = Image({CL_MEM_OBJECT_IMAGE2D, 4, 4});
  bad ? Set(Kernel(kImage), image, image)
      : Set(Kernel(kImage), image,
            Keep(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr)));
}

// The driver's own macros decide which signature is the true one.
BOUNDARY(Arguments, SignatureUnderDriverMacros, kArgSize, "has 8 bytes") {
  cl_kernel kernel = Kernel(
      "#if defined(__ENDIAN_LITTLE__) && !defined(NOT_ANYWHERE) && CHAR_BIT == 8\ntypedef long "
      "T;\n#else\ntypedef int T;\n#endif\nkernel void k(T t) {}");
  clSetKernelArg(kernel, 0, bad ? 4 : 8, host.data());
}

BOUNDARY(Launches, Unset, kArgUnset, "`scratch` (index 2)") {
  cl_kernel kernel = Set(Kernel(kMixed), Buffer(4), 1.0F);
  if (!bad) clSetKernelArg(kernel, 2, 4, nullptr);
  Launch(kernel, {1});
}

BOUNDARY(Launches, ReleasedArgument, kArgReleased, "`data`") {
  cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  cl_kernel kernel = Set(Kernel(kMixed), buffer, 1.0F, Local{4});
  Launch(kernel, {1});
  clFinish(queue);
  bad ? static_cast<void>(clReleaseMemObject(buffer)) : static_cast<void>(Keep(buffer));
  EXPECT_EQ(Launch(kernel, {1}), bad ? CL_INVALID_KERNEL_ARGS : CL_SUCCESS);
}

BOUNDARY(Launches, Dimensions, kWorkDimensions, "work_dim is 4") {
  Launch(Kernel("kernel void k() {}"), Sizes(bad ? 4 : 3, 1));
}
BOUNDARY(Launches, Divides, kGroupDivides, "round the global size up to 12") {
  Launch(Kernel("kernel void k() {}"), {bad ? 9U : 8U}, {4});
}

BOUNDARY(Launches, OffsetOverflows, kGlobalSize, "size_t") {
  const size_t offset = bad ? SIZE_MAX - 1 : 5;
  const size_t global = 4;
  clEnqueueNDRangeKernel(queue, Kernel("kernel void k() {}"), 1, &offset, &global, nullptr, NO_EVENTS);
}

BOUNDARY(Launches, RequiredGroup, kGroupSize, "reqd_work_group_size is 2 x 1 x 1") {
  Launch(Kernel("__attribute__((reqd_work_group_size(2, 1, 1))) kernel void k() {}"), {4}, {bad ? 4U : 2U});
}

BOUNDARY(Launches, LocalMemory, kLaunchResources, "CL_DEVICE_LOCAL_MEM_SIZE") {
  Launch(Set(Kernel(kMixed), Buffer(4), 1.0F,
             Local{bad ? DeviceInfo<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) + 1 : 64}),
         {1});
}

std::string Printing(std::string_view arguments) {
  return fmt::format("#define SAY printf\nkernel void k(global char* text, float4 v) {{\n  SAY({});\n}}",
                     arguments);
}

BOUNDARY(Printf, TooFew, kPrintfTooFew, "so %u has none") {
  Build(Printing(bad ? R"("%d%% %u", 1)" : R"("%d%% %u", 1, 2)"));
}
BOUNDARY(Printf, TooMany, kPrintfTooMany, "passes 2") {
  Build(Printing(bad ? R"("%d", 1, 2)" : R"("%d", 1)"));
}
BOUNDARY(Printf, SizeT, kPrintfType, "size_t (64 bits)") {
  Build(Printing(bad ? R"("%d", get_global_id(0))" : R"("%lu", get_global_id(0))"));
}
BOUNDARY(Printf, FloatForInteger, kPrintfType, "line 3") {
  Build(Printing(bad ? R"("%i", v.x)" : R"("%-8.3f", v.x)"));
}
BOUNDARY(Printf, VectorSize, kPrintfType, "use %v4hlf") {
  Build(Printing(bad ? R"("%v2hlf", v)" : R"("%2.2v4hlf", v)"));
}
BOUNDARY(Printf, VectorLength, kPrintfFormat, "no length modifier") {
  Build(Printing(bad ? R"("%v4f", v)" : R"("%v4hld", convert_int4(v))"));
}
BOUNDARY(Printf, LongLong, kPrintfFormat, "modifier ll") {
  Build(Printing(bad ? R"("%lld", 1L)" : R"("%ld %hhx %c", 1L, 2, 'c')"));
}
BOUNDARY(Printf, String, kPrintfString, "string literal") {
  Build(Printing(bad ? R"("%s", text)" : R"("%s %p", v.x > 0 ? "a" : "b", text)"));
}

}  // namespace
}  // namespace clsan
