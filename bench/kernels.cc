// The time of one launch, from the enqueue to the end of clFinish, at two sizes.
#include <benchmark/benchmark.h>

#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "analyzer/source/embed.h"
#include "bench/session.h"

CLSAN_EMBED(KernelSource, CLSAN_SOURCE_DIR "/bench/kernels.cl")

namespace bench {
namespace {

struct Work {
  std::vector<size_t> global, local;
};

// `count` is about how many elements the kernel has: a power of four.
class Inputs {
 public:
  explicit Inputs(int elements)
      : count(elements), side(1 << (std::bit_width(static_cast<unsigned>(elements)) / 2)) {}
  ~Inputs() { std::ranges::for_each(made_, clReleaseMemObject); }

  cl_mem Floats(int size) {
    return Filled<float>(size, [&](int) { return static_cast<float>(random_() % 1000) / 1000; });
  }
  cl_mem Indices(int size, int limit) {
    return Filled<int>(size, [&](int) { return static_cast<int>(random_() % limit); });
  }
  template <class T, class Make>
  cl_mem Filled(int size, const Make& make) {
    std::vector<T> values(size);
    for (int i = 0; i < size; ++i) values[i] = make(i);
    return made_.emplace_back(Session::Get().Buffer(values));
  }
  cl_mem Image() {
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, static_cast<size_t>(side / 2),
                                static_cast<size_t>(side / 2)};
    std::vector<cl_uint> pixels(count, 0x40302010);
    return made_.emplace_back(
        clCreateImage(Session::Get().context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels.data(), nullptr));
  }

  static Work Line(size_t items) { return {{items}, {256}}; }
  static Work Square(size_t items) { return {{items, items}, {16, 16}}; }
  const int count, side;

 private:
  std::mt19937 random_{1};
  std::vector<cl_mem> made_;
};

Work Multiply(cl_kernel kernel, Inputs& in) {
  const int n = in.side / 4;
  Set(kernel, in.Floats(n * n), in.Floats(n * n), in.Floats(n * n), n);
  return Inputs::Square(n);
}

using Prepare = Work (*)(cl_kernel, Inputs&);
constexpr std::pair<const char*, Prepare> kKernels[] = {
    {"saxpy",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count - 3), in.Floats(in.count - 3), 0.5F, in.count - 3),
              Inputs::Line(in.count);
     }},
    {"stencil",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), in.side, in.side), Inputs::Square(in.side);
     }},
    {"matmul", Multiply},
    {"tiled_matmul", Multiply},
    {"reduction",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count / 2048), in.Floats(in.count), Local{1024}, in.count),
              Inputs::Line(in.count / 8);
     }},
    {"scan",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), Local{2048}, 512), Inputs::Line(in.count / 2);
     }},
    {"fft",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), 64), Inputs::Line(in.count / 4);
     }},
    {"sort",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Indices(in.count, 1 << 30), 512, 2048), Inputs::Line(in.count);
     }},
    {"histogram",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Indices(256, 1), in.Floats(in.count), in.count), Inputs::Line(in.count / 16);
     }},
    {"gather",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), in.Indices(in.count, in.count)),
              Inputs::Line(in.count);
     }},
    {"sparse",
     [](cl_kernel k, Inputs& in) {
       const int rows = in.count / 16;
       Set(k, in.Floats(rows), in.Floats(rows), in.Indices(in.count, rows), in.Floats(in.count),
           in.Filled<int>(rows + 1, [](int i) { return 16 * i - i % 2 * 5; }));
       return Inputs::Line(rows);
     }},
    {"blur",
     [](cl_kernel k, Inputs& in) { return Set(k, in.Image(), in.Image()), Inputs::Square(in.side / 2); }},
    {"median",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count / 4), in.Floats(in.count / 4 + 8)), Inputs::Line(in.count / 4);
     }},
    {"transpose",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), in.side), Inputs::Square(in.side);
     }},
    {"search",
     [](cl_kernel k, Inputs& in) {
       const int n = in.count / 16;
       Set(k, in.Indices(n, 1), in.Indices(n, 3 * n), in.Filled<int>(n, [](int i) { return 3 * i; }), n);
       return Inputs::Line(n);
     }},
    {"turn",
     [](cl_kernel k, Inputs& in) {
       return Set(k, in.Floats(in.count), in.Floats(in.count), in.side, 0.28F, 0.96F),
              Inputs::Square(in.side);
     }},
    {"forces",
     [](cl_kernel k, Inputs& in) {
       const int n = in.count / 32;
       return Set(k, in.Floats(4 * n), in.Floats(4 * n), in.Indices(in.count, n), 32), Inputs::Line(n);
     }},
};

void Time(benchmark::State& state, const char* name, Prepare prepare, bool large) {
  const Session& session = Session::Get();
  static cl_program program = session.Build(std::string(KernelSource()));
  cl_device_type type = 0;
  Must(clGetDeviceInfo(session.device, CL_DEVICE_TYPE, sizeof type, &type, nullptr));
  Inputs inputs(!large ? 1 << 14 : type == CL_DEVICE_TYPE_GPU ? 1 << 24 : 1 << 20);
  cl_kernel kernel = clCreateKernel(program, name, nullptr);
  const Work work = prepare(kernel, inputs);
  const auto launch = [&] {
    Must(clEnqueueNDRangeKernel(session.queue, kernel, work.global.size(), nullptr, work.global.data(),
                                work.local.data(), 0, nullptr, nullptr));
    Must(clFinish(session.queue));
  };
  launch();
  for ([[maybe_unused]] auto pass : state) launch();
  clReleaseKernel(kernel);
}

const bool kRegistered = [] {
  for (const auto& [name, prepare] : kKernels) {
    for (const bool large : {false, true}) {
      benchmark::RegisterBenchmark((std::string("kernel/") + name + (large ? "/large" : "/small")).c_str(),
                                   Time, name, prepare, large)
          ->UseRealTime();
    }
  }
  return true;
}();

}  // namespace
}  // namespace bench
