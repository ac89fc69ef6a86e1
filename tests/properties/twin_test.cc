// Run under proofs=verify and kernels=-plain: a kernel named `plain` runs as written, any other as a
// fully checked twin.
#include <bit>

#include "tests/properties/generator.h"
#include "tests/support/fixture.h"

namespace clsan {
namespace {

constexpr const char* kHead = R"(typedef struct { float weight; int2 pair; char tag; } Item;
#define AT(p, i) (p)[(i) & 15]
constant float table[16] = {1.5f, 2.25f, -3.125f, 0.1f, 7, 0.3f, 1e-3f, 9, 1, 2, 3, 4, 5, 6, 7, 8};
float mix_in(global float* p, uint i, float x) { p[i & 7] += x * 0.3f; return *p; }
global float* half_of(global float* p, uint i) { return i & 1 ? p + 8 : p; }
void bump(private uint* counter) { ++*counter; }
kernel void NAME(global float* all_f, global uint* all_u, global Item* all_items, local float* all_l) {
  global float* f = all_f + 16 * get_global_id(0); global uint* u = all_u + 16 * get_global_id(0);
  global Item* item = all_items + get_global_id(0); local float* l = all_l + 16 * get_local_id(0);
  float own[16], x = f[1]; uint n = u[0]; global float* rows[2] = {f, f + 8};
  for (int i = 0; i < 16; ++i) own[i] = l[i] = f[15 - i];
)";
constexpr int kHeadLines = 11;

// Each work-item keeps to its own 16 elements, so results do not depend on the schedule.
class ValueKernel : Generator {
 public:
  using Generator::Generator;

  std::vector<std::string> Lines() {
    std::vector<std::string> lines(14);
    for (std::string& line : lines) line = Statement();
    return lines;
  }
  std::string BadLine() {
    return Word({"x += all_f[9000 + (n & 7)];", "own[16 + (n & 3)] = x;", "all_l[-1 - (int)(n & 7)] += x;",
                 "vstore4((uint4)(n), 9000, u);", "item[9000].pair.y = n;", "atomic_inc(u + 9000);",
                 "x += table[16 + (n & 1)];", "*(f - 9000) = x;"});
  }

 private:
  std::string Fill(const std::string& pattern, int depth) {
    return Expand(pattern, [&](char letter) -> std::string {
      if (letter == 'i')
        return Fill(depth > 2 ? "n"
                              : Word({"n", "u[$j]", "($i + 3)", "($i / (u[$j] | 1))", "(uint)item->pair.y",
                                      "(uint)item[0].tag", "(uint)clz(((global uchar*)u)[$i & 63])",
                                      "(uint)(item->tag >> 1)"}),
                    depth + 1);
      if (letter == 'j') return Fill("($i & 15)", depth + 1);
      if (letter == 'p')
        return Fill(Word({"f[$j]", "*(f + $j)", "AT(f, $i)", "l[$j]", "own[$j]", "item->weight",
                          "half_of(f, $i)[$i & 7]", "rows[$i & 1][$i & 7]", "((global float4*)f)[$i & 3].z",
                          "($i & 1 ? f : f + 4)[3]"}),
                    depth + 1);
      return Fill(depth > 1 ? Word({"x", "$p"})
                            : Word({"$p", "table[$j]", "($x * $x + $x)", "vload2($i & 7, l).y",
                                    "($i & 2 ? $x : $x)"}),
                  depth + 1);
    });
  }

  std::string Statement() {
    return Fill(Word({"$p = $x;",
                      "$p += $x * $x;",
                      "$p -= $x * 0.7f;",
                      "$p *= 0.5f;",
                      "x = ($p)++;",
                      "x = ($p = x * 0.25f) + 1;",
                      "u[$j] ^= $i;",
                      "n += rotate(((global uchar*)u)[$j] += 200, (uchar)3);",
                      "n ^= popcount(item->tag--);",
                      "bump(&n);",
                      "n += u[n & 15]--;",
                      "x = mix_in(f, $i, $x);",
                      "((global float4*)f)[$i & 3].wx += (float2)(x, 1) * 0.3f;",
                      "vstore3((float3)(x, 1, 2), $i & 3, f);",
                      "n = atomic_add(u + $j, n);",
                      "x = fract(x, f + $j);",
                      "{ Item copy = *item; copy.pair += (int)(n & 7); item[0] = copy; }",
                      "for (global float* p = f + ($i & 7); p < f + 12; p += 2) *p += x * 0.1f;",
                      "while (u[n & 15] & 1) u[n & 15] >>= 1;",
                      "barrier(CLK_LOCAL_MEM_FENCE);"}),
                0);
  }
};

class VerifiedTwins : public LayerTest {
 protected:
  std::vector<Ints> Results(const std::vector<std::string>& lines, const std::string& name) {
    Ints floats(16 * 8);
    Ints integers(floats.size());
    Generator random(7);
    for (cl_int& bits : floats)
      bits = std::bit_cast<cl_int>(static_cast<float>(random.Between(-999, 999)) / 337.0F);
    for (cl_int& bits : integers) bits = random.Between(0, 1 << 20);
    const cl_mem buffers[] = {BufferOf(floats), BufferOf(integers), BufferOf(floats)};
    const std::string source = fmt::format("{}{}\nf[0] += x; u[0] += n; f[1] += own[n & 15] + l[n & 15];\n}}",
                                           kHead, fmt::join(lines, "\n"));
    cl_kernel kernel = Keep(clCreateKernel(Build(source, "-DNAME=" + name), name.c_str(), nullptr));
    EXPECT_EQ(
        Launch(Set(kernel, buffers[0], buffers[1], buffers[2], Local{sizeof(float) * 16 * 4}), {8}, {4}),
        CL_SUCCESS)
        << source;
    Ints items = Read(buffers[2]);
    // A struct's padding has no value.
    for (size_t i = 0; i < 8; ++i) items[6 * i + 1] = items[6 * i + 4] = items[6 * i + 5] = 0;
    return {Read(buffers[0]), Read(buffers[1]), items};
  }
};

TEST_F(VerifiedTwins, ComputeWhatOriginalsDoAndFindAPlantedFault) {
  for (int seed = 0; seed < SeedCount(12) && !HasFailure(); ++seed) {
    ValueKernel generator(seed);
    std::vector<std::string> lines = generator.Lines();
    SCOPED_TRACE(fmt::format("{}", fmt::join(lines, "\n")));
    const std::vector<Ints> original = Results(lines, "plain");
    EXPECT_EQ(Results(lines, "twin"), original);
    EXPECT_THAT(Take(), testing::IsEmpty());

    const int position = seed % static_cast<int>(lines.size());
    lines.insert(lines.begin() + position, generator.BadLine());
    EXPECT_EQ(Results(lines, "twin"), original) << "a suppressed access changes nothing";
    const std::vector<Seen> findings = Take();
    ASSERT_THAT(findings, testing::ElementsAre(Breaks(kKernelBounds, "and 7 more")));
    EXPECT_EQ(findings[0].line(), kHeadLines + 1 + position);
  }
}

}  // namespace
}  // namespace clsan
