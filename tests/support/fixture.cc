#include "tests/support/fixture.h"

#include <nlohmann/json.hpp>

#include <mutex>

#include "tests/support/drivers.h"

namespace clsan {
namespace {

std::mutex seen_mutex;
std::vector<Seen> seen_findings;

void Receive(const clsan_finding* finding, void*) {
  const std::lock_guard lock(seen_mutex);
  seen_findings.push_back({finding->rule, finding->severity, finding->message, finding->json});
}

}  // namespace

int Seen::line() const { return nlohmann::json::parse(json).value("/source/line"_json_pointer, 0); }

std::ostream& operator<<(std::ostream& out, const Seen& seen) {
  return out << seen.rule << ": " << seen.message;
}

int SeedCount(int usual) {
  const char* scale = std::getenv("CLSAN_TEST_SCALE");
  return scale ? static_cast<int>(usual * std::strtod(scale, nullptr)) : usual;
}

Session::Session(cl_uint first_platform) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  clGetPlatformIDs(8, platforms, &count);
  for (cl_uint i = first_platform; i < count && !device; ++i)
    clGetDeviceIDs(platform = platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  if (!device) throw std::runtime_error("no OpenCL device");
  context = Keep(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  queue = Queue();
}

Session::~Session() {
  clFinish(queue);
  for (auto release = releases_.rbegin(); release != releases_.rend(); ++release) (*release)();
}

template <class Handle>
Handle Session::Keep(Handle object, cl_int (*release)(Handle)) {
  if (object) releases_.emplace_back([=] { release(object); });
  return object;
}
cl_mem Session::Keep(cl_mem object) { return Keep(object, clReleaseMemObject); }
cl_program Session::Keep(cl_program object) { return Keep(object, clReleaseProgram); }
cl_kernel Session::Keep(cl_kernel object) { return Keep(object, clReleaseKernel); }
cl_event Session::Keep(cl_event object) { return Keep(object, clReleaseEvent); }
cl_sampler Session::Keep(cl_sampler object) { return Keep(object, clReleaseSampler); }
cl_command_queue Session::Keep(cl_command_queue object) { return Keep(object, clReleaseCommandQueue); }
cl_context Session::Keep(cl_context object) { return Keep(object, clReleaseContext); }

cl_mem Session::Buffer(size_t bytes, cl_mem_flags flags) {
  std::vector<char> zeros(bytes);
  return Keep(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, zeros.data(), &error));
}

cl_mem Session::BufferOf(const Ints& values) {
  return Keep(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(cl_int),
                             const_cast<cl_int*>(values.data()), &error));
}

cl_mem Session::Unwritten(size_t bytes) { return Keep(clCreateBuffer(context, 0, bytes, nullptr, &error)); }

cl_mem Session::SubBuffer(cl_mem whole, size_t origin, size_t bytes, cl_mem_flags flags) {
  const cl_buffer_region region{origin, bytes};
  return Keep(clCreateSubBuffer(whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &error));
}

cl_mem Session::Image(cl_image_desc desc, cl_image_format format, cl_mem_flags flags, void* data) {
  std::vector<char> zeros(1 << 20);
  if (!data && !desc.buffer && !desc.image_row_pitch) data = zeros.data();
  return Keep(
      clCreateImage(context, flags | (data ? CL_MEM_COPY_HOST_PTR : 0), &format, &desc, data, &error));
}

cl_command_queue Session::Queue(cl_command_queue_properties properties) {
  return Keep(clCreateCommandQueue(context, device, properties, &error));
}

cl_event Session::UserEvent() { return Keep(clCreateUserEvent(context, &error)); }

cl_program Session::Source(const std::string& source) {
  const char* text = source.c_str();
  return Keep(clCreateProgramWithSource(context, 1, &text, nullptr, &error));
}

cl_program Session::Build(const std::string& source, const std::string& options) {
  cl_program program = Source(source);
  error = clBuildProgram(program, 0, nullptr, (options + " -w").c_str(), nullptr, nullptr);
  return program;
}

std::string BinaryOf(cl_program program) {
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char* bytes = binary.data();
  clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr);
  return binary;
}

cl_program Session::Load(const std::string& binary) {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_program program = Keep(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr));
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_SUCCESS);
  return program;
}

cl_kernel Session::Kernel(const std::string& source, const std::string& options) {
  const size_t start = source.find("kernel void ") + std::strlen("kernel void ");
  return Keep(clCreateKernel(Build(source, options),
                             source.substr(start, source.find('(', start) - start).c_str(), &error));
}

cl_int Session::Launch(cl_kernel kernel, const Sizes& global, const Sizes& local, cl_command_queue on,
                       cl_event* done) {
  return clEnqueueNDRangeKernel(on ? on : queue, kernel, global.size(), nullptr, global.data(),
                                local.empty() ? nullptr : local.data(), 0, nullptr, done);
}

Ints Session::Read(cl_mem buffer) const {
  size_t bytes = 0;
  clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  Ints values(bytes / sizeof(cl_int));
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values.size() * sizeof(cl_int), values.data(), NO_EVENTS);
  return values;
}

void LayerTest::SetUp() {
  ASSERT_TRUE(clsan_is_active()) << "the loader did not load the layer";
  clsan_set_callback(Receive, nullptr);
  Take();
  SkipWhereTheDriverFails();
}

void LayerTest::TearDown() { EXPECT_THAT(Take(), testing::IsEmpty()); }

std::vector<Seen> LayerTest::Peek(bool with_notes) {
  const std::lock_guard lock(seen_mutex);
  std::vector<Seen> findings = seen_findings;
  std::erase_if(findings, [&](const Seen& seen) { return !with_notes && seen.severity == "note"; });
  return findings;
}

std::vector<Seen> LayerTest::Take(bool with_notes) {
  clsan_checkpoint();
  std::vector<Seen> findings = Peek(with_notes);
  const std::lock_guard lock(seen_mutex);
  seen_findings.clear();
  return findings;
}

std::set<std::string_view>& BoundaryTest::CoveredRules() {
  static std::set<std::string_view> rules;
  return rules;
}

void BoundaryTest::Verify(const Rule& rule, const std::string& words) {
  const bool is_note = rule.severity == Severity::kNote;
  Attempt(false);
  if (IsSkipped()) return;
  EXPECT_THAT(Take(is_note), testing::IsEmpty()) << "on the valid side";
  Attempt(true);
  std::vector<Seen> findings = Take(is_note);
  // A note may follow from an error.
  if (is_note) std::erase_if(findings, [](const Seen& seen) { return seen.severity != "note"; });
  EXPECT_THAT(findings, testing::AllOf(testing::Each(Breaks(rule)), testing::Contains(Breaks(rule, words))))
      << words;
}

}  // namespace clsan
