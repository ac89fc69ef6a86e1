// Twins across the ways of making programs and kernels, and what the program sees of them.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

using testing::ElementsAre;

constexpr const char* kGather = "kernel void k(global int* a, global const int* at) {\n  a[*at] = 1;\n}";

BOUNDARY(Twins, CompileAndLink, kKernelBounds, "helper.h") {
  cl_program header =
      Source("\nvoid put(global int* p, int i);\nstatic int get(global int* p, int i) { return p[i]; }");
  const char* name = "lib/helper.h";
  const cl_program parts[] = {
      Source("#include \"lib/helper.h\"\nvoid put(global int* p, int i) { p[0] = get(p, i); }"),
      Source("void put(global int*, int); static int get(int i) { return i; } kernel void k(global int* a, "
             "int i) { put(a, get(i)); }")};
  for (cl_program part : parts)
    ASSERT_CL(clCompileProgram(part, 0, nullptr, "-w", 1, &header, &name, nullptr, nullptr));
  cl_program linked = Keep(clLinkProgram(context, 0, nullptr, "", 2, parts, nullptr, nullptr, &error));
  Launch(Set(Keep(clCreateKernel(linked, "k", nullptr)), Buffer(16), bad ? 4 : 3), {1});
}

BOUNDARY(Twins, TableOfAnotherUnit, kKernelBounds, "primes[4]") {
  const cl_program parts[] = {
      Source("extern constant int primes[]; kernel void k(global int* a, int i) { *a = primes[i]; }"),
      Source("constant int primes[4] = {2, 3, 5, 7};")};
  for (cl_program part : parts)
    ASSERT_CL(clCompileProgram(part, 0, nullptr, "-w", 0, nullptr, nullptr, nullptr, nullptr));
  cl_program linked = Keep(clLinkProgram(context, 0, nullptr, "", 2, parts, nullptr, nullptr, &error));
  Launch(Set(Keep(clCreateKernel(linked, "k", nullptr)), Buffer(4), bad ? 4 : 3), {1});
}

BOUNDARY(Twins, EditedInclude, kKernelBounds, "a[4]") {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("clsan-include-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "index.h") << "#define INDEX " << (bad ? 4 : 3) << "\n";
  cl_kernel kernel =
      Kernel("#include <index.h>\nkernel void k(global int* a) { a[INDEX] = 1; }", "-I " + folder.string());
  std::filesystem::remove_all(folder);
  Launch(Set(kernel, Buffer(16)), {1});
}

BOUNDARY(Twins, BinaryLeadsBackToItsSource, kKernelBounds, "a[*at] = 1") {
  const std::string binary = BinaryOf(Build(kGather));
  EXPECT_EQ(binary.find("clsan"), std::string::npos);
  Launch(Set(Keep(clCreateKernel(Load(binary), "k", nullptr)), Buffer(16), BufferOf({bad ? 4 : 3})), {1});
}

TEST_F(LayerTest, CompilingABinaryGetsOneExplanation) {
  cl_program loaded = Load(BinaryOf(Build(kGather)));
  if (clCompileProgram(loaded, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr) !=
      CL_INVALID_OPERATION) {
    Take();
    GTEST_SKIP() << "the driver has another answer";
  }
  EXPECT_THAT(Take(), ElementsAre(Breaks(kProgramState, "nothing to compile")));
}

BOUNDARY(Twins, CloneKeepsItsArguments, kKernelBounds, "a[4]") {
  cl_kernel kernel = Set(Kernel(kGather), Buffer(16), BufferOf({bad ? 4 : 3}));
  cl_kernel clone = Keep(clCloneKernel(kernel, nullptr));
  Set(kernel, Buffer(64));
  Launch(clone, {1});
}

BOUNDARY(Twins, ChecksGrowWithLaunches, kKernelBounds, "c[4]") {
  cl_kernel kernel = Kernel("kernel void k(global int* a, global int* c, int i) { a[*c] = 1; c[i] = 0; }");
  for (const int i : {0, 3, bad ? 4 : 1}) Launch(Set(kernel, Buffer(16), Buffer(16), i), {1});
}

TEST_F(LayerTest, VersionTwoIsCheckedWithOrWithoutAGenericSpace) {
  cl_kernel kernel = Kernel("kernel void k(global int* a) { int own[2] = {0}, *p = own; a[0] = p[*a + 2]; }",
                            "-cl-std=CL2.0");
  if (error != CL_SUCCESS) {
    Take();
    GTEST_SKIP() << "the device has no OpenCL C 2.0";
  }
  Launch(Set(kernel, Buffer(4)), {1});
  EXPECT_THAT(Take(), ElementsAre(Breaks(kKernelBounds, "own[2]")));
}

TEST_F(LayerTest, ProgramScopeVariablesStayWhole) {
  if (!DeviceInfo<size_t>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE))
    GTEST_SKIP() << "the device has no such variables";
  cl_program program = Build(
      "global int total = 5; kernel void add(int n) { total += n; } kernel void get(global int* a) { a[*a] = "
      "total; }",
      "-cl-std=CL3.0");
  cl_mem result = Buffer(4);
  Launch(Set(Keep(clCreateKernel(program, "add", nullptr)), 2), {1});
  Launch(Set(Keep(clCreateKernel(program, "get", nullptr)), result), {1});
  EXPECT_THAT(Read(result), ElementsAre(7));
}

TEST_F(LayerTest, CheckedAccessesKeepTheirTypes) {
  for (const char* type : {"char", "ushort", "uint", "long"}) {
    cl_mem result = Buffer(32);
    Run(fmt::format("kernel void k(global int* a, global {} * p) {{ int i = a[7]; a[0] = clz(p[i]); a[1] = "
                    "clz(p[i]++); a[2] = clz(p[i] -= 1);"
                    "a[3] = clz(p[i] = 0); a[4] = clz(vload2(i, p).y); a[5] = clz(((global {}2*)p)[i].x); "
                    "a[6] = 8 * sizeof p[i]; }}",
                    type, type),
        {1}, {1}, result, Buffer(16));
    const Ints bits = Read(result);
    EXPECT_THAT(Ints(bits.begin(), bits.begin() + 6), testing::Each(bits[6])) << type;
  }
}

TEST_F(LayerTest, SourceAsEditorsSaveIt) {
  for (const char* source : {"kernel void k(global int* a) {\n\n  a[1] = 1;\n}",
                             "kernel void k(global int* a) {\r\n\r\n  a[1] = 1;\r\n}\r\n",
                             "\xef\xbb\xbfkernel void k(global int* a) {\n\n  a[1] = 1;\n}",
                             "kernel void k(global int* a) {\n// \xe9\n  a[1] = 1; // \xe9\x1b[2J\n}"}) {
    Run(source, {1}, {}, Buffer(4));
    const std::vector<Seen> findings = Take();
    ASSERT_THAT(findings, ElementsAre(Breaks(kKernelBounds, R"("column":3)")));
    EXPECT_EQ(findings[0].line(), 3);
  }
}

TEST_F(LayerTest, QueriesAndEventsAreTheOriginals) {
  cl_command_queue timed = Queue(CL_QUEUE_PROFILING_ENABLE);
  cl_kernel kernel = Set(Kernel(kGather), Buffer(16), Buffer(4));
  cl_event done = nullptr;
  ASSERT_CL(Launch(kernel, {1}, {}, timed, &done));
  ASSERT_CL(clWaitForEvents(1, &done));
  cl_uint count = 0;
  clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  EXPECT_EQ(count, 2);
  cl_command_type type = 0;
  clGetEventInfo(Keep(done), CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
  EXPECT_EQ(type, CL_COMMAND_NDRANGE_KERNEL);
  cl_ulong end = 0;
  ASSERT_CL(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
  EXPECT_GT(end, 0);
}

TEST_F(LayerTest, ReportComesBeforeEveryWayToSeeResults) {
  cl_mem buffer = Buffer(16);
  cl_kernel kernel = Set(Kernel(kGather), buffer, BufferOf({4}));
  const std::function<size_t(cl_event)> observers[] = {
      [&](cl_event) { return Read(buffer), Peek().size(); },
      [&](cl_event done) { return clWaitForEvents(1, &done), Peek().size(); },
      [&](cl_event done) {
        for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
          clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
        return Peek().size();
      },
      [&](cl_event done) {
        auto* count = new std::promise<size_t>;
        auto future = count->get_future();
        const auto notify = [](cl_event, cl_int, void* promise) {
          std::unique_ptr<std::promise<size_t>>(static_cast<std::promise<size_t>*>(promise))
              ->set_value(Peek().size());
        };
        clSetEventCallback(done, CL_COMPLETE, notify, count);
        return future.get();
      }};
  for (const auto& observe : observers) {
    cl_event done = nullptr;
    Launch(kernel, {1}, {}, queue, &done);
    clFlush(queue);
    EXPECT_EQ(observe(Keep(done)), 1);
    Take();
  }
}

TEST_F(LayerTest, EnqueueingATwinNeverBlocks) {
  cl_event gate = UserEvent();
  cl_kernel kernel = Set(Kernel(kGather), Buffer(16), BufferOf({4}));
  clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr);
  for (int i = 0; i < 200; ++i) ASSERT_CL(Launch(kernel, {1}));
  EXPECT_THAT(Peek(), testing::IsEmpty());
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(queue);
  EXPECT_THAT(Take(), ElementsAre(Breaks(kKernelBounds)));
}

}  // namespace
}  // namespace clsan
