// What a twin does to suit drivers' compilers. It must suit OpenCL C 1.1 and Clang 7, and so has no variadic macros.

#if __OPENCL_C_VERSION__ >= 120
#define CLSAN_STATIC static
#else
#define CLSAN_STATIC
#endif
// Inlined code has no loops: PoCL puts barriers into those that it takes for uniform, and then mishandles them.
#define CLSAN_HOT CLSAN_STATIC __attribute__((always_inline))
// Cold functions take values, never the state, so that the state can stay in registers.
#define CLSAN_COLD CLSAN_STATIC __attribute__((noinline, cold))
// Functions that have loops stay apart from the kernel, and so must not ask for the work-item's ids.
#define CLSAN_APART CLSAN_STATIC __attribute__((noinline))
// The layer may have defined it otherwise; see kUnvectorizedTwin.
#ifndef CLSAN_KERNEL
#define CLSAN_KERNEL __kernel
#endif
// A compiler drops this hint unless it is in the same function as the branch.
#define CLSAN_LIKELY(condition) __builtin_expect((condition), 1)

// PoCL runs a group as loops over its work-items, one for each stretch between barriers. Where a stretch has two
// ways out, it lets the first work-item choose for all.
#if defined POCL_DEVICE_ADDRESS_BITS && (defined __x86_64__ || defined __aarch64__)
#define CLSAN_POCL 1
#else
#define CLSAN_POCL 0
#endif
// Only from version 7 on is this name a macro.
#if CLSAN_POCL && defined get_sub_group_id
#define CLSAN_POCL_7 1
#else
#define CLSAN_POCL_7 0
#endif

// An optimizer may move a local variable's address from the calls of a static function into it. PoCL then gives only
// the kernel the group's own variable, and leaves the function with another.
#if CLSAN_POCL
#define CLSAN_NEAR_LOCALS
#else
#define CLSAN_NEAR_LOCALS CLSAN_STATIC
#endif

// Zero, though no compiler can know that.
#define CLSAN_ZERO (__clsan->launch_flags >> 16)

// A kernel without barriers stays one stretch if it all seems to lie behind a work-item's own choice.
#if CLSAN_POCL
#define CLSAN_ENTER_ALONE if ((uint)get_local_id(0) == ~__clsan->launch_flags) return
#else
#define CLSAN_ENTER_ALONE
#endif

// For a kernel that has a loop of barriers with two exits, PoCL 7 takes another method, which any control flow suits.
#if CLSAN_POCL_7
#define CLSAN_ENTER_AS_GROUP         \
  while (CLSAN_ZERO) {               \
    barrier(CLK_LOCAL_MEM_FENCE);    \
    if (__clsan->log[0]) return;     \
    barrier(CLK_LOCAL_MEM_FENCE);    \
    if (__clsan->log[1]) return;     \
    barrier(CLK_LOCAL_MEM_FENCE);    \
  }
// That method gives all work-items one copy of a variable unless two stretches name it.
#define CLSAN_PIN(variable)                                              \
  if (({ uint never = 0; __asm__ volatile("" : "+r"(never)); never; }))  \
    for (;; barrier(CLK_LOCAL_MEM_FENCE)) __asm__ volatile("" : : "r"(&variable))
#else
#define CLSAN_ENTER_AS_GROUP
#define CLSAN_PIN(variable)
#endif

// For earlier versions, paths must meet in a block of their own, which no optimizer can merge or copy. A block that
// holds nothing but a barrier and a branch would also make the first work-item choose for all. And faults are
// reported at once, since a branch at the kernel's end would be copied into each of its ways out. They
// crash on a loop with two entrances, so a guard must not keep one that the original's optimizer removes.
#if CLSAN_POCL && !CLSAN_POCL_7 && CLSAN_SYNCHRONIZES
#define CLSAN_REJOIN __asm__ volatile("" : : "i"(__COUNTER__))
#define CLSAN_NOTES 0
#define CLSAN_GUARDS_TANGLES 0
#else
#define CLSAN_REJOIN (void)0
#define CLSAN_NOTES CLSAN_WANTED_NOTES
#define CLSAN_GUARDS_TANGLES 1
#endif
