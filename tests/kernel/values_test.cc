// Values that a twin follows: unset ones under checks=all, and new NaNs under nan=1.
#include "tests/support/scenario.h"
#include "tests/support/snippets.h"

namespace clsan {
namespace {

constexpr const Rule* kUnset = &kUnsetVariable;
constexpr const char* kHelpers =
    "typedef struct { char tag; float x, y; } Point;"
    "void set(private int* p, int count) { for (int i = 0; i < count; ++i) p[i] = i; }"
    "int second(int first, int other) { return other; }"
    "float invert(float x) { return 1 / x; } void halve(private float* x, float by) { *x /= by; }";

SNIPPETS(AllUnset,
         {"Branch", "int x; if (!n) x = 1; if (x) a[0] = 1;", kUnset, 0, 1,
          "branches on a value that comes from x (line 4)"},
         {"Element", "int t[4]; for (int i = 0; i < 3; ++i) t[i] = i; a[0] = t[n] + 1;", kUnset, 2, 3,
          "stores"},
         {"Address", "uchar t[2]; t[0] = 1; a[t[n] % 64u] = 1;", kUnset, 0, 1, "subscripts with"},
         {"ThroughCopies", "int t[2], u[2]; t[0] = 1; u[1] = t[n]; int y = u[1] * 2; y += 1; l[0] = y;",
          kUnset, 0, 1, "from t"},
         {"Lane", "float4 v; v.xz = 1; f[0] = n ? v.y : v.z;", kUnset, 0, 1, "from v"},
         {"Accumulator", "float4 s[2]; s[0] = 0; s[n] += 1; vstore4(s[n], 0, f);", kUnset, 0, 1,
          "calls vstore4 with"},
         {"Member", "Point p; p.x = 1; if (!n) p.y = 2; f[0] = p.x + p.y;", kUnset, 0, 1, "from p", kHelpers},
         {"ByAHelper", "int t[4]; set(t, n); a[0] = t[3];", kUnset, 4, 3, "from t", kHelpers},
         {"Argument", "int t[2]; t[0] = 1; a[0] = second(t[1], t[n]);", kUnset, 0, 1, "from t", kHelpers},
         {"EachPassAnew", "for (int i = 0; i < 2; ++i) { int t[1]; if (i <= n) t[0] = 1; a[i] = t[0]; }",
          kUnset, 1, 0},
         {"InALoopHeader", "for (int t[2], i = 0; i < 1; ++i) { t[0] = 0; a[0] = t[n]; }", kUnset},
         {"AcrossABarrier", "int t[2]; t[0] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[0] = t[n];", kUnset},
         {"NeverUsed", "int t[2]; t[0] = 1; int y = t[1] + 1; a[0] = n ? y : t[0];"},
         {"PartlySet",
          "float4 v; v.x = 1; float4 w = v * 2; float t[1]; f[0] = w.x + (float2)(1, t[0]).x + select(t[0], "
          "1.0f, 1 + n);"},
         {"Assembled", "uint t[1]; for (int i = 0; i < 4; ++i) t[0] = t[0] << 8 | i; a[0] = t[0];"},
         {"ByBuiltins",
          "float c, s = sincos(1.0f, &c), t[4]; vstore4((float4)(1), 0, t); f[0] = c + s + t[n];"},
         {"Padding",
          "Point p; p.tag = p.x = p.y = 1; *(global Point*)a = p; for (int i = 0; i < sizeof p; ++i) "
          "((global char*)f)[i] = ((private char*)&p)[i];",
          nullptr, 0, 0, "", kHelpers},
         {"ByALostPointer", "int x; private int* held[1] = {&x}; *held[n] = 1; a[0] = x;"});

COVERS(kKernelNan);
constexpr const Rule* kNan = &kKernelNan;

SNIPPETS(Nans,
         {"Quotient", "f[8] = f[n] / f[n];", kNan, 1, 0,
          "a NaN from finite values by 0 / 0, and stores it at line 4"},
         {"Builtin", "float r = sqrt(f[1] - n);\nf[8] = 2 * r + 1;", kNan, 1, 2,
          "sqrt(-1), and stores it at line 5"},
         {"Contracted", "f[8] = f[n] * 3e38f + f[2];", kNan, 1, 2,
          "an infinity from finite values by 2 * 3e+38 + 2"},
         {"Update", "float s = 0; for (int i = 0; i < n; ++i) s += f[1] * 2e38f; f[8] = s;", kNan, 1, 2,
          "2e+38 += 1 * 2e+38"},
         {"UpdateInMemory", "f[8] /= n;", kNan, 1, 0, "8 /= 0"},
         {"Lane", "vstore4(log(vload4(0, f + n).wzxy), 2, f);", kNan, 1, 0, "log(0) (lane 2)"},
         {"ThroughCalls", "float t[2] = {1, invert(n)}; halve(t, 2); ((local float*)l)[0] = t[1];", kNan, 1,
          0, "1 / 0", kHelpers},
         {"ThroughAPointer", "float x = 1; halve(&x, n); f[8] = x;", kNan, 1, 0, "1 /= 0", kHelpers},
         {"Struct", "Point p = {0, 1, 1}; p.y = f[1] / n; *(global Point*)a = p;", kNan, 1, 0, "1 / 0",
          kHelpers},
         {"AfterAMaskedOne", "float m = f[2] / f[0]; m = isinf(m) ? 0 : m; f[8] = m + f[3] / n;", kNan, 1, 0,
          "3 / 0"},
         {"Double", "*(global double*)a = exp(700.0 + n);", kNan, 0, 100, "exp(800)",
          "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\nconstant double d = 0;"},
         {"Narrowing", "f[8] = 1e38 * n;", kNan, 1, 10, "(float)1e+39",
          "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\nconstant double d = 0;"},
         {"Half", "half h = n; *(global half*)a = h * h;", kNan, 200, 300, "300 * 300",
          "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nconstant half d = 0;"},
         {"StoredAsHalf", "vstore_half(f[n] * 2000, 0, (global half*)a);", kNan, 32, 33, "66000"},
         {"FastMath", "f[8] = f[1] / f[n];", kNan, 1, 0, "1 / 0", "", "-cl-fast-relaxed-math"},
         {"Masked",
          "float r = 1 / f[0]; f[8] = fmin(r, 1) + (isinf(r) ? 0 : r) + 1 / r; float2 v = (float2)(r, 1); "
          "f[9] = v.y;"},
         {"Literals",
          "float r = 1 / f[0]; a[0] = isinf(r); f[8] = INFINITY; f[9] = 0.0f / 0.0f; f[10] = n ? r : "
          "-INFINITY + f[1];"},
         {"PassedOn",
          "a[0] = 0x7fc00000; float in = as_float(a[n]), r = f[0] / f[0]; f[8] = (isnan(r) ? in : r) * 2;"});

using NansAndRounding = LayerTest;
TEST_F(NansAndRounding, FastMathRoundsAsTheOriginalDoes) {
  const auto results = [&](const char* name) {
    Ints values(4096);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = std::bit_cast<cl_int>(1 + static_cast<float>(i) / 7);
    cl_mem buffer = BufferOf(values);
    Launch(Set(Kernel(std::string("kernel void ") + name +
                          "(global float* a) { size_t i = get_global_id(0); float x = a[i];"
                          "a[i] = (x + 0.1f) / (x * 3) + x * 0.3f + x * 0.7f - (x + 1e3f) + 1e3f; }",
                      "-cl-fast-relaxed-math"),
               buffer),
           {4096}, {64});
    return Read(buffer);
  };
  EXPECT_EQ(results("checked"), results("plain"));
}

}  // namespace
}  // namespace clsan
