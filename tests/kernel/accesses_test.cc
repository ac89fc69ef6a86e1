// Each route to memory, with the last valid index and the first bad one.
#include <fmt/format.h>

#include <numeric>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// `a` and `b` hold 16 ints each, and `l` as many. `n` comes from memory, so that nothing is proved.
struct Route {
  const char* name;
  const char* body;
  int last_valid;
  const char* words;
  const char* before = "";
  const char* options = "";
  const Rule* rule = &kKernelBounds;
  friend std::ostream& operator<<(std::ostream& out, const Route& route) { return out << route.body; }
};

constexpr const char* kPair = "typedef struct { int x, y; } Pair;";
constexpr const char* kGeneric = "-cl-std=CL2.0";

const Route kRoutes[] = {
    {"Subscript", "b[0] = a[n];", 15, "reads 4 bytes at a[16]"},
    {"ReversedSubscript", "n[a] = 1;", 15, "writes 4 bytes at a[16]"},
    {"Negative", "global int* p = a + 8; p[-n] = 1;", 8, "a[-1]"},
    {"Star", "*(a + n) += 2;", 15, "updates"},
    {"Increment", "b[0] = a[n]++;", 15, "a[16]"},
    {"Arrow", "((global Pair*)a + n)->y = 1;", 7, "a[17]", kPair},
    {"StructCopy", "Pair p = ((global Pair*)a)[n]; b[0] = p.x + p.y;", 7, "8 bytes", kPair},
    {"UnnamedStruct", "global struct { int x, y; }* p = (global void*)a; p[n] = p[0];", 7, "8 bytes"},
    {"PackedStruct", "b[0] = ((global P*)a)[n].value;", 11, "a[15] + 1 byte",
     "typedef struct __attribute__((packed)) { char tag; int value; } P;"},
    {"MovedPointer", "for (int i = 0; i <= n; ++i) *a++ = i;", 15, "a[16]"},
    {"Reassigned", "global int* p = a; p = b + 1; p[n] = 1;", 14, "b[16]"},
    {"Choice", "(n % 2 ? a : b)[n] = 1;", 15, "b[16]"},
    {"Block", "({ global int* p = b + 1; p; })[n * (n > 14 ? 100 : 1)] = 1;", 14, "b[1501]"},
    {"BlockWithALabel", "int x[4] = {0}; ({ if (n) goto end; a[0] = 1; end: x; })[n] = 1; b[0] = x[0];", 3,
     "x[4]"},
    {"Parameter", "put(a + 1, n);", 14, "a[16]", "void put(global int* p, int i) { p[i] = 1; }"},
    {"Prototype", "b[0] = twice(a, n);", 15, "a[16]",
     "int get(global int*, int); int twice(global int* p, int i) { return 2 * get(p, i); } int get(global "
     "int* p, int i) { return p[i]; }"},
    {"ReturnedPointer", "*at(b, n) = 1;", 15, "b[16]",
     "global int* at(global int* p, int i) { return p + i; }"},
    {"CalledKernel", "other(a, n);", 15, "a[16]", "kernel  void other(global int* p, int i) { p[i] = 1; }"},
    {"Macro", "b[0] = AT(a, n);", 15, "a[16]", "#define AT(p, i) (p)[i]"},
    {"LanguageMacro", "b[0] = as_int(as_float(a[n]) * INFINITY);", 15, "a[16]"},
    {"ConvertVector", "b[0] = __builtin_convertvector(((global int4*)a)[n], float4).x;", 3, "16 bytes"},
    {"SplatAsValue", "((global int4*)a)[n] = 1 + (int4)((int2)(n).y);", 3, "16 bytes"},
    {"SideEffectInIndex", "int i = n; a[i++] += 1; if (i != n + 1) b[99] = 0;", 15, "a[16]"},
    {"NestedIndex", "b[a[n]] = 1;", 15, "a[16]"},
    {"SwizzleStore", "((global int4*)a)[n].yw = (int2)(1, 2);", 3, "16 bytes"},
    {"VectorArrow", "global int2* p = (global int2*)a + n; b[0] = p->y;", 7, "a[16]"},
    {"PointerArray", "global int* rows[2] = {a, b}; rows[n & 1][n * 100000 * (n > 15) + 1] = 1;", 15,
     "outside all"},
    {"PointerInStruct", "struct { local int* p; } s = {l}; s.p[n * (n > 15 ? 1000 : 1)] = 1;", 15,
     "local objects"},
    {"LostPrivate",
     "int x[4] = {0}; private int* p = x; private int* private* q = &p; (*q)[n * (n > 3 ? 1000 : 1)] = 1; "
     "b[0] = x[0];",
     3, "private objects"},
    {"LocalArgument", "l[n] = 1;", 15, "local memory of 64 bytes"},
    {"LocalArray", "local int tile[4][4]; tile[n][0] = 1;", 3, "tile[16]"},
    {"PrivateArray", "int x[5] = {0}; x[n] = 1; b[0] = x[1];", 4, "x[5]"},
    {"PrivateByPointer", "int x = 0; put(&x, n); b[0] = x;", 0, "private variable",
     "void put(private int* p, int i) { p[i] = 1; }"},
    {"ConstantTable", "b[0] = table[n];", 2, "constant array", "constant int table[] = {1, 2, 3};"},
    {"StringLiteral", "constant char* s = \"abc\"; b[0] = s[n];", 3, "string literal"},
    {"Vload", "b[0] = vload4(n, a).x;", 3, "vload4"},
    {"PartialVload", "b[0] = vload4(0, a + n).x;", 12, "some lanes", "", "", &kKernelPartialLoad},
    {"Vstore", "vstore3((int3)(1), n, a);", 4, "vstore3"},
    {"VloadHalf", "b[0] = vload_half(n, (global half*)a);", 31, "vload_half"},
    {"VstoreAlignedHalf", "vstorea_half3_rtz((float3)(1), n, (global half*)a);", 7, "vstorea_half3_rtz"},
    {"Atomic", "b[0] = atomic_add(a + n, 2);", 15, "atomic_add"},
    {"LocalAtomic", "l[0] = 0; atomic_cmpxchg(&l[n], 0, 1);", 15, "atomic_cmpxchg"},
    {"ResultPointer", "b[0] = frexp(3.0f, a + n);", 15, "frexp"},
    {"AsyncCopy", "event_t e = async_work_group_copy(l, a + 1, n, 0); wait_group_events(1, &e);", 15, "a[1]"},
    {"StridedCopy", "event_t e = async_work_group_strided_copy(l, a, n, 5, 0); wait_group_events(1, &e);", 4,
     "a[0]"},
    {"Generic", "put(n & 1 ? (int*)l : (int*)a, n);", 15, "a[16]", "void put(int* p, int i) { p[i] = 1; }",
     kGeneric},
    {"ModernAtomic", "atomic_fetch_add_explicit((global atomic_int*)a + n, 1, memory_order_relaxed);", 15,
     "atomic_fetch_add_explicit", "", kGeneric},
    {"OpenCL11", "b[0] = a[n];", 15, "a[16]", "", "-cl-std=CL1.1"},
    {"Goto", "int i = 0; again: a[i] = 1; if (i++ < n) goto again;", 15, "a[16]"},
    {"Switch", "switch (n & 1) { case 0: a[n] = 1; default: b[0] = 1; }", 15, "a[16]"},
    {"UnrolledLoop", "\n#pragma unroll 2\nfor (int i = 0; i <= n; ++i) a[i] = i;", 15, "a[16]"},
    {"RepeatedLanes", "vstore4(((global int4*)a)[n].xxyy, 0, b);", 3, "16 bytes"},
    {"LaneOfRepeatedLanes", "b[0] = (((global int4*)a + n)->xxyy).z;", 3, "16 bytes"},
    {"ArrayLiteral", "b[0] = (int[]){1, 2}[n];", 1, "a compound literal"},
    {"LiteralOfANewType", "b[0] = (union { int i; uchar bytes[4]; }){n}.bytes[n];", 3, "a compound literal"},
    {"LaneOfAVariable", "int4 v = 1; v[n] = 2; b[0] = v.x;", 3, "subscripts v with 4"},
    {"LaneInMemory", "b[0] = ((global int4*)a)[3][n];", 3, "only 0 to 3"},
    {"LaneOfAValue", "b[0] = (vload3(0, a) + 1)[n];", 2, "only 0 to 2"},
    {"CompoundLiteral", "private int* p = (private int[]){1, 2, 3}; b[0] = p[n];", 2,
     "p is a compound literal"},
    {"ArrayInATemporary", "b[0] = make(n).v[n];", 2, "a temporary of 12 bytes",
     "typedef struct { int v[3]; } T; T make(int x) { T t = {{x, x, x}}; return t; }"},
    {"ArrayOfEvents",
     "event_t e[2]; e[n] = async_work_group_copy(l, a, 1, 0); wait_group_events(1, &e[n & 1 & n < 2]);", 1,
     "subscripts e with 2"},
    {"CountOfEvents",
     "event_t e[2]; e[0] = async_work_group_copy(l, a, 1, 0); e[1] = async_work_group_copy(l + 1, a, 1, 0); "
     "wait_group_events(n, e);",
     2, "room for 2 events"},
    {"PureFunction", "b[0] = get(a, n);", 15, "a[16]",
     "__attribute__((pure, noinline)) int get(global int* p, int i) { return p[i]; }"},
    {"Misaligned", "b[0] = ((global int4*)(a + n))->x;", 0, "not aligned to the 16 bytes", "", "",
     &kKernelMisaligned},
    {"Null", "global int* p = n ? 0 : a; *p = 1;", 0, "NULL", "", "", &kKernelNull},
    {"Division", "b[0] = 5 / (1 - n);", 0, "by zero", "", "", &kKernelDivision},
    {"VectorRemainder", "int2 v = 5; v %= (int2)(1, 1 - n); b[0] = v.x + v.y;", 0, "by zero", "", "",
     &kKernelDivision},
    {"DivideInMemory", "b[0] /= 1 - n;", 0, "by zero", "", "", &kKernelDivision},
};

class Routes : public LayerTest, public testing::WithParamInterface<Route> {};

TEST_P(Routes, AreCheckedAtTheirBoundary) {
  const Route& route = GetParam();
  if (route.options == kGeneric && Build("kernel void k() { int x; int* p = (global int*)0; }", kGeneric) &&
      error != CL_SUCCESS) {
    Take();
    GTEST_SKIP() << "the device has no generic address space";
  }
  cl_kernel kernel = Kernel(
      fmt::format("{}\nkernel void k(global int* a, global int* b, local int* l, global const int* in) {{\n"
                  "  int n = *in;\n  {}\n}}",
                  route.before, route.body),
      route.options);
  for (const int n : {route.last_valid, route.last_valid + 1}) {
    ASSERT_CL(Launch(Set(kernel, Buffer(64), Buffer(64), Local{64}, BufferOf({n})), {1}, {1}));
    clFinish(queue);
    if (n == route.last_valid) EXPECT_THAT(Take(), IsEmpty());
  }
  EXPECT_THAT(Take(), ElementsAre(Breaks(*route.rule, route.words)));
}

INSTANTIATE_TEST_SUITE_P(Kernel, Routes, testing::ValuesIn(kRoutes),
                         [](const auto& route) { return route.param.name; });

constexpr const char* kShift =
    "kernel void k(global int* a, int shift) {\n  a[get_global_id(0) + shift] = 1;\n}";

BOUNDARY(Accesses, CountsWorkItems, kKernelBounds, ", and 2 more") {
  Run(kShift, {16}, {4}, Buffer(64), bad ? 3 : 0);
}
BOUNDARY(Accesses, NullBuffer, kKernelNull, "a is NULL") {
  Run(kShift, {1}, {}, bad ? nullptr : Buffer(4), 0);
}
BOUNDARY(Accesses, PartialLoad, kKernelPartialLoad, "a[0]") {
  Run("kernel void k(global int* a) { a[0] = vload2(0, a).x; }", {1}, {}, Buffer(bad ? 4 : 8));
}
BOUNDARY(Accesses, Divisor, kKernelDivision, "d = 0") {
  Run("kernel void k(global int* a, int d) { *a = 7 % d; }", {1}, {}, Buffer(4), bad ? 0 : -1);
}

BOUNDARY(Accesses, RealAsANarrowIndex, kKernelConversion, "converting 256 to uchar") {
  cl_mem bins = Buffer(1024);
  Run("uchar bin(float x) { return x; } kernel void k(global int* a, float x) { uchar b = bin(x); a[b] = "
      "(uchar)(x + 1) + 9; }",
      {1}, {}, bins, bad ? 256.0F : 254.9F);
  EXPECT_NE(Read(bins)[bad ? 0 : 254], 0);
}
BOUNDARY(Accesses, RealsAsNarrowIndices, kKernelConversion, "char2") {
  Run("kernel void k(global int* a, float x) { a[128 + convert_char2_rte((float2)(0, x)).y] = 1; }", {1}, {},
      Buffer(1024), bad ? 127.6F : 127.4F);
}

BOUNDARY(Accesses, ReadOnlyWriteGoesThrough, kKernelReadOnly, "CL_MEM_READ_ONLY") {
  cl_mem buffer = Buffer(4, bad ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY);
  Run(kShift, {1}, {}, buffer, 0);
  EXPECT_THAT(Read(buffer), ElementsAre(1));
}

BOUNDARY(Accesses, MisalignedGetsItsBytes, kKernelMisaligned, "byte 4 of") {
  cl_mem buffer = BufferOf({1, 2, 3, 4, 5, 6});
  Run("kernel void k(global int* a, int i) { *(global int2*)(a + i) += (int2)(10, 20); }", {1}, {}, buffer,
      bad ? 1 : 2);
  EXPECT_EQ(Read(buffer), (bad ? Ints{1, 12, 23, 4, 5, 6} : Ints{1, 2, 13, 24, 5, 6}));
}

BOUNDARY(Accesses, ValidLanesAreKept, kKernelBounds, "sub-buffer") {
  cl_mem whole = BufferOf({9, 9, 9, 9, 9});
  Run("kernel void k(global int* a) { vstore4((int4)(10), 0, a); }", {1}, {},
      SubBuffer(whole, 0, bad ? 12 : 16));
  EXPECT_EQ(Read(whole), (Ints{10, 10, 10, bad ? 9 : 10, 9}));
}

BOUNDARY(Accesses, DeclaredPadding, kKernelBounds, "the used part") {
  cl_mem buffer = Buffer(64);
  cl_kernel kernel = Set(Kernel(kShift), buffer, 0);
  Launch(kernel, {16});
  clsan_set_used_size(buffer, bad ? 60 : 64);
  Launch(kernel, {16});
}

BOUNDARY(Accesses, FaultBeforeAReturn, kKernelBounds, "a[4]") {
  Run("kernel void k(global int* a) { if (a[a[0]] < 9) return; a[0] = 1; }", {1}, {},
      BufferOf({bad ? 4 : 3, 0, 0, 0}));
}

// A twin with few sites keeps its faults until the work-item ends; a larger one logs them at once.
TEST_F(LayerTest, EachFaultySiteIsReported) {
  for (const int sites : {2, 16, 17, 70}) {
    std::string source = "kernel void k(global int* a) { const int n = *a;";
    for (int i = 0; i < sites; ++i) source += fmt::format("\na[n - {}] = 1;", i % 15 < 2 ? 0 : 1);
    Run(source + "}", {1}, {}, BufferOf({1}));
    std::vector<int> expected;
    for (int i = 0; i < sites; ++i) {
      if (i % 15 < 2) expected.push_back(i + 2);
    }
    std::vector<int> lines;
    for (const Seen& seen : Take()) lines.push_back(seen.line());
    EXPECT_THAT(lines, testing::UnorderedElementsAreArray(expected)) << sites;
  }
}

// A twin made for whole, writable buffers must not serve other ones.
TEST_F(LayerTest, LaterLaunchesMayHaveOtherExtents) {
  cl_kernel kernel = Kernel("kernel void k(global int2* a, global const int* at) { a[*at] = 7; }");
  Launch(Set(kernel, Buffer(16), BufferOf({1})), {1});
  EXPECT_THAT(Take(), IsEmpty());
  cl_mem odd = Buffer(12);
  Launch(Set(kernel, odd), {1});
  EXPECT_THAT(Read(odd), ElementsAre(0, 0, 7));
  EXPECT_THAT(Take(), ElementsAre(Breaks(kKernelBounds)));
  Launch(Set(kernel, Buffer(16, CL_MEM_READ_ONLY)), {1});
  EXPECT_THAT(Take(), ElementsAre(Breaks(kKernelReadOnly)));
}

BOUNDARY(Accesses, SearchWithBarriersEnds, kKernelBounds, "cut short") {
  Run(R"(kernel void k(global const int* list, global int* length) {
           int i = 0;
           while (list[i] != -1) { barrier(CLK_GLOBAL_MEM_FENCE); ++i; }
           if (get_local_id(0) == 0) *length = i;
         })",
      {4}, {4}, BufferOf({1, 2, bad ? 3 : -1}), Buffer(4));
}

BOUNDARY(Accesses, ZeroStepEnds, kKernelBounds, "cut short") {
  Run("kernel void k(global int* a, int i) { int step = a[i], x = 0; while (x < 9) x += step, a[0] = x; }",
      {1}, {}, BufferOf({1}), bad ? 1 : 0);
}

// Only the loop's test makes the store safe.
BOUNDARY(Accesses, AccessAfterACutLoopEnds, kKernelBounds, "a[x] = 1") {
  Run("kernel void k(global uint* a, int i) { uint x = 1 << 30, by = a[i];\nwhile (x > 3) x >>= by;\na[x] = "
      "1; }",
      {1}, {}, BufferOf({1, 1, 1, 1}), bad ? 4 : 3);
}

constexpr const char* kReadImage = R"(
  float4 fetch(read_only image2d_t image, sampler_t sampler, int2 at) { return read_imagef(image, sampler, at); }
  kernel void k(read_only image2d_t photo, sampler_t sampler, global float4* out, int x) { *out = fetch(photo, sampler, (int2)(x, 2)); })";

BOUNDARY(KernelImages, SamplerDecides, kKernelImageRange, "at (4, 2)") {
  cl_sampler sampler = Keep(clCreateSampler(context, CL_FALSE, bad ? CL_ADDRESS_NONE : CL_ADDRESS_CLAMP,
                                            CL_FILTER_NEAREST, nullptr));
  Run(kReadImage, {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D, 4, 3}, kRgbaFloat), sampler, Buffer(16), 4);
}

TEST_F(LayerTest, CheckedImageReadsKeepTheirSamplers) {
  std::vector<cl_uchar> pixels(16);
  std::iota(pixels.begin(), pixels.end(), 1);
  cl_mem result = BufferOf({1, 0, 0});
  Run(R"(constant sampler_t exact = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
         kernel void k(read_only image2d_t image, global int* a) {
           const sampler_t own = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
           a[1] = read_imageui(image, (exact), (int2)(a[0], 1)).y;
           a[2] = read_imageui(image, own, (int2)(a[0], 0)).w;
         })",
      {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D, 2, 2}, kRgba8, 0, pixels.data()), result);
  EXPECT_THAT(Read(result), ElementsAre(1, 14, 8));
}

BOUNDARY(KernelImages, Layer, kKernelImageRange, "at (0, 0, 2)") {
  Run("kernel void k(write_only image2d_array_t stack, int z) { write_imageui(stack, (int4)(0, 0, z, 0), "
      "(uint4)(1)); }",
      {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 4, 0, 2}), bad ? 2 : 1);
}

BOUNDARY(KernelImages, NormalizedCoordinates, kKernelImageRange, "photo") {
  Run(R"(constant sampler_t loose = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
         kernel void k(read_only image2d_t photo, global float4* out, float x) { *out = read_imagef(photo, loose, (float2)(x, 0.5f)); })",
      {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D, 4, 3}, kRgbaFloat), Buffer(16), bad ? 1.3F : 0.99F);
}

BOUNDARY(KernelImages, Format, kKernelImageFormat, "takes read_imageui") {
  cl_sampler sampler = Keep(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr));
  Run(kReadImage, {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D, 4, 3}, bad ? kRgba8 : kRgbaFloat), sampler,
      Buffer(16), 0);
}

}  // namespace
}  // namespace clsan
