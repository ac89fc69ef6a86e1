// checks=all inside kernels.
#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

// Runs two groups of 8. `g` holds 16 zeros, and `bad` is the argument.
cl_mem RunGroups(Session& session, std::string_view body, bool bad, std::string_view before = "") {
  cl_mem buffer = session.Buffer(64);
  session.Run(fmt::format("#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n{}\nkernel void "
                          "k(global int* g, int bad) {{\n"
                          "  local int l[8]; const int i = get_local_id(0), id = get_global_id(0);\n{}\n}}",
                          before, body),
              {16}, {8}, buffer, static_cast<cl_int>(bad));
  return buffer;
}

BOUNDARY(AllRaces, Neighbour, kDataRace, "another work-item") {
  RunGroups(*this, "l[i] = i;\nif (!bad) SYNC;\ng[id] = l[7 - i];", bad);
}
BOUNDARY(AllRaces, WriteAfterRead, kDataRace, "reads at line 5") {
  RunGroups(*this, "l[i] = i; SYNC; int x = l[0];\nif (!bad) SYNC;\nif (i == 7) l[0] = x + 1;", bad);
}
BOUNDARY(AllRaces, BetweenGroups, kDataRace, "groups cannot wait") {
  RunGroups(*this, "int x = g[id ^ (bad ? 8 : 1)]; SYNC; g[id] = x + id;", bad);
}
BOUNDARY(AllRaces, Counter, kDataRace, "updates g[0]") {
  RunGroups(*this, "if (bad) ++g[0]; else atomic_inc(g);", bad);
}
BOUNDARY(AllRaces, PlainAgainstAtomic, kDataRace, "atomically") {
  RunGroups(*this, "atomic_inc(g); if (id == 3) g[!bad] = 5;", bad);
}
BOUNDARY(AllRaces, Bytes, kDataRace, "g[0]") {
  RunGroups(*this, "((global char*)g)[bad && id == 1 ? 0 : id] = id;", bad);
}
BOUNDARY(AllRaces, Lanes, kDataRace, "g[") {
  RunGroups(*this,
            "global int4* v = (global int4*)g; if (id == 0) v->xz = 1; if (id == 1) v->yw = 2; if (id == 2 "
            "&& bad) v->z = 3;",
            bad);
}
BOUNDARY(AllRaces, SameValue, kSameValueRace, "same value") {
  RunGroups(*this, "if (bad || id == 0) g[0] = 42;", bad);
}

BOUNDARY(AllRaces, Fence, kFenceMissing, "CLK_GLOBAL_MEM_FENCE") {
  RunGroups(*this,
            fmt::format("g[id] = id; barrier({}); l[i] = g[id ^ 1];",
                        bad ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE"),
            bad);
}

BOUNDARY(AllRaces, AliasedArguments, kDataRace, "are both buffer") {
  cl_mem buffer = Buffer(68);
  Run("kernel void k(global int* in, global int* out) { int i = get_global_id(0); out[i] = in[i + 1] + i; }",
      {16}, {8}, buffer, bad ? buffer : Buffer(68));
}

// A launch that only reads a buffer needs no check of those reads, but the next one may.
BOUNDARY(AllRaces, AliasedOnlyLater, kDataRace, "kernel k") {
  cl_kernel kernel = Kernel(
      "kernel void k(global int* in, global int* out) { int i = get_global_id(0); out[i] = in[i + 1] + i; }");
  cl_mem buffer = Buffer(68);
  Launch(Set(kernel, buffer, Buffer(68)), {16});
  Launch(Set(kernel, buffer, bad ? buffer : Buffer(68)), {16});
}

BOUNDARY(AllRaces, OwnProtocolIsNeverAccused, kDataRace, "g[") {
  RunGroups(*this,
            fmt::format("g[1 + id % 8 * (id < 8)] = id; {} if (atomic_inc(g) == 15) g[15] = g[2];",
                        bad ? "" : "mem_fence(CLK_GLOBAL_MEM_FENCE);"),
            bad);
}

BOUNDARY(AllBarriers, EarlyReturn, kBarrierDivergence, "different ways at line 5") {
  RunGroups(*this, "if (bad ? i > 5 : id > 7) return;\nSYNC; g[id] = 1;", bad);
}
BOUNDARY(AllBarriers, Branch, kBarrierDivergence, "barrier at line 6") {
  RunGroups(*this, "if (i < (bad ? 4 : 8)) {\n SYNC; g[id] = 1; }", bad);
}
BOUNDARY(AllBarriers, PassCounts, kBarrierDivergence, "line 5") {
  RunGroups(*this, "for (int j = i; j < (bad ? 20 : 24); j += 8) { g[id] += j; SYNC; }", bad);
}
BOUNDARY(AllBarriers, Break, kBarrierDivergence, "barrier") {
  RunGroups(*this, "for (int j = 0; j < 4; ++j) { if (j == 2 + bad * (i & 1)) break; SYNC; } g[id] = 1;",
            bad);
}

BOUNDARY(AllBarriers, LoopInABranch, kBarrierDivergence, "barrier") {
  RunGroups(*this, "if (i < 8 - 3 * bad) { for (int j = 0; j < 3 + g[0]; ++j) { l[i] = j; SYNC; } }", bad);
}
BOUNDARY(AllBarriers, ReturnBeforeALoop, kBarrierDivergence, "barrier") {
  RunGroups(*this, "if (i > 7 - 3 * bad) return; for (int j = 0; j < 3 + g[0]; ++j) { l[i] = j; SYNC; }",
            bad);
}
BOUNDARY(AllBarriers, FirstReturnBeforeALoop, kBarrierDivergence, "barrier") {
  RunGroups(*this, R"(if (i < 3 * bad) return;
                      const int passes = get_local_size(0) / 2; int j; g[id] = 1;
                      #pragma unroll 2
                      for (j = 0; j < passes; ++j) { l[i] = j; SYNC; })",
            bad);
}
BOUNDARY(AllBarriers, LoopWithoutAPass, kBarrierDivergence, "barrier") {
  RunGroups(*this, "if (i == 3) return; int j = g[0]; while (j < bad) { l[i] = ++j; SYNC; }", bad);
}
using AllBarriersAhead = LayerTest;
TEST_F(AllBarriersAhead, MayBeCalledOff) {
  for (const char* change : {"n = 0;", "int* p = &n; *p = 0;", "{ int m = n--; }", "g[id] = n = 0;"}) {
    RunGroups(*this,
              fmt::format("int n = 1; if (i == 3) return; {} for (int j = 0; j < n; ++j) SYNC;", change),
              false);
  }
  RunGroups(*this, "if (i == 3) return; g[id] = 1; while (!g[id]) SYNC;", false);
}
BOUNDARY(AllBarriers, FirstLeavesFirst, kBarrierDivergence, "barrier") {
  RunGroups(*this, "for (int j = 0; j < 2 + bad * i; ++j) { l[i] = j; SYNC; }", bad);
}
BOUNDARY(AllBarriers, DoWhile, kBarrierDivergence, "barrier") {
  RunGroups(*this, "int j = 0; do { l[i] = j; SYNC; } while (++j < 2 + bad * (i & 1));", bad);
}
BOUNDARY(AllBarriers, ReturnFromALoop, kBarrierDivergence, "barrier") {
  RunGroups(*this, "for (int j = 0; j < 4; ++j) { SYNC; if (j == 1 && bad && i == 3) return; l[i] = j; }",
            bad);
}

BOUNDARY(AllBarriers, Continue, kBarrierDivergence, "barrier") {
  RunGroups(*this, "for (int j = 0; j < 3; ++j) { SYNC; if (i & 1) continue; g[id] += 1; if (bad) SYNC; }",
            bad);
}

BOUNDARY(AllBarriers, InAFunction, kBarrierDivergence, "line 2") {
  cl_mem result = RunGroups(*this, "int x = pick(bad ? i : id / 8 * 5); SYNC; g[id] = x;", bad,
                            "int pick(int i) { if (i > 3) return 7; SYNC; return 9; }");
  if (!bad) EXPECT_EQ(Read(result), (Ints{9, 9, 9, 9, 9, 9, 9, 9, 7, 7, 7, 7, 7, 7, 7, 7}));
}

// The group parts ways, but only a barrier that is really reached is a fault.
BOUNDARY(AllBarriers, UnreachedBarrier, kBarrierDivergence, "barrier") {
  cl_mem result = RunGroups(*this, "if (i < 3) { g[id] = 1; if (bad) SYNC; } SYNC; g[id] += 2;", bad);
  if (!bad) EXPECT_EQ(Read(result), (Ints{3, 3, 3, 2, 2, 2, 2, 2, 3, 3, 3, 2, 2, 2, 2, 2}));
}

// PoCL 3 would never finish a twin that makes each of these barriers conditional.
BOUNDARY(AllBarriers, ManyLeaveTheOtherChecksOn, kDataRace, "g[0]") {
  RunGroups(*this,
            "for (int j = i; j < 16; j += 8) { TWICE(TWICE(TWICE(TWICE(l[i] = j; SYNC;)))) }\ng[bad ? 0 : "
            "id] = id;",
            bad, "#define TWICE(code) code code");
}

BOUNDARY(AllUninitialized, Local, kKernelUninitialized, "l[7]") {
  RunGroups(*this, "if (i < 8 - bad) l[i] = 1; SYNC; g[id] = l[7 - i];", bad);
}

BOUNDARY(AllUninitialized, AsyncCopy, kKernelUninitialized, "l[7]") {
  RunGroups(*this,
            "event_t e = async_work_group_copy(l, g, 8 - bad, 0); wait_group_events(1, &e); if (l[i] == 99) "
            "g[id] = 1;",
            bad);
}

constexpr const char* kSumBytes =
    "kernel void k(global const uchar* in, global int* out, int n) { for (int i = 0; i < n; ++i) *out += "
    "in[i]; }";

BOUNDARY(AllUninitialized, LastByteOfAWrite, kKernelUninitialized, "in[9]") {
  cl_mem buffer = Unwritten(16);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 9, host.data(), NO_EVENTS);
  Run(kSumBytes, {1}, {}, buffer, Buffer(4), bad ? 10 : 9);
}

BOUNDARY(AllUninitialized, OnlyInALaterLaunch, kKernelUninitialized, "in[9]") {
  cl_kernel kernel = Kernel(kSumBytes);
  cl_mem partial = Unwritten(16);
  clEnqueueWriteBuffer(queue, partial, CL_TRUE, 0, 9, host.data(), NO_EVENTS);
  for (cl_mem buffer : {Buffer(16), partial}) Launch(Set(kernel, buffer, Buffer(4), bad ? 10 : 9), {1});
}

BOUNDARY(AllUninitialized, ThroughKernelCopyAndSubBuffer, kKernelUninitialized, "in[4]") {
  const size_t origin = DeviceInfo<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  cl_mem first = Unwritten(16);
  cl_mem second = Unwritten(origin + 16);
  Run("kernel void k(global int* a) { a[1] = 1; }", {1}, {}, first);
  clEnqueueCopyBuffer(queue, first, second, 4, origin, 12, NO_EVENTS);
  Run(kSumBytes, {1}, {}, SubBuffer(second, origin, 16), Buffer(4), bad ? 5 : 4);
}

BOUNDARY(AllUninitialized, RectangleAndMap, kKernelUninitialized, "in[3]") {
  cl_mem buffer = Unwritten(16);
  const size_t zero[3] = {};
  const size_t region[3] = {3, 2, 1};
  clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, region, 4, 0, 0, 0, host.data(), NO_EVENTS);
  if (!bad)
    clEnqueueUnmapMemObject(
        queue, buffer, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 3, 1, NO_EVENTS, nullptr),
        NO_EVENTS);
  Run(kSumBytes, {1}, {}, buffer, Buffer(4), 7);
}

BOUNDARY(AllUninitialized, PaddingAndLanesMayBeCopied, kKernelUninitialized, "v[0] + 12 bytes") {
  Run(R"(typedef struct { char a; int b; } S;
         kernel void k(global S* s, global int4* v, int bad) {
           s[0].a = 1; s[0].b = 2; s[1] = s[0];
           v[0].xyz = 1;
           if (bad) s[1].b = v[0].w;
           v[1] = v[0];
         })",
      {1}, {}, Unwritten(16), Unwritten(32), static_cast<cl_int>(bad));
}

}  // namespace
}  // namespace clsan
