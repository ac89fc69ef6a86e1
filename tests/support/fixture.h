// Tests go through the real loader and a real driver, and get the layer's findings by its callback.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "clsan/clsan.h"
#include "support/report/rules.h"

// The end of an enqueue call that has no events.
#define NO_EVENTS 0, nullptr, nullptr
#define ASSERT_CL(call) ASSERT_EQ((call), CL_SUCCESS)

namespace clsan {

struct Seen {
  std::string rule, severity, message, json;
  // The line in the kernel's source, or 0.
  int line() const;
  bool Says(const std::string& words) const { return json.contains(words); }
};
std::ostream& operator<<(std::ostream& out, const Seen& seen);
inline std::ostream& operator<<(std::ostream& out, const Rule& rule) { return out << rule.name; }

struct Local {
  size_t bytes;
};
using Triple = std::array<size_t, 3>;
using Sizes = std::vector<size_t>;
using Ints = std::vector<cl_int>;

inline constexpr Triple kZero{};
inline constexpr cl_image_format kRgba8 = {CL_RGBA, CL_UNSIGNED_INT8};
inline constexpr cl_image_format kRgbaFloat = {CL_RGBA, CL_FLOAT};

std::string BinaryOf(cl_program program);

// A context and a queue on the first device, from a platform onward. It releases all that it makes.
class Session {
 public:
  explicit Session(cl_uint first_platform = 0);
  ~Session();

  cl_mem Keep(cl_mem object);
  cl_program Keep(cl_program object);
  cl_kernel Keep(cl_kernel object);
  cl_event Keep(cl_event object);
  cl_sampler Keep(cl_sampler object);
  cl_command_queue Keep(cl_command_queue object);
  cl_context Keep(cl_context object);

  // Full of zeros.
  cl_mem Buffer(size_t bytes, cl_mem_flags flags = 0);
  cl_mem BufferOf(const Ints& values);
  cl_mem Unwritten(size_t bytes);
  cl_mem SubBuffer(cl_mem whole, size_t origin, size_t bytes, cl_mem_flags flags = 0);
  // Filled, unless it fails or has host data.
  cl_mem Image(cl_image_desc desc, cl_image_format format = kRgba8, cl_mem_flags flags = 0,
               void* data = nullptr);
  cl_command_queue Queue(cl_command_queue_properties properties = 0);
  cl_event UserEvent();
  cl_program Source(const std::string& source);
  cl_program Build(const std::string& source, const std::string& options = "");
  cl_program Load(const std::string& binary);
  // The program's first kernel.
  cl_kernel Kernel(const std::string& source, const std::string& options = "");

  template <class... Args>
  cl_kernel Set(cl_kernel kernel, const Args&... args) {
    cl_uint index = 0;
    (SetOne(kernel, index++, args), ...);
    return kernel;
  }
  cl_int Launch(cl_kernel kernel, const Sizes& global, const Sizes& local = {}, cl_command_queue on = nullptr,
                cl_event* done = nullptr);
  template <class... Args>
  void Run(const std::string& source, const Sizes& global, const Sizes& local, const Args&... args) {
    EXPECT_EQ(Launch(Set(Kernel(source), args...), global, local), CL_SUCCESS);
    clFinish(queue);
  }
  Ints Read(cl_mem buffer) const;

  template <class T>
  T DeviceInfo(cl_device_info name) const {
    T value{};
    clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
    return value;
  }

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_int error = CL_SUCCESS;
  std::vector<cl_uchar> host = std::vector<cl_uchar>(1 << 16);

 private:
  template <class T>
  static void SetOne(cl_kernel kernel, cl_uint index, const T& value) {
    clSetKernelArg(kernel, index, sizeof(T), static_cast<const void*>(&value));
  }
  static void SetOne(cl_kernel kernel, cl_uint index, Local local) {
    clSetKernelArg(kernel, index, local.bytes, nullptr);
  }
  template <class Handle>
  Handle Keep(Handle object, cl_int (*release)(Handle));

  std::vector<std::function<void()>> releases_;
};

// Fails on any error or warning that the test has not taken.
class LayerTest : public testing::Test, public Session {
 protected:
  using Session::Run;
  void SetUp() override;
  void TearDown() override;
  // The findings so far, without waiting for any launch.
  static std::vector<Seen> Peek(bool with_notes = false);
  static std::vector<Seen> Take(bool with_notes = false);
};

MATCHER_P(Breaks, rule, "") { return arg.rule == rule.name; }
MATCHER_P2(Breaks, rule, words, "") { return arg.rule == rule.name && arg.Says(words); }

// Runs a body twice: with `bad` false it must be silent, with `bad` true it must break the rule and no other.
class BoundaryTest : public LayerTest {
 public:
  static std::set<std::string_view>& CoveredRules();
  template <class Test>
  static bool Register(const Rule& rule, const char* suite, const char* name, const char* file, int line) {
    CoveredRules().insert(rule.name);
    return testing::RegisterTest(suite, name, nullptr, nullptr, file, line,
                                 []() -> BoundaryTest* { return new Test; });
  }

 protected:
  void Verify(const Rule& rule, const std::string& words);
  virtual void Attempt(bool bad) = 0;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BOUNDARY(suite, test, rule, words)                                             \
  class suite##_##test : public BoundaryTest {                                         \
    void Attempt(bool bad) override;                                                   \
    void TestBody() override { Verify(rule, words); }                                  \
  };                                                                                   \
  const bool k##suite##test##Registered =                                              \
      BoundaryTest::Register<suite##_##test>(rule, #suite, #test, __FILE__, __LINE__); \
  void suite##_##test::Attempt(bool bad)
// NOLINTEND(bugprone-macro-parentheses)

// How many seeds a property test tries: `usual` times CLSAN_TEST_SCALE.
int SeedCount(int usual);

}  // namespace clsan
