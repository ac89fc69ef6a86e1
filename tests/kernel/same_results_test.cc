// Correct kernels of the shapes that trip a rewriter or a driver's compiler. Each must be checked, silent and
// right.
#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

// `in[i]` is `i % 8`, and `out` starts as zeros. `me` is the local id and `id` the global one.
struct Shape {
  const char* name;
  const char* before;
  const char* body;
  Ints expected;  // The start of `out`.
  size_t global = 1, local = 1;
  const char* options = "";
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.body; }
};

const Shape kShapes[] = {
    {"UnionPunning",
     "typedef union { uint words[8]; ulong pairs[4]; } State;",
     "State s = {0}; int pair = in[1], word = in[2];"
     "for (int r = 0; r < get_global_size(0) * 256; ++r) { s.words[word] += r; out[0] += (int)s.pairs[pair]; "
     "}",
     {2796160}},
    {"SplatOfALane",
     "",
     "float4 v[2] = {(float4)(0), (float4)(1, 2, 3, 4)}; out[0] = dot((float4)v[in[1]].w, "
     "(float4)v[in[1]].x);",
     {16}},
    {"OrderOfAStructAssignment",
     "typedef struct { int x, y; } P; int next(private int* n) { return (*n)++; }"
     "P spawn(private int* n) { P p = {next(n), 7}; return p; }",
     "int n = in[0]; ((global P*)out)[next(&n)] = spawn(&n);",
     {1, 7, 0, 0}},
    {"ShadowedNames",
     "typedef struct Item { int a, b; } Pair;",
     "global Pair* p = (global Pair*)out; p[1].a = 3, p[1].b = 4; int2 v = (int2)(8, 9), by = (int2)(in[2], "
     "1);"
     "{ struct Item { int z; }; int any = 1, size_t = 0, int2 = 4; p[in[size_t]] = p[in[any]]; out[in[int2]] "
     "= (v / by).x; }",
     {3, 4, 3, 4, 4}},
    {"UnevaluatedCalls",
     "static int next(int x) { return x + 1; }",
     "__typeof__(next(in[2])) x = next(in[2]); out[in[0]] = x + sizeof(next(0)) + _Generic(x, int: 0, "
     "default: next(1));",
     {7}},
    {"CalledKernelWithATable",
     "kernel  void inner(global int* out, int i) { constant int t[2] = {4, 5}; out[0] = t[i]; }",
     "inner(out, in[1]);",
     {5}},
    {"PureFunctionReturnsAPointer",
     "__attribute__((noinline, pure)) global int* at(global int* p, int i) { return p + i; }",
     "*at(out, in[1]) = 5; out[0] = *at((global int*)in, 3); *at(out, in[2]) = 6;",
     {3, 5, 6}},
    {"LocalArrayInAFunctionThatStaysApart",
     "__attribute__((noinline)) int at(local const int* tile, int i) { return tile[i]; }",
     "local int tile[2]; tile[me] = 5 + me; SYNC; out[id] = at(tile, in[1 - me]);",
     {6, 5},
     2,
     2},
    {"PragmaThatOpensABlock",
     "void put(global int* p, int i) {\n#pragma OPENCL FP_CONTRACT OFF\np[i] = 3; }",
     "put(out, in[0]);",
     {3}},
    {"ArrayInItsOwnDeclaration",
     "typedef struct { private int* data; } View; View view(private int* p) { View v = {p}; return v; }"
     "int at(View v, int i) { return v.data[i]; }",
     "int values[4] = {1, 2, 3, 4}, third = at(view(values), in[2]); out[0] = third;",
     {3}},
    {"LiteralsOutliveTheirStatements",
     "",
     "private int* rows[2]; rows[in[0]] = (private int[]){1, 2}; rows[in[1]] = (private int[]){3, 4};"
     "out[0] = rows[in[0]][in[1]] * 10 + rows[in[1]][in[0]] + __func__[in[0]] - 'k';",
     {23}},
    {"PointerAlignedByHand",
     "",
     "uchar pad[3], raw[11]; pad[in[1]] = 1; private int* words = (private int*)(raw + (-(size_t)raw & 3));"
     "words[in[1]] = 5; out[0] = words[in[1]] + pad[in[9]];",
     {6}},
    {"LoopEnteredByASwitch",
     "",
     "int n = in[5], rounds = (n + 3) / 4; global int* p = out;"
     "switch (n % 4) { case 0: do { *p++ = 1; case 3: *p++ = 2; case 2: *p++ = 3; case 1: *p++ = 4; } while "
     "(--rounds > 0); }",
     {4, 1, 2, 3, 4, 0}},
    {"VectorsAtASharedAddress",
     "",
     "global const int4* m = (global const int4*)in + in[0];"
     "out[id] += (m[0] + m[1] + m[2] + m[3] + m[4] + m[5]).y;",
     {18, 18, 18, 18},
     4,
     1},
    {"LoopsAfterAReturnInGroupsOfOne",
     "",
     "int radius = in[get_group_id(0)]; if (radius <= 0) return; local volatile int bins[8];"
     "for (int i = 0; i < 8; ++i) bins[i] = 0;"
     "for (int y = 0; y < radius; ++y) for (int x = 0; x < radius; ++x) if (x + y < 100) bins[in[y + x]] += "
     "1;"
     "for (int i = 0; i < 8; ++i) out[id] += bins[i];",
     {0, 1, 4, 9},
     4,
     1},
    {"GroupsReturnBeforeABarrier",
     "",
     "local int tile[2]; if (get_group_id(0) >= in[2]) return; tile[me ^ in[0]] = id + 1; SYNC; out[id] = "
     "tile[in[me]];",
     {1, 2, 3, 4, 0, 0},
     6,
     2},
    {"EndsInAConditionalBarrier",
     "",
     "local int tile[4]; if (get_group_id(0) == in[1]) { tile[3 - in[me]] = me + 1; SYNC; if (me < 2) "
     "out[me] = tile[me]; }",
     {4, 3, 0, 0},
     8,
     4},
    {"HintedLoopOfBarriers",
     "",
     "local int tile[4]; int sum = 0; __attribute__((opencl_unroll_hint)) for (int i = me; i < 8; i += 4) {"
     "tile[in[me]] = i; SYNC; sum += tile[me ^ 1]; SYNC; } out[me] = sum;",
     {6, 4, 10, 8},
     4,
     4},
    {"PrivateStructAcrossBarriers",
     "typedef struct { int size, id; local int* tile; } Group;"
     "int reduce(private Group* g) { g->tile[g->id] = g->id; for (int s = g->size / 2; s > 0; s /= 2) { SYNC;"
     "if (g->id < s) g->tile[g->id] += g->tile[g->id + s]; } SYNC; return g->tile[0]; }",
     "local int tile[16]; Group g = {16, me, tile}; out[id] = reduce(&g);",
     {120, 120},
     32,
     16},
    {"PointerToRows",
     "",
     "global const int (*rows)[4] = (global const int (*)[4])in + in[1]; out[0] = rows[in[2]][in[3]];",
     {7}},
    {"PointersToEnums",
     "typedef enum { kA, kB = 5 } E; int get(private E* private* restrict p, int i);"
     "int twice(private E* private* p, int i) { return 2 * get(p, i); } int get(private E* private* restrict "
     "p, int i) { return (*p)[i]; }",
     "E t[2] = {kA, kB}; private E* p = t; out[0] = twice(&p, in[1]);",
     {10}},
    {"NamesInAttributes",
     "constant int W = 4;",
     "const int W = 2, max = 2; typedef int V __attribute__((ext_vector_type(W))); V x = 1;\n#pragma unroll "
     "max\n"
     "for (int i = 0; i < 2; ++i) out[in[i]] = sizeof x;",
     {8, 8}},
    {"HalvesAtAnOddPlace",
     "",
     "global half* h = (global half*)(out + 4) + in[1];"
     "vstore_half8(convert_float8(vload8(0, in)), 0, h); vstore_half16(convert_float16(vload16(0, in)), "
     "in[1], h);"
     "vstorea_half3((float3)(in[2]), in[0], (global half*)(out + 2)); out[1] = 1;"
     "out[0] = vload_half8(in[0], h).s7 + vload_half16(in[1], h).sd + vloada_half3(in[0], (global half*)(out "
     "+ 2)).z;",
     {14, 1, 0x40004000, 0x4000}},
    {"IdleLoopWithTwoEntrances",
     "",
     "int n = in[in[1]]; SYNC; int left = 2; switch (n & 1) { case 0: do { case 1:; } while (--left); } "
     "out[0] = n;",
     {1}},
    {"OneWorkItemBeforeConditionalBarriers",
     "",
     "local int ticket; int n = in[id + in[64]]; const int size = get_local_size(0);"
     "for (int i = me; i < 2 * size; i += size) { if (in[get_group_id(0)] & 1) { SYNC; } else {"
     "if (me == 0) { out[id] += 1; ticket = n; } SYNC; int drawn = ticket; SYNC; if (drawn & 3) { SYNC; } } }"
     "if (n == 5) goto end; ++n; end: if (n == 9) return; for (int i = 0; i < in[64]; ++i) SYNC; out[16 + "
     "id] = n;",
     {2, 0, 0, 0},
     16,
     16},
    {"PrivateArrayAlignedByHand",
     "typedef uint __attribute__((may_alias)) Loose;",
     "uint n = in[id + in[64]]; uchar pad[3], raw[19]; Loose* aligned = (Loose*)(raw + (-(size_t)raw & 3));"
     "uint at = n & 3; pad[at % 3] = 1; aligned[at] = n; n += aligned[at] + pad[at % 3]; out[id] = n;",
     {1, 3, 5, 7},
     64,
     16,
     "-cl-std=CL2.0"},
    {"CastToAnAddressSpace",
     "",
     "int* any_space = out; global int* p = to_global(any_space); p[in[0]] = 3;",
     {3},
     1,
     1,
     "-cl-std=CL2.0"},
};

class SameResults : public LayerTest, public testing::WithParamInterface<Shape> {};

TEST_P(SameResults, AsWithoutChecks) {
  const Shape& shape = GetParam();
  if (*shape.options && Build("kernel void k() { int* p = (global int*)0; }", shape.options) &&
      error != CL_SUCCESS) {
    Take();
    GTEST_SKIP() << "the device has no generic address space";
  }
  Ints in(256);
  for (size_t i = 0; i < in.size(); ++i) in[i] = static_cast<cl_int>(i % 8);
  // Only a checked kernel can report the overrun that the second launch adds.
  cl_kernel kernel =
      Kernel(fmt::format(
                 "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n{}\n"
                 "kernel void k(global int* out, global const int* in, global int* canary) {{\n"
                 "const int me = get_local_id(0), id = get_global_id(0); atomic_inc(canary + in[0]);\n{}\n}}",
                 shape.before, shape.body),
             shape.options);
  cl_mem canary = Buffer(4);
  for (const bool overruns : {false, true}) {
    cl_mem out = Buffer(1024);
    clsan_set_used_size(canary, overruns ? 1 : 4);
    ASSERT_CL(Launch(Set(kernel, out, BufferOf(in), canary), {shape.global}, {shape.local}));
    Ints results = Read(out);
    results.resize(shape.expected.size());
    EXPECT_EQ(results, shape.expected);
    if (!overruns) EXPECT_THAT(Take(), testing::IsEmpty());
  }
  EXPECT_THAT(Take(), testing::ElementsAre(Breaks(kKernelBounds, "canary[0]")));
}

const auto kShapeName = [](const auto& shape) { return shape.param.name; };
INSTANTIATE_TEST_SUITE_P(Kernel, SameResults, testing::ValuesIn(kShapes), kShapeName);
INSTANTIATE_TEST_SUITE_P(AllChecks, SameResults, testing::ValuesIn(kShapes), kShapeName);

BOUNDARY(Accesses, ExchangeIsAStoreUnlessItsResultIsUsed, kNeverWritten, "`a`") {
  Run(fmt::format("kernel void k(global int* a, global int* b) {{ {} atomic_xchg(a, 7); }}",
                  bad ? "*b =" : ""),
      {1}, {}, Unwritten(4), Buffer(4));
}

BOUNDARY(Accesses, LocalPointerInMemoryExcusesNoOther, kKernelBounds, "a[4]") {
  Run("typedef struct { local int* cells; } Team; int first(Team* team) { return team->cells[0] = 0; }"
      "kernel void k(global int* a, local int* cells, int n) { Team team = {cells};"
      "*(global int*)((size_t)a + 4 * n) = first(&team); }",
      {1}, {1}, Buffer(16), Local{4}, bad ? 4 : 3);
}

BOUNDARY(Accesses, JumpInALoopHeaderIsNotProved, kKernelBounds, "a[4]") {
  cl_kernel kernel = Kernel(
      "kernel void k(global int* a, int n) { int i = 0; for (int pass = 0; pass < 1; ++pass) {"
      "while (({ if (get_global_size(0)) break; 1; })) {} i = n; } a[i] = 1; }");
  Launch(Set(kernel, Buffer(16), bad ? 4 : 3), {1});
}

}  // namespace
}  // namespace clsan
