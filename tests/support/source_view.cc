#include "tests/support/source_view.h"

#include <CL/cl_icd.h>

#include <filesystem>
#include <fstream>

namespace clsan {

std::string KernelThatStores(const std::string& values, const std::string& before) {
  return R"(#define QUOTE(...) #__VA_ARGS__
#define HASH(...) hash_of(QUOTE(__VA_ARGS__))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
int hash_of(constant char* text) { uint h = 0; while (*text) h = h * 31 + *text++; return h; }
)" + before +
         "\nkernel void k(global int* stored) {\n  const int values[] = {" + values + R"(};
  for (int n = 0; n < sizeof values / sizeof(int); ++n) stored[n + stored[31]] = values[n];
  stored[stored[31] + 32] = 0;
})";
}

void ExpectSameValues(Session& session, cl_program program) {
  constexpr size_t kValues = 32;
  cl_kernel kernel = session.Keep(clCreateKernel(program, "k", nullptr));
  cl_mem roomy = session.Buffer((kValues + 1) * sizeof(cl_int));
  const size_t one = 1;
  const cl_icd_dispatch& driver = **reinterpret_cast<cl_icd_dispatch**>(session.queue);
  ASSERT_CL(driver.clEnqueueNDRangeKernel(session.queue, session.Set(kernel, roomy), 1, nullptr, &one, &one,
                                          NO_EVENTS));
  Ints expected = session.Read(roomy);
  expected.resize(kValues);
  // Its parent has room for the overrun, in case the launch is unchecked.
  cl_mem tight = session.SubBuffer(session.Buffer(1024), 0, kValues * sizeof(cl_int));
  ASSERT_CL(session.Launch(session.Set(kernel, tight), {1}, {1}));
  EXPECT_EQ(session.Read(tight), expected);
}

void PutFile(const std::string& path, const std::string& text) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream(path) << text << "\n";
}

}  // namespace clsan
