// The skeleton of a kernel: all that decides where it accesses memory, and nothing else.
// The analyzer writes it and the prover evaluates it at launch. prover/README.md says what each may assume.
#pragma once

#include <cstdint>
#include <vector>

namespace clsan {

struct NumberType {
  uint8_t bits = 64;
  uint8_t is_signed = true, is_real = false;  // Any bytes that are decoded into these are valid.
  bool operator==(const NumberType&) const = default;
};

// `a`, `b` and `c` are temporaries, each written once; `value` is explained per operation. A variable has one
// type, and the operands of kAdd to kMax have the instruction's.
enum class Op : uint8_t {
  kConstant,   // value; for a real type, the bits of a double
  kUnknown,    // Any value of the type.
  kArgument,   // value = parameter index << 32 | byte offset
  kWorkItem,   // value = WorkItemQuery, a = dimension
  kImageSize,  // value = axis, a = object
  kGet,        // value = variable
  kSet,        // value = variable, a
  kConvert,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
  kMin,
  kMax,
  kNarrow24,  // a, which mul24 and mad24 only define up to 24 bits.
  kRound,     // a, to a whole number in either direction.
  kSaturate,  // a, converted to an integer type as by convert_T_sat: a real truncates, and NaN gives 0.

  kLabel,  // value = label. Jumps only go forward.
  kJump,
  kJumpMaybe,  // On a condition that is not about integers.
  kJumpIfCut,  // Where a twin may end a loop after a fault.
  kJumpIfLess,
  kJumpIfLessEqual,
  kJumpIfEqual,
  kJumpIfNotEqual,
  kLoop,  // value = index in `loops`. Repeats up to its kLoopEnd until a jump leaves.
  kLoopEnd,
  kBarrier,

  kCheckAccess,      // value = site, a = object, b = byte offset, c = bytes
  kCheckDivisor,     // value = site, a
  kCheckIndex,       // value = site, a = index, b = count. Safe if 0 <= a < b.
  kCheckValue,       // value = site, a. Safe if no undefined operation has had a part in it.
  kCheckImage,       // value = site, a = object
  kCheckCoordinate,  // value = site << 2 | axis, a = object, b = coordinate, c = sampler
};

enum class WorkItemQuery : uint8_t {
  kGlobalId,
  kLocalId,
  kGroupId,
  kGlobalSize,
  kLocalSize,
  kGroupCount,
  kGlobalOffset,
  kDimensions,
};

struct Instruction {
  Op op = Op::kUnknown;
  NumberType type;
  // Temporaries are named by the index of the instruction that yields them.
  int32_t a = -1, b = -1, c = -1;
  int64_t value = 0;
};

struct LoopSummary {
  uint32_t end = 0;                // The index of its kLoopEnd.
  std::vector<uint32_t> modified;  // The variables that it carries from one pass to the next.
  bool scales = false;             // Whether it multiplies or divides one of them.
  bool is_read_later = false;      // Whether one of them matters after it.
};

struct KernelSummary {
  std::vector<Instruction> code;
  std::vector<LoopSummary> loops;
  uint32_t variable_count = 0;
  uint32_t label_count = 0;
};

constexpr bool IsJump(Op op) { return op >= Op::kJump && op <= Op::kJumpIfNotEqual; }
constexpr bool IsCheck(Op op) { return op >= Op::kCheckAccess; }
constexpr int OperandCount(Op op) {
  if (op == Op::kCheckAccess || op == Op::kCheckCoordinate) return 3;
  if (op == Op::kCheckIndex) return 2;
  if ((op >= Op::kAdd && op <= Op::kMax) || (op >= Op::kJumpIfLess && op <= Op::kJumpIfNotEqual)) return 2;
  return op == Op::kWorkItem || op == Op::kImageSize || op == Op::kSet || op == Op::kConvert ||
         op == Op::kNarrow24 || op == Op::kRound || op == Op::kSaturate || IsCheck(op);
}
constexpr uint32_t SiteOf(const Instruction& check) {
  return static_cast<uint32_t>(check.op == Op::kCheckCoordinate ? check.value >> 2 : check.value);
}

}  // namespace clsan
