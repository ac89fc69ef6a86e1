// Why host memory cannot be guarded, and what the user can do about each.
#pragma once

namespace clsan {

// Constants, since they are handed on where nothing may allocate.
struct GuardObstacle {
  const char* reason;  // A clause.
  const char* remedy;
};

inline constexpr GuardObstacle kNoProtectionKey{
    "that needs the launcher's heap tracker and an x86-64 processor with protection keys",
    "run the program under the `clsan` command, on a machine whose /proc/cpuinfo lists pku"};
inline constexpr GuardObstacle kNoInterception{"this kernel cannot intercept system calls",
                                               "use Linux 5.11 or later"};
inline constexpr GuardObstacle kStackMemory{"the memory is on the stack, which needs Linux 6.12",
                                            "allocate it on the heap"};
inline constexpr GuardObstacle kForeignMemory{"the memory is shared, read-only or a device's",
                                              "for one run, use a copy of it on the heap"};
inline constexpr GuardObstacle kThreadsPage{"the memory shares a page with the thread's own",
                                            "allocate it on the heap"};
inline constexpr GuardObstacle kBusyPages{
    "its first and last pages also hold other data that is in heavy use",
    "give the memory whole pages of its own"};
inline constexpr GuardObstacle kUnevenSlices{"only the first slice of a padded block is watched",
                                             "make the slice pitch the row pitch times the height"};
inline constexpr GuardObstacle kTooManyGuards{"256 other ranges were being watched",
                                              "keep fewer transfers and host arrays in use at once"};
inline constexpr GuardObstacle kNoSignalStack{"there was no memory for a signal stack",
                                              "give the program more memory"};
inline constexpr GuardObstacle kDebugger{"a debugger would stop at each of its signals",
                                         "run the program once without the debugger"};
inline constexpr GuardObstacle kSignalsTaken{
    "the program blocks or keeps replacing the signals that it takes",
    "leave SIGSEGV, SIGTRAP and SIGSYS unblocked, in the masks of signal handlers too"};

}  // namespace clsan
