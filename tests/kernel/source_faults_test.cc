// What the source alone shows about values.
#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(UnsetVariables, Accumulator, kUnsetVariable, "the variable sum") {
  Run(std::string("kernel void k(global float* a) { float sum") + (bad ? "" : " = 0") +
          "; for (int i = 0; i < 4; ++i) sum += a[i]; a[0] = sum; }",
      {1}, {}, Buffer(16));
}

BOUNDARY(UnsetVariables, OnceInAHelperThatRuns, kUnsetVariable, "kernel one reads") {
  cl_program program = Build(
      "int get() { int x; return x; } kernel void idle(global int* a) { *a = 0; }"
      "kernel void one(global int* a) { *a = get(); } kernel void two(global int* a) { *a = get(); }");
  for (const char* name : {"one", "two"})
    Launch(Set(Keep(clCreateKernel(program, bad ? name : "idle", &error)), Buffer(4)), {1});
}

TEST_F(LayerTest, VariablesThatAreWrittenOtherwiseAreNotUnset) {
  Run("kernel void k(global float* a, int n) { local int shared; float c, s = sincos(a[0], &c), maybe; "
      "float2 v;"
      "if (get_local_id(0) == 0) shared = 1; barrier(CLK_LOCAL_MEM_FENCE); if (n) maybe = 1; v.x = 1;"
      "a[0] = shared + c + s + v.x + (n ? maybe : 0); }",
      {1}, {}, Buffer(4), 1);
  EXPECT_THAT(Take(), testing::IsEmpty());
}

BOUNDARY(FastMath, TestForNan, kTestUnderFastMath, "calls isnan") {
  Launch(Set(Kernel("kernel void k(global float* a) { a[0] = isnan(a[1]) + isinf(a[2]); }",
                    bad ? "-cl-finite-math-only" : "-cl-mad-enable"),
             Buffer(16)),
         {1});
}

}  // namespace
}  // namespace clsan
