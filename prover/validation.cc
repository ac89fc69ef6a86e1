#include "prover/validation.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace clsan {
namespace {

bool YieldsValue(Op op) { return op < Op::kLabel && op != Op::kSet; }

bool IsKnownType(NumberType type) {
  return std::has_single_bit(type.bits) && type.bits <= 64 &&
         (type.is_real ? type.bits >= 32 && type.is_signed : type.bits >= 8);
}

bool HasValueInRange(const Instruction& instruction, const KernelSummary& summary, const KernelInfo& kernel) {
  const auto value = static_cast<uint64_t>(instruction.value);
  const auto is_variable = [&](uint64_t variable) { return variable < summary.variable_count; };
  switch (instruction.op) {
    case Op::kGet:
    case Op::kSet:
      return is_variable(value);
    case Op::kArgument:
      return value >> 32 < kernel.parameters.size();
    case Op::kWorkItem:
      return value <= static_cast<uint64_t>(WorkItemQuery::kDimensions);
    case Op::kLoop:
      return value < summary.loops.size() && std::ranges::all_of(summary.loops[value].modified, is_variable);
    default:
      return instruction.op <= Op::kCheckCoordinate;
  }
}

// Follows the code from its first instruction to its last.
class FlowChecker {
 public:
  explicit FlowChecker(const KernelSummary& summary) : summary_(summary) {}

  bool Accepts(int32_t index) {
    const Instruction& instruction = summary_.code[index];
    const int32_t operands[] = {instruction.a, instruction.b, instruction.c};
    for (int i = 0; i < OperandCount(instruction.op); ++i) {
      if (!std::ranges::binary_search(computed_, operands[i])) return false;
    }
    if (YieldsValue(instruction.op)) computed_.push_back(index);
    if (IsJump(instruction.op)) first_jumps_.try_emplace(instruction.value, index);
    if (instruction.op == Op::kLoop) open_loops_.push_back(index);
    if (instruction.op == Op::kLabel) return Land(instruction.value);
    return instruction.op != Op::kLoopEnd || CloseLoop(index);
  }

  bool IsFinished() const { return first_jumps_.empty() && open_loops_.empty(); }

 private:
  void ForgetAfter(int32_t index) {
    computed_.erase(std::ranges::upper_bound(computed_, index), computed_.end());
  }

  bool Land(int64_t label) {
    if (!placed_.insert(label).second) return false;
    const auto jump = first_jumps_.extract(label);
    if (!jump) return true;
    ForgetAfter(jump.mapped());
    return open_loops_.empty() || open_loops_.back() < jump.mapped();
  }

  bool CloseLoop(int32_t index) {
    if (open_loops_.empty()) return false;
    const int32_t head = open_loops_.back();
    open_loops_.pop_back();
    ForgetAfter(head);
    return summary_.loops[summary_.code[head].value].end == static_cast<uint32_t>(index);
  }

  const KernelSummary& summary_;
  std::vector<int32_t> computed_;  // The temporaries that every way to here has computed, ascending.
  std::vector<int32_t> open_loops_;
  std::map<int64_t, int32_t> first_jumps_;  // By the labels that are still to come.
  std::set<int64_t> placed_;
};

}  // namespace

bool IsWellFormed(const KernelSummary& summary, const KernelInfo& kernel) {
  if (summary.variable_count > summary.code.size() || summary.code.size() > INT32_MAX) return false;
  FlowChecker flow(summary);
  std::set<uint32_t> checked;
  for (int32_t index = 0; index < std::ssize(summary.code); ++index) {
    const Instruction& instruction = summary.code[index];
    if (!IsKnownType(instruction.type) || !HasValueInRange(instruction, summary, kernel) ||
        !flow.Accepts(index))
      return false;
    if (IsCheck(instruction.op)) checked.insert(SiteOf(instruction));
  }
  return flow.IsFinished() && checked == std::set(kernel.sites.begin(), kernel.sites.end());
}

}  // namespace clsan
