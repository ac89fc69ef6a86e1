// What each kind of call costs, also with many objects alive and from several threads.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "bench/session.h"

namespace bench {
namespace {

constexpr const char* kProved =
    "kernel void k(global int* a, global const int* b, int n) { if (get_global_id(0) < n) "
    "a[get_global_id(0)] = b[0]; }";
constexpr const char* kUnproved = "kernel void k(global int* a, global const int* b, int n) { a[b[0]] = n; }";
constexpr size_t kOne = 1;

// Each thread of a benchmark has its own.
struct Objects {
  explicit Objects(const char* source) : kernel(Set(session.Kernel(source), buffers[0], buffers[1], 1)) {
    Launch();
    Must(clFinish(queue));
  }
  ~Objects() {
    clFinish(queue);
    clReleaseKernel(kernel);
    std::ranges::for_each(buffers, clReleaseMemObject);
    clReleaseCommandQueue(queue);
  }
  void Launch(cl_event* done = nullptr) const {
    Must(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kOne, &kOne, 0, nullptr, done));
  }

  const Session& session = Session::Get();
  cl_command_queue queue = session.NewQueue();
  cl_mem buffers[2] = {session.Buffer(256), session.Buffer(256)};
  cl_kernel kernel;
};

class Crowd {
 public:
  explicit Crowd(int64_t count) : buffers_(count) {
    for (cl_mem& buffer : buffers_) buffer = clCreateBuffer(Session::Get().context, 0, 4, nullptr, nullptr);
  }
  ~Crowd() { std::ranges::for_each(buffers_, clReleaseMemObject); }

 private:
  std::vector<cl_mem> buffers_;
};

// Kept between the runs that find a benchmark's iteration count.
void KeepAlive(int64_t count) {
  static std::pair<int64_t, Crowd*> crowd;
  if (crowd.first == count) return;
  delete crowd.second;
  crowd = {count, new Crowd(count)};
}

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void SetScalar(benchmark::State& state) {
  const Objects objects(kProved);
  int value = 0;
  for ([[maybe_unused]] auto pass : state) SetArgument(objects.kernel, 2, ++value);
}

void SetBuffer(benchmark::State& state) {
  if (state.threads() == 1) KeepAlive(state.range(0));
  const Objects objects(kProved);
  unsigned turn = 0;
  for ([[maybe_unused]] auto pass : state) SetArgument(objects.kernel, 0, objects.buffers[++turn % 2]);
}

void CreateAndRelease(benchmark::State& state) {
  if (state.threads() == 1) KeepAlive(state.range(0));
  cl_context context = Session::Get().context;
  for ([[maybe_unused]] auto pass : state)
    Must(clReleaseMemObject(clCreateBuffer(context, 0, 256, nullptr, nullptr)));
}

void Query(benchmark::State& state) {
  KeepAlive(0);
  const Objects objects(kProved);
  size_t size = 0;
  for ([[maybe_unused]] auto pass : state)
    Must(clGetMemObjectInfo(objects.buffers[0], CL_MEM_SIZE, sizeof size, &size, nullptr));
}

// Times the enqueue alone: the commands wait behind an event, so that no driver thread competes.
template <class Enqueue>
void TimeEnqueues(benchmark::State& state, const Objects& objects, const Enqueue& enqueue) {
  constexpr int kBatch = 200;
  while (state.KeepRunningBatch(kBatch)) {
    cl_event gate = clCreateUserEvent(objects.session.context, nullptr);
    Must(clEnqueueBarrierWithWaitList(objects.queue, 1, &gate, nullptr));
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kBatch; ++i) enqueue(i);
    state.SetIterationTime(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    Must(clSetUserEventStatus(gate, CL_COMPLETE));
    Must(clFinish(objects.queue));
    Must(clReleaseEvent(gate));
  }
}

void EnqueueProved(benchmark::State& state) {
  const Objects objects(kProved);
  TimeEnqueues(state, objects, [&](int) { objects.Launch(); });
}

void EnqueueProvedWithNewScalar(benchmark::State& state) {
  const Objects objects(kProved);
  TimeEnqueues(state, objects, [&](int i) {
    SetArgument(objects.kernel, 2, i % 32);
    objects.Launch();
  });
}

void EnqueueWrite(benchmark::State& state) {
  const Objects objects(kProved);
  static const int zeros[16] = {};
  TimeEnqueues(state, objects, [&](int) {
    Must(clEnqueueWriteBuffer(objects.queue, objects.buffers[0], CL_FALSE, 0, sizeof zeros, zeros, 0, nullptr,
                              nullptr));
  });
}

void LaunchAndFinish(benchmark::State& state, const char* source) {
  const Objects objects(source);
  for ([[maybe_unused]] auto pass : state) {
    objects.Launch();
    Must(clFinish(objects.queue));
  }
}

// A program that no cache has seen, up to the end of its first launch.
void FirstLaunch(benchmark::State& state, const char* source) {
  for ([[maybe_unused]] auto pass : state)
    Objects((source + ("constant uint salt = " + std::to_string(std::random_device()()) + "u;")).c_str());
}

void BytesPerObject(benchmark::State& state) {
  constexpr int kCount = 200'000;
  Session::Get();
  for ([[maybe_unused]] auto pass : state) {
    const double before = HeapBytes();
    const Crowd crowd(kCount);
    state.counters["bytes"] = (HeapBytes() - before) / kCount;
  }
}

// Waits only for events, and only now and then.
void GrowthOverTenMillionCalls(benchmark::State& state) {
  const Objects proved(kProved);
  const Objects unproved(kUnproved);
  const auto work = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      const Objects& objects = i % 2 ? proved : unproved;
      for (int j = 0; j < 16; ++j) SetArgument(objects.kernel, 2, i + j);
      for (int j = 0; j < 16; ++j)
        Must(clReleaseMemObject(clCreateBuffer(objects.session.context, 0, 4 + j, nullptr, nullptr)));
      cl_event done = nullptr;
      objects.Launch(&done);
      if (i % 128 < 2) Must(clWaitForEvents(1, &done));
      Must(clReleaseEvent(done));
    }
    return HeapBytes();
  };
  for ([[maybe_unused]] auto pass : state) {
    const double settled = work(20'000);
    state.counters["bytes"] = work(200'000) - settled;
  }
}

BENCHMARK(SetScalar)->Name("call/set_scalar");
BENCHMARK(SetBuffer)->Name("call/set_buffer")->ArgName("alive")->Arg(1000)->Threads(1)->Threads(2);
BENCHMARK(CreateAndRelease)
    ->Name("call/create_and_release")
    ->ArgName("alive")
    ->Arg(1000)
    ->Threads(1)
    ->Threads(2);
BENCHMARK(SetBuffer)->Name("crowd/set_buffer")->ArgName("alive")->Arg(1'000'000);
BENCHMARK(CreateAndRelease)->Name("crowd/create_and_release")->ArgName("alive")->Arg(1'000'000);
BENCHMARK(Query)->Name("call/query");
BENCHMARK(EnqueueProved)->Name("call/enqueue_proved")->UseManualTime();
BENCHMARK(EnqueueProvedWithNewScalar)->Name("call/set_and_enqueue_proved")->UseManualTime();
BENCHMARK(EnqueueWrite)->Name("call/enqueue_write")->UseManualTime();
BENCHMARK_CAPTURE(LaunchAndFinish, , kProved)->Name("call/proved_and_finish")->UseRealTime();
BENCHMARK_CAPTURE(LaunchAndFinish, , kUnproved)->Name("call/twin_and_finish")->UseRealTime();
BENCHMARK_CAPTURE(FirstLaunch, , kProved)->Name("build/proved")->UseRealTime()->Iterations(3);
BENCHMARK_CAPTURE(FirstLaunch, , kUnproved)->Name("build/twin")->UseRealTime()->Iterations(3);
BENCHMARK(BytesPerObject)->Name("memory/per_live_buffer")->Iterations(1);
BENCHMARK(GrowthOverTenMillionCalls)->Name("memory/growth_over_ten_million_calls")->Iterations(1);

}  // namespace
}  // namespace bench
