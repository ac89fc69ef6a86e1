#include "support/report/stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

#include "common/hash.h"
#include "support/os/process.h"
#include "support/os/python.h"

namespace clsan {

struct Stack {
  std::vector<void*> addresses;
  std::vector<Frame> python_frames;
  bool called_from_pyopencl = false;
};

namespace {

constexpr size_t kMaxFrames = 24;
constexpr ptrdiff_t kStartupFrames = 3;
constexpr size_t kMaxStacks = 1 << 16;

template <class Word, class Make>
const Stack* Intern(std::span<Word> words, const Make& make) {
  struct Depot {
    ForkSafeMutex mutex;
    std::unordered_map<uint64_t, const Stack*> stacks;
  };
  static auto& depot = *new Depot;
  struct Recent {
    uint64_t hash;
    const Stack* stack;
  };
  thread_local std::array<Recent, 64> recent{};

  const uint64_t hash = Hash({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
  Recent& slot = recent[hash % recent.size()];
  if (slot.hash == hash) return slot.stack;
  {
    const std::lock_guard lock(depot.mutex);
    if (const auto known = depot.stacks.find(hash); known != depot.stacks.end()) {
      slot = {hash, known->second};
      return slot.stack;
    }
    if (depot.stacks.size() >= kMaxStacks) return nullptr;
  }
  auto made = std::make_unique<Stack>(make());
  const std::lock_guard lock(depot.mutex);
  const Stack*& stack = depot.stacks[hash];
  if (!stack) stack = made.release();
  return stack;
}

bool IsLibraryFrame(const Frame& frame) {
  const auto has = [&](std::string_view part) { return frame.file.contains(part); };
  const bool generated =
      frame.file.starts_with('<') && !has("<string>") && !has("<stdin>") && !has("<ipython");
  return generated || has("/site-packages/") || has("/dist-packages/") || has("/lib/python3");
}

const Stack* CapturePython() {
  const PythonStack python;
  if (python.places().empty()) return nullptr;
  return Intern(python.places(), [&] {
    Stack stack{.python_frames = python.Frames()};
    std::ranges::stable_partition(stack.python_frames, std::not_fn(IsLibraryFrame));
    return stack;
  });
}

const Stack* CaptureNative() {
  std::array<void*, kMaxFrames> buffer;
  return StackOf({buffer.data(), Backtrace(buffer)});
}

}  // namespace

const Stack* StackOf(std::span<void* const> addresses) {
  return Intern(addresses, [&] {
    const auto in_pyopencl = [](void* address) { return ModuleOf(address).contains("/pyopencl/_cl"); };
    return Stack{.addresses = {addresses.begin(), addresses.end()},
                 .called_from_pyopencl = std::ranges::any_of(addresses, in_pyopencl)};
  });
}

const Stack* CaptureStack() {
  if (HoldsPythonLock()) {
    if (const Stack* stack = CapturePython()) return stack;
  }
  const Stack* native = CaptureNative();
  // Any other caller might hold a lock of its own, which the thread that has Python's is waiting for.
  if (native && native->called_from_pyopencl) {
    if (const Stack* stack = CapturePython()) return stack;
  }
  return native;
}

std::vector<Frame> FramesOf(const Stack* stack) {
  if (!stack) return {};
  if (stack->addresses.empty()) return stack->python_frames;
  const std::string own_module = ModuleOf(reinterpret_cast<void*>(&CaptureStack));
  std::vector<Frame> frames;
  for (void* const& address : stack->addresses) {
    const std::string module = ModuleOf(address);
    if (module == own_module || (frames.empty() && IsLoaderOrLayer(module))) continue;
    // The C library starts every stack, and its debug information takes long to unpack.
    if (&stack->addresses.back() - &address < kStartupFrames && module.ends_with("/libc.so.6")) break;
    for (Frame& frame : Symbolize(address)) frames.push_back(std::move(frame));
    if (frames.back().function == "main") break;
  }
  return frames;
}

std::string Describe(const Frame& frame) {
  const std::string place = frame.file.empty() ? fmt::format("{}+{:#x}", frame.library, frame.offset)
                                               : fmt::format("{}:{}", frame.file, frame.line);
  return frame.function.empty() ? place : fmt::format("{} in {}", place, frame.function);
}

}  // namespace clsan
