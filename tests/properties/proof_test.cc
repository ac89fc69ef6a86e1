// Run under proofs=verify, where each launch is both proved and fully checked. No access that the
// proof let pass may fault, and each launch is tried at the very size where its accesses stop fitting.
#include "common/analysis.h"
#include "tests/properties/generator.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

constexpr int kBuffers = 4;

class IndexKernel : Generator {
 public:
  using Generator::Generator;

  std::string Source() {
    std::string body;
    while (accesses_ < 2 * kBuffers) body += Statement(0);
    return "int reduce(int x, int y) { if (x > y) return x - y; return y; }\n"
           "kernel void k(global int* b0, global int* b1, global int* b2, global int* b3, int n, uint m, int "
           "big, global const int* data, float scale) {\n"
           "global int* p = b0; const char steps[2][3] = {{1, -2, 5}, {7}};\n" +
           body + "}\n";
  }

 private:
  std::string Fill(const std::string& pattern, int depth) {
    return Expand(pattern, [&](char letter) -> std::string {
      if (letter == 'e') return Expression(depth + 1);
      if (letter == 'c') return Condition(depth + 1);
      if (letter == 'v') return variables_.empty() ? "n" : AnyOf(variables_);
      if (letter == 't') return Word({"int", "int", "uint", "size_t", "long", "uchar", "short"});
      if (letter == 'k') return std::to_string(Pick({1, 1, 2, 2, 3, 4, 5, 7, 8, 15, 16}));
      if (letter == 'f') return Real(depth + 1);
      if (letter == 'd') return Word({"0", "0", "1"});
      return Word({"<", "<", "<=", ">", ">=", "==", "!="});
    });
  }

  std::string Expression(int depth) {
    if (depth > 2 || OneIn(3)) {
      return Fill(Word({"$v", "$v", "$v", "$v", "$k", "n", "m", "get_global_id($d)", "(int)get_global_id(0)",
                        "get_local_id($d)", "get_group_id($d)", "get_local_size(0)", "get_global_size($d)",
                        "get_num_groups(0)"}),
                  depth);
    }
    return Fill(Word({"($e + $e)",
                      "($e + $e)",
                      "($e - $e)",
                      "($e - $k)",
                      "($e * $k)",
                      "($e * $e)",
                      "($e / $k)",
                      "($e % $k)",
                      "($e % (m + 1))",
                      "($e >> $k)",
                      "($e << $k)",
                      "($e & $k)",
                      "($e & ~$k)",
                      "($e | $e)",
                      "($e ^ $e)",
                      "($e & $e)",
                      "($t)$e",
                      "min((int)$e, (int)$e)",
                      "max((uint)$e, (uint)$e)",
                      "clamp((int)$e, 0, max(n, 0))",
                      "($c ? $e : $e)",
                      "mad24((int)$e, $k, n)",
                      "abs((int)$e)",
                      "reduce($e, $e)",
                      "($e + big)",
                      "((uint)big + $e)",
                      "data[$k]",
                      "steps[$d][$e % 3]",
                      "(int)$f",
                      "convert_int_rtn($f)",
                      "(-$e)",
                      "(1 << ($e & 3))"}),
                depth);
  }

  // Each stays far inside an int's range.
  std::string Real(int depth) {
    return Fill(depth > 3
                    ? Word({"scale", "0.5f", "(float)n", "(float)get_local_id(0)"})
                    : Word({"($f * scale)", "($f + $f)", "($f - $f)", "($f / $k)", "floor($f)", "round($f)",
                            "fmin($f, $f)", "max($f, 0.0f)", "mad($f, scale, -0.5f)", "(float)(uchar)$v"}),
                depth);
  }

  std::string Condition(int depth) {
    return Fill(depth > 1 ? "$e $o $e"
                          : Word({"$e $o $e", "$v $o $e", "$v < n", "$v < m", "($c) && ($c)", "($c) || ($c)",
                                  "!($c)", "$v", "($c ? $c : $c)"}),
                depth);
  }

  std::string Block(int depth) {
    const size_t outer = variables_.size();
    std::string text = "{\n";
    for (int count = Between(1, 3); count > 0; --count) text += Statement(depth + 1);
    variables_.resize(outer);
    return text + "}\n";
  }

  // Each loop ends after a few passes: nothing in it assigns its counter.
  std::string Loop(int depth) {
    const std::string i = "i" + std::to_string(names_++);
    const std::string header =
        Fill(Word({"for (int @ = 0; @ < n; ++@) ",
                   "for (uint @ = get_local_id(0); @ < m; @ += get_local_size(0)) ",
                   "for (int @ = n; @ >= 0; @ -= $k) ", "for (uint @ = m; @ > 0; @ >>= 1) ",
                   "for (int @ = 1; @ <= n; @ *= 2) ", "for (uchar @ = 250; @ != (m & 7); ++@) ",
                   "for (uint @ = m; @--;) ", "for (int @ = $k; @ < 20; @ += 1 + (data[@ & 15] & 3)) ",
                   "for (size_t @ = get_local_id(0); @ + $k < m; @ += 4) ",
                   "for (int @ = n; @ > 0 && data[@] > 2; --@) ",
                   "for (int @ = 0, more = 1; more; more = ++@ < n) "}),
             0);
    variables_.push_back(i);
    ++loops_;
    const std::string body = Block(depth);
    --loops_;
    variables_.pop_back();
    std::string text;
    for (const char c : header) text += c == '@' ? i : std::string(1, c);
    return text + body;
  }

  std::string Statement(int depth) {
    const int kind = Between(0, depth > 2 ? 5 : 9);
    if (kind <= 1)
      return Fill(OneIn(5) ? "p[$e] = 1;\n"
                           : fmt::format("b{}[{}] = 1;\n", accesses_++ % kBuffers, OneIn(2) ? "$v" : "$e"),
                  0);
    if (kind <= 3) {
      const std::string text = Fill(fmt::format("$t v{} = $e;\n", names_), 0);
      variables_.push_back("v" + std::to_string(names_++));
      return text;
    }
    if (kind == 4 && OneIn(2)) {
      const std::string first = Fill("$v", 0);
      const std::string second = Fill("$v", 0);
      if (first[0] == 'v' && second[0] == 'v')
        return Fill(fmt::format("if ($c) {{ b{}[{}] = 1; {} += $k; {} {}= $k; }}\n", accesses_++ % kBuffers,
                                first, first, second, Word({"+", "-"})),
                    0);
    }
    if (kind == 4) {
      const std::string variable = Fill("$v", 0);
      return Fill(variable[0] == 'v' ? variable + Word({" += $k;\n", " += $e;\n", " = $e;\n", "++;\n",
                                                        " -= $k;\n", " /= 2;\n"})
                                     : Word({"p += $k;\n", "p = b1 + $e;\n"}),
                  0);
    }
    if (kind == 5)
      return Fill(fmt::format("if ($c) {};\n", loops_ ? Word({"break", "continue", "return"}) : "return"), 0);
    if (kind > 7) return Loop(depth);
    std::string text = Fill("if ($c) ", 0);
    text += Block(depth);
    return OneIn(2) ? text : text + "else " + Block(depth);
  }

  std::vector<std::string> variables_;
  int names_ = 0, accesses_ = 0, loops_ = 0;
};

class VerifiedProofs : public LayerTest {
 protected:
  // Returns whether the launch stays inside `elements` of each buffer.
  bool Fits(cl_kernel kernel, const Sizes& offset, const Sizes& global, const Sizes& local, size_t elements) {
    for (cl_mem buffer : buffers) clsan_set_used_size(buffer, elements * sizeof(cl_int));
    EXPECT_EQ(clEnqueueNDRangeKernel(queue, kernel, 2, offset.data(), global.data(),
                                     local.empty() ? nullptr : local.data(), NO_EVENTS),
              CL_SUCCESS);
    clFinish(queue);
    const std::vector<Seen> findings = Take();
    for (const Seen& finding : findings) {
      EXPECT_FALSE(finding.Says("proved_safe")) << finding.json;
    }
    faults += !findings.empty();
    return findings.empty();
  }

  static constexpr size_t kLargest = 1 << 12;
  const std::array<cl_mem, kBuffers> buffers = {Buffer(4 * kLargest), Buffer(4 * kLargest),
                                                Buffer(4 * kLargest), Buffer(4 * kLargest)};
  int faults = 0;
};

TEST_F(VerifiedProofs, NeverPassAFault) {
  int boundaries = 0;
  for (int seed = 0; seed < SeedCount(30) && !HasFailure(); ++seed) {
    const std::string source = IndexKernel(seed).Source();
    SCOPED_TRACE(source);
    cl_kernel kernel = Kernel(source);
    ASSERT_CL(error);
    Generator random(seed);
    for (int launch = 0; launch < 25 && !HasFailure(); ++launch) {
      Ints data(32);
      for (cl_int& value : data) value = random.Between(-3, 20);
      const cl_int n = random.Between(-2, 20);
      const cl_uint m = random.Between(0, 20);
      Set(kernel, buffers[0], buffers[1], buffers[2], buffers[3], n, m,
          random.Pick({0, 1, -1, INT_MAX, INT_MAX - 9, INT_MIN}), BufferOf(data),
          random.Pick({1.0F, 0.25F, 1.0F / 3, -0.7F, 1.9999999F}));
      const Sizes local = {random.Pick<size_t>({1, 3, 4}), random.Pick<size_t>({1, 2})};
      const Sizes global = {local[0] * random.Between(1, 5), local[1] * random.Between(1, 2)};
      const Sizes offset = {random.Pick<size_t>({0, 0, 0, 0, 5, INT32_MAX - 20, UINT32_MAX - 3}), 0};
      const Sizes given_local = random.OneIn(3) ? Sizes() : local;
      size_t enough = kLargest;
      if (!Fits(kernel, offset, global, given_local, enough)) {
        for (const size_t elements : {1, 2, 4, 8, 16, 20, 21})
          Fits(kernel, offset, global, given_local, elements);
        continue;
      }
      for (size_t too_few = 0; enough - too_few > 1;) {
        const size_t middle = (too_few + enough) / 2;
        (Fits(kernel, offset, global, given_local, middle) ? enough : too_few) = middle;
      }
      ++boundaries;
    }
  }
  EXPECT_GT(boundaries, SeedCount(30));
  EXPECT_GT(faults, SeedCount(30));
}

SCENARIO(OneItemTooMany) {
  cl_kernel kernel = session.Kernel("kernel void k(global int* a) { a[get_global_id(0)] = 1; }");
  session.Launch(session.Set(kernel, session.Buffer(4 * sizeof(cl_int))), {5});
}

class ProcessProofs : public ProcessTest {
 protected:
  // With an analyzer that runs `command` to analyze, and the true one to write twins.
  Outcome Verify(const std::string& name, const std::string& command) {
    Write(name, fmt::format(R"(#!/bin/sh
analyzer='{}/lib/clsan/clsan-analyzer'
[ "$1" = analyze ] || exec "$analyzer" "$@"
{}
)",
                            CLSAN_BUILD_DIR, command));
    std::filesystem::permissions(folder / name, std::filesystem::perms::owner_all);
    return Run("OneItemTooMany", fmt::format("proofs=verify:analyzer={0}:cache={0}-cache", name));
  }
};

// The test above is only worth something if a wrong proof shows.
TEST_F(ProcessProofs, VerifyingExposesAWrongOne) {
  const Outcome honest = Verify("honest", R"("$analyzer" analyze | tee reply)");
  ASSERT_EQ(honest.findings.size(), 1U) << honest.output;
  EXPECT_THAT(honest.findings[0].dump(), testing::Not(testing::HasSubstr("proved_safe")));

  // Now the summary says that each work-item's id is 0.
  auto analysis = Decode<Analysis>(Content("reply"));
  for (Instruction& instruction : analysis.kernels.at(0).summary.value().code) {
    if (instruction.op == Op::kWorkItem) instruction = {Op::kConstant, instruction.type};
  }
  Write("reply", Encode(analysis));
  const Outcome lying = Verify("lying", "cat >/dev/null; cat reply");
  ASSERT_EQ(lying.findings.size(), 1U) << lying.output;
  EXPECT_THAT(lying.findings[0].dump(), testing::HasSubstr("proved_safe"));
}

}  // namespace
}  // namespace clsan
