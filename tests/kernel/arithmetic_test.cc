// Overflows and conversions, under checks=all.
#include <climits>

#include "tests/support/scenario.h"
#include "tests/support/snippets.h"

namespace clsan {
namespace {

COVERS(kKernelOverflow);
COVERS(kKernel24Bits);
constexpr const Rule* kOverflow = &kKernelOverflow;

SNIPPETS(
    AllArithmetic,
    {"Sum", "a[0] = n + 2;", kOverflow, INT_MAX - 2, INT_MAX - 1, "2147483646 + 2, which overflows int"},
    {"Difference", "a[0] = -3 - n;", kOverflow, INT_MAX - 2, INT_MAX - 1, "-3 - 2147483646"},
    {"Product", "a[0] = n * n;", kOverflow, -46340, -46341, "-46341 * -46341"},
    {"PromotedShorts", "ushort u = n; a[0] = u * u;", kOverflow, 46340, 46341},
    {"Long", "a[0] = (long)n * (1L << 33) >> 40;", kOverflow, (1 << 30) - 1, 1 << 30, "overflows long"},
    {"Negation", "a[0] = -n;", kOverflow, INT_MIN + 1, INT_MIN, "-(-2147483648)"},
    {"Quotient", "a[0] = n / (a[1] - 1);", kOverflow, INT_MIN + 1, INT_MIN, "/ -1"},
    {"Increment", "int x = n; a[0] = x++; a[1] = x;", kOverflow, INT_MAX - 1, INT_MAX, "2147483647++"},
    {"UpdateInMemory", "int i = 0; a[1] = n; a[++i] *= 2; a[64 * (i != 1)] = 0;", kOverflow, (1 << 30) - 1,
     1 << 30, "*= 2"},
    {"LaneInMemory", "global int4* v = (global int4*)a; v->y = n; --v->y;", kOverflow, INT_MIN + 1, INT_MIN},
    {"Vector", "vstore3((int3)(1, n, 3) + 1, 0, a);", kOverflow, INT_MAX - 1, INT_MAX, "a lane of int3"},
    {"Wrapping",
     "char4 c = (char4)n + (char4)127; short s = n; s += 32767; a[0] = (uint)n * 4000000000u + (n << 30) + "
     "c.x + s;",
     nullptr, 100},
    {"Mul24", "a[0] = mul24(n, 3);", &kKernel24Bits, (1 << 23) - 1, 1 << 23, "mul24(8388608, 3)"},
    {"UnsignedMad24", "a[0] = mad24(3u, (uint)n, 4000000000u);", &kKernel24Bits, (1 << 24) - 1, 1 << 24},
    {"Cast", "a[0] = (uchar)(n + 0.5f);", &kKernelConversion, 255, 256, "256.5 to uchar"},
    {"Implicit", "uint u = n * 0.25f; a[0] = u;", &kKernelConversion, -3, -4, "-1 to uint"},
    {"Rounded", "a[0] = convert_char_rtp(n + 0.5f);", &kKernelConversion, 126, 127},
    {"NotANumber", "a[0] = f[n] / f[n];", &kKernelConversion, 1, 0, "nan to int"},
    {"Lanes", "vstore2(convert_int2((float2)(1, n) * 2.0f), 0, a);", &kKernelConversion, 1 << 29, 1 << 30},
    {"UpdateByReal", "uchar p = 200; p += 0.5f * n; a[0] = p;", &kKernelConversion, 111, 112, "256 to uchar"},
    {"Saturated", "a[0] = convert_uchar_sat(n * 1e9f);", nullptr, 7});

}  // namespace
}  // namespace clsan
