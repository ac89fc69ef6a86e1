#include "tests/support/snippets.h"

#include <fmt/format.h>

namespace clsan {

void SnippetTest::Verify() {
  const Snippet& snippet = GetParam();
  Build(fmt::format("{}\nkernel void nothing() {{}}", snippet.before), snippet.options);
  if (error != CL_SUCCESS && std::string_view(snippet.before).contains("OPENCL EXTENSION")) {
    Take();
    GTEST_SKIP() << "the device lacks the extension";
  }
  cl_kernel kernel =
      Keep(clCreateKernel(Build(fmt::format("{}\nkernel void k(global int* a, global float* f, local int* l, "
                                            "global int* given, int known) {{\n"
                                            "const int n = known == -1 ? *given : known;\n{}\n}}",
                                            snippet.before, snippet.body),
                                snippet.options),
                          "k", &error));
  ASSERT_CL(error);
  std::array<float, 64> reals{};
  for (size_t i = 0; i < reals.size(); ++i) reals[i] = static_cast<float>(i);
  const auto run = [&](int n, bool is_known) {
    cl_mem f = Keep(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof reals, reals.data(), &error));
    EXPECT_EQ(Launch(Set(kernel, Buffer(256), f, Local{256}, BufferOf({n}), is_known ? n : -1), {1}, {1}),
              CL_SUCCESS);
    clFinish(queue);
    return Take();
  };
  for (const bool is_known : {true, false}) {
    EXPECT_THAT(run(snippet.good, is_known), testing::IsEmpty());
    if (snippet.rule)
      EXPECT_THAT(run(snippet.bad, is_known), testing::ElementsAre(Breaks(*snippet.rule, snippet.words)));
  }
}

}  // namespace clsan
