// Common idioms must be proved at launch, since a twin costs a build and kernel time.
#include <fmt/format.h>

#include "tests/support/scenario.h"

namespace clsan {
namespace {

// `a` and `b` hold 64 ints, `n` is 64, `scale` is 0.5, and `i` runs to 63.
constexpr std::pair<const char*, const char*> kIdioms[] = {
    {"guard", "if (i + 4 < n) b[i] = a[i + 4];"},
    {"stride", "for (int j = i; j < n; j += get_global_size(0)) b[j] = a[n - 1 - j];"},
    {"clamped", "b[i] = a[clamp(a[i], 0, n - 1)] + a[a[i] & 63] + a[(uint)a[i] % n];"},
    {"chosen", "b[i] = a[i > 0 ? i - 1 : 0] + a[i == n - 1 ? i : i + 1];"},
    {"table", "b[i] = a[kOffsets[i % 4] + i / 2];"},
    {"scaled", "b[i] = a[(int)(i * scale)] + a[convert_int_rtn((i + 0.5f) * scale) + 1];"},
    {"rows",
     "int y = i / 8, at = i; for (int j = 0; j < 4; ++j) { if (y < n / 8) { b[i] += a[at]; ++y; at += 8; } "
     "}"},
    {"search",
     "int low = 0, high = n; while (low < high) { int middle = (low + high) / 2;"
     "if (a[middle] < i) low = middle + 1; else high = middle; } b[i] = low;"},
    {"insertion",
     "int w[9]; for (int j = 0; j < 9; ++j) { int x = a[j], k = j;"
     "for (; k > 0 && w[k - 1] > x; --k) w[k] = w[k - 1]; w[k] = x; } b[i] = w[4];"},
    {"tree",
     "local int l[16]; int own = get_local_id(0); l[own] = a[i]; for (int s = 8; s > 0; s >>= 1) {"
     "barrier(CLK_LOCAL_MEM_FENCE); if (own < s) l[own] += l[own + s]; } b[i] = l[own];"},
};

SCENARIO(Idioms) {
  std::string source = "constant int kOffsets[] = {3, 0, 32, 7};\n";
  for (const auto& [name, body] : kIdioms) {
    source += fmt::format(
        "kernel void {}(global const int* a, global int* b, int n, float scale) {{\n"
        "  const int i = get_global_id(0);\n  {}\n}}\n",
        name, body);
  }
  cl_program program = session.Build(source);
  for (const auto& idiom : kIdioms) {
    cl_kernel kernel = session.Keep(clCreateKernel(program, idiom.first, nullptr));
    session.Launch(session.Set(kernel, session.Buffer(256), session.Buffer(256), 64, 0.5F), {64}, {16});
  }
}

TEST_F(ProcessTest, IdiomsAreProved) {
  // Without twins, the summary names each kernel that needed one.
  const Outcome outcome =
      Run("Idioms", "cache=cache", "OPENCL_LAYERS=$BUILD/lib/libclsan-meddler.so:$LAYER MEDDLE=no-twins");
  EXPECT_EQ(outcome.Count("launches_proved"), std::size(kIdioms)) << outcome.output;
}

}  // namespace
}  // namespace clsan
