// The threads' side of page_guard.h: denying them the key, and the signals that follow.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <span>
#include <utility>

#include "support/os/guard_table.h"
#include "support/os/symbols.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace clsan {
namespace {

constexpr size_t kSignalStackBytes = 256 << 10;

struct ThreadState {
  bool is_watched = false, is_denied = false;
  bool may_have_new_handlers = false;
  // The kernel reads the first byte at each system call; the signal stack follows its page.
  volatile char* selector = nullptr;
};
constinit thread_local ThreadState this_thread;
std::atomic<const GuardObstacle*> thread_obstacle = nullptr;

#ifdef __x86_64__

constexpr int kSignals[] = {SIGSEGV, SIGTRAP, SIGSYS};
constexpr greg_t kTrapFlag = 0x100, kFaultWrote = 2;
constexpr int kFromUserDispatch = 2;

// A handler that displaces ours may chain to it, so each of our installations has a function of its own.
constexpr size_t kMaxInstallations = 8;
struct sigaction displaced[std::size(kSignals)][kMaxInstallations];
std::atomic<size_t> installations[std::size(kSignals)];
std::atomic<uintptr_t> signal_return = 0;

// In the context that the handler returns to.
void SetDenied(ucontext_t& context, bool is_denied) {
  constexpr unsigned kKeysComponent = 9, kComponentsAt = 512;
  static const unsigned offset = [] {
    unsigned size = 0, place = 0, unused = 0;
    __cpuid_count(0xd, kKeysComponent, size, place, unused, unused);
    return place;
  }();
  char* const state = reinterpret_cast<char*>(context.uc_mcontext.fpregs);
  auto& components = *reinterpret_cast<uint64_t*>(state + kComponentsAt);
  auto& rights = *reinterpret_cast<uint32_t*>(state + offset);
  if (!(components >> kKeysComponent & 1)) rights = 0;
  components |= 1U << kKeysComponent;
  rights = (rights & ~(3U << 2 * guard_table.key)) | static_cast<uint32_t>(is_denied) << 2 * guard_table.key;
}

// Until the thread's next OpenCL call.
void StopDenying(ucontext_t& context) {
  this_thread.is_denied = false;
  SetDenied(context, false);
}

bool Holds(const GuardedBytes& bytes, uintptr_t address) {
  return address >= bytes.begin && address < bytes.end() &&
         (bytes.rows == 1 || (address - bytes.begin) % bytes.pitch < bytes.row);
}

// Returns whether it is a guard's.
bool NoteAccess(uintptr_t address, bool writes, const ucontext_t& context) {
  for (GuardSlot& slot : guard_table.slots) {
    GuardSlot::State live = GuardSlot::kLive;
    if (slot.state != live || !Holds(slot.bytes, address) ||
        !slot.state.compare_exchange_strong(live, GuardSlot::kBeingHit))
      continue;
    StrayAccess& access = slot.access = {address, writes};
    const std::span frames(access.frames.data(), Backtrace(access.frames));
    const auto own = std::ranges::find(frames, reinterpret_cast<void*>(context.uc_mcontext.gregs[REG_RIP]));
    access.frame_count =
        std::shift_left(frames.begin(), frames.end(), own == frames.end() ? 0 : own - frames.begin()) -
        frames.begin();
    // The others are return addresses, which lie just past their instructions.
    access.frames[0] = static_cast<char*>(access.frames[0]) + 1;
    slot.state = GuardSlot::kHit;
    guard_table.has_news = true;
    return true;
  }
  return false;
}

// The C library looks for the end of a string from an aligned address before it.
bool MayBeForNeighbour(uintptr_t address, const ucontext_t& context) {
  constexpr uintptr_t kWidestLoad = 64;
  const bool is_in_tail = std::ranges::any_of(guard_table.slots, [&](const GuardSlot& slot) {
    return slot.state == GuardSlot::kLive && address > slot.bytes.begin && address < slot.bytes.end() &&
           slot.bytes.end() - address < kWidestLoad;
  });
  return is_in_tail && address % 16 == 0 &&
         IsInCLibrary(reinterpret_cast<void*>(context.uc_mcontext.gregs[REG_RIP]));
}

void OnFault(uintptr_t address, ucontext_t& context) {
  // Signal handlers start without the key, in any thread.
  SetDenied(context, false);
  if (!this_thread.is_denied) return;
  const bool writes = context.uc_mcontext.gregs[REG_ERR] & kFaultWrote;
  if ((writes || !MayBeForNeighbour(address, context)) && NoteAccess(address, writes, context))
    return StopDenying(context);
  auto* const slot = std::ranges::find_if(
      guard_table.slots, [&](const GuardSlot& own) { return own.HasPage(address, address + 1); });
  ++guard_table.steps;
  if (slot == guard_table.slots.end() || ++slot->steps >= kMaxStepsOfAGuard) {
    guard_table.has_news = true;
    return StopDenying(context);
  }
  context.uc_mcontext.gregs[REG_EFL] |= kTrapFlag;
}

// Common calls that leave the thread's signals and stack alone are made here, with the key. Any other runs
// again as it was.
void OnSystemCall(int number, ucontext_t& context) {
  constexpr int kPlain[] = {
      SYS_read,  SYS_write,           SYS_pread64,       SYS_pwrite64,    SYS_writev, SYS_openat, SYS_close,
      SYS_lseek, SYS_fstat,           SYS_newfstatat,    SYS_ioctl,       SYS_brk,    SYS_mmap,   SYS_munmap,
      SYS_futex, SYS_clock_nanosleep, SYS_clock_gettime, SYS_sched_yield, SYS_getpid, SYS_gettid};
  constexpr greg_t kInstructionBytes = 2;
  greg_t* const registers = context.uc_mcontext.gregs;
  const bool fills = number == SYS_read || number == SYS_pread64;
  const bool moves_bytes = (fills || number == SYS_write || number == SYS_pwrite64) && registers[REG_RDX] > 0;
  if (!std::ranges::contains(kPlain, number) ||
      (moves_bytes && NoteAccess(registers[REG_RSI], fills, context))) {
    this_thread.may_have_new_handlers = true;
    registers[REG_RIP] -= kInstructionBytes;
    registers[REG_RAX] = number;
    return StopDenying(context);
  }
  const long result = syscall(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                              registers[REG_R10], registers[REG_R8], registers[REG_R9]);
  registers[REG_RAX] = result == -1 ? -errno : result;
}

void PassOn(const struct sigaction& action, int signal, siginfo_t* info, ucontext_t& context) {
  StopDenying(context);
  if (action.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    ::signal(signal, SIG_DFL);
    // A fault happens again by itself, where a debugger wants to see it.
    if (signal != SIGSEGV || info->si_code <= 0) raise(signal);
    return;
  }
  if (action.sa_flags & SA_RESETHAND) ::signal(signal, SIG_DFL);
  sigset_t mask = action.sa_mask;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, signal);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
  action.sa_flags& SA_SIGINFO ? action.sa_sigaction(signal, info, &context) : action.sa_handler(signal);
}

template <size_t Installation>
void OnSignal(int signal, siginfo_t* info, void* raw_context) {
  pkey_set(guard_table.key, 0);
  auto& context = *static_cast<ucontext_t*>(raw_context);
  if (this_thread.selector) *this_thread.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  const int error = errno;
  if (signal == SIGSEGV && info->si_code == SEGV_PKUERR && std::cmp_equal(info->si_pkey, guard_table.key)) {
    OnFault(reinterpret_cast<uintptr_t>(info->si_addr), context);
  } else if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
    context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
    SetDenied(context, this_thread.is_denied);
  } else if (signal == SIGSYS && info->si_code == kFromUserDispatch) {
    OnSystemCall(info->si_syscall, context);
  } else {
    return PassOn(displaced[std::ranges::find(kSignals, signal) - kSignals][Installation], signal, info,
                  context);
  }
  errno = error;
  if (this_thread.is_denied) *this_thread.selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

bool InstallHandlers() {
  static constexpr auto kHandlers = []<size_t... Numbers>(std::index_sequence<Numbers...>) {
    return std::array{&OnSignal<Numbers>...};
  }(std::make_index_sequence<kMaxInstallations>());
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    struct sigaction action{};
    sigaction(kSignals[i], nullptr, &action);
    if (std::ranges::contains(kHandlers, action.sa_sigaction)) continue;
    const size_t number = installations[i]++;
    if (number >= kMaxInstallations) return false;
    displaced[i][number] = std::exchange(action, {});
    action.sa_sigaction = kHandlers[number];
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    sigaction(kSignals[i], &action, nullptr);
    sigaction(kSignals[i], nullptr, &action);
    signal_return = reinterpret_cast<uintptr_t>(action.sa_restorer);
  }
  return true;
}

bool BlocksOurSignals(const sigset_t& mask) {
  return std::ranges::any_of(kSignals, [&](int signal) { return sigismember(&mask, signal) == 1; });
}

// Handlers of crashes do not count.
bool HasHandlerThatBlocksThem() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (std::ranges::contains(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, signal) ||
        sigaction(signal, nullptr, &action) != 0)
      continue;
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN && BlocksOurSignals(action.sa_mask))
      return true;
  }
  return false;
}

bool IsTraced() {
  std::ifstream status("/proc/self/status");
  std::string line;
  while (std::getline(status, line) && !line.starts_with("TracerPid:")) {
  }
  return line != "TracerPid:\t0";
}

void EndWatch() {
  SuspendGuards();
  this_thread.is_watched = false;
  char* const memory = const_cast<char*>(std::exchange(this_thread.selector, nullptr));
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_sp != memory + kPageBytes) return;
  stack = {.ss_flags = SS_DISABLE};
  if (sigaltstack(&stack, nullptr) == 0) munmap(memory, kPageBytes + kSignalStackBytes);
}

const GuardObstacle* PrepareThread() {
  constexpr size_t kSignalReturnBytes = 16;
  if (!this_thread.selector) {
    void* memory = mmap(nullptr, kPageBytes + kSignalStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return &kNoSignalStack;
    this_thread.selector = static_cast<char*>(memory);
    this_thread.may_have_new_handlers = true;
    struct Ending {
      ~Ending() { EndWatch(); }
    };
    thread_local const Ending ending;
  }
  if (this_thread.may_have_new_handlers) {
    if (const GuardObstacle* obstacle = PrepareSignals()) return obstacle;
    this_thread.may_have_new_handlers = false;
  }
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  if (BlocksOurSignals(mask) || !InstallHandlers()) return &kSignalsTaken;
  // The kernel writes near a thread's descriptor whenever it preempts it.
  const auto self = static_cast<uintptr_t>(pthread_self());
  if (std::ranges::any_of(guard_table.slots, [&](const GuardSlot& slot) {
        return slot.HasPage(self - kPageBytes / 4, self + kPageBytes);
      }))
    return &kThreadsPage;
  // Each time, since a forked child has no interception, and the program may have set a stack of its own.
  const stack_t stack{.ss_sp = const_cast<char*>(this_thread.selector) + kPageBytes,
                      .ss_size = kSignalStackBytes};
  if (sigaltstack(&stack, nullptr) != 0 ||
      prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, signal_return.load(), kSignalReturnBytes,
            this_thread.selector) != 0)
    return &kNoInterception;
  return nullptr;
}

#else

const GuardObstacle* PrepareThread() { return PrepareSignals(); }

#endif

}  // namespace

const GuardObstacle* PrepareSignals() {
#ifdef __x86_64__
  if (IsTraced()) return &kDebugger;
  if (HasHandlerThatBlocksThem() || !InstallHandlers()) return &kSignalsTaken;
  return nullptr;
#else
  return &kNoProtectionKey;
#endif
}

const GuardObstacle* TakeGuardObstacle() { return thread_obstacle.exchange(nullptr); }
void WatchThisThread() {
  // One that has ended its watch is about to end itself.
  thread_local bool has_begun = false;
  if (!std::exchange(has_begun, true)) this_thread.is_watched = true;
}
bool IsWatchedThread() { return this_thread.is_watched; }

void SuspendGuards() {
  pkey_set(guard_table.key, 0);
  this_thread.is_denied = false;
  if (this_thread.selector) *this_thread.selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

void ResumeGuards() {
  if (!this_thread.is_watched) return;
  if (guard_table.live == 0) {
    this_thread.may_have_new_handlers = true;
    return;
  }
  const int error = errno;
  const GuardObstacle* obstacle = PrepareThread();
  errno = error;
  if (obstacle) {
    thread_obstacle = obstacle;
    guard_table.has_news = true;
    return;
  }
  this_thread.is_denied = true;
  *this_thread.selector = SYSCALL_DISPATCH_FILTER_BLOCK;
  pkey_set(guard_table.key, PKEY_DISABLE_ACCESS);
}

}  // namespace clsan
