#include <llvm/ADT/DenseMap.h>

#include <set>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

// Marks the instructions that a check depends on, through data or through control.
class Liveness {
 public:
  explicit Liveness(const KernelSummary& whole)
      : code_(whole.code), live_(code_.size()), sets_(whole.variable_count), labels_(whole.label_count) {
    std::vector<size_t> open_loops;
    for (size_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op == Op::kSet) sets_[code_[i].value].push_back(i);
      if (code_[i].op == Op::kLabel) labels_[code_[i].value] = i;
      if (code_[i].op == Op::kLoop) open_loops.push_back(i);
      if (code_[i].op != Op::kLoopEnd) continue;
      loops_.emplace_back(open_loops.back(), i);
      open_loops.pop_back();
    }
    for (size_t i = 0; i < code_.size(); ++i) {
      if (IsCheck(code_[i].op) || code_[i].op == Op::kBarrier) Mark(i);
    }
    while (MarkControl()) {
    }
  }

  bool IsLive(size_t index) const { return live_[index]; }

 private:
  void Mark(size_t first) {
    for (std::vector<size_t> work = {first}; !work.empty();) {
      const size_t index = work.back();
      work.pop_back();
      if (live_[index]) continue;
      live_[index] = true;
      const Instruction& instruction = code_[index];
      for (const int32_t operand : {instruction.a, instruction.b, instruction.c}) {
        if (operand >= 0) work.push_back(operand);
      }
      if (IsJump(instruction.op)) work.push_back(labels_[instruction.value]);
      if (instruction.op != Op::kGet) continue;
      work.insert(work.end(), sets_[instruction.value].begin(), sets_[instruction.value].end());
      sets_[instruction.value].clear();
    }
  }

  // A jump matters if it skips something that does, and a loop if it holds such a thing.
  bool MarkControl() {
    bool changed = false;
    size_t next_live = code_.size();
    for (size_t i = code_.size(); i-- > 0;) {
      if (!live_[i] && IsJump(code_[i].op) && next_live < labels_[code_[i].value]) {
        Mark(i);
        changed = true;
      }
      if (live_[i] && code_[i].op != Op::kLabel) next_live = i;
    }
    for (const auto& [begin, end] : loops_) {
      const auto first = live_.begin() + static_cast<ptrdiff_t>(begin);
      const auto last = live_.begin() + static_cast<ptrdiff_t>(end);
      if (live_[begin] || std::find(first, last, true) == last) continue;
      live_[begin] = live_[end] = changed = true;
    }
    return changed;
  }

  const std::vector<Instruction>& code_;
  std::vector<bool> live_;
  std::vector<std::vector<size_t>> sets_;
  std::vector<size_t> labels_;
  std::vector<std::pair<size_t, size_t>> loops_;
};

// Whether `value` is `variable` itself, multiplied or divided.
bool Scales(const std::vector<Instruction>& code, int32_t value, int64_t variable, bool scaled = false,
            int depth = 0) {
  if (value < 0 || depth > 5) return false;
  const Instruction& instruction = code[value];
  if (instruction.op == Op::kGet) return scaled && instruction.value == variable;
  scaled |= llvm::is_contained({Op::kMultiply, Op::kDivide, Op::kShiftLeft, Op::kShiftRight}, instruction.op);
  return Scales(code, instruction.a, variable, scaled, depth + 1) ||
         Scales(code, instruction.b, variable, scaled, depth + 1);
}

}  // namespace

KernelSummary Slice(const KernelSummary& whole) {
  const Liveness liveness(whole);
  KernelSummary slice{.label_count = whole.label_count};
  std::vector<int32_t> new_index(whole.code.size());
  llvm::DenseMap<int64_t, uint32_t> new_variable;
  struct OpenLoop {
    size_t index;
    int64_t first_own_variable;
    std::set<uint32_t> modified;
  };
  std::vector<OpenLoop> open;
  for (size_t i = 0; i < whole.code.size(); ++i) {
    if (!liveness.IsLive(i)) continue;
    const Instruction& original = whole.code[i];
    Instruction instruction = original;
    for (int32_t* operand : {&instruction.a, &instruction.b, &instruction.c}) {
      if (*operand >= 0) *operand = new_index[*operand];
    }
    if (instruction.op == Op::kGet || instruction.op == Op::kSet) {
      instruction.value = new_variable.try_emplace(original.value, new_variable.size()).first->second;
    }
    if (instruction.op == Op::kSet) {
      for (OpenLoop& loop : open) {
        if (original.value >= loop.first_own_variable) continue;
        loop.modified.insert(instruction.value);
        slice.loops[loop.index].scales |=
            &loop == &open.back() && Scales(whole.code, original.a, original.value);
      }
    } else if (instruction.op == Op::kLoop) {
      open.push_back({slice.loops.size(), original.value, {}});
      instruction.value = static_cast<int64_t>(slice.loops.size());
      slice.loops.emplace_back();
    } else if (instruction.op == Op::kLoopEnd) {
      LoopSummary& loop = slice.loops[open.back().index];
      loop.end = slice.code.size();
      loop.modified.assign(open.back().modified.begin(), open.back().modified.end());
      open.pop_back();
      loop.is_read_later = !open.empty() && llvm::any_of(loop.modified, [&](uint32_t own) {
        return open.back().modified.contains(own);
      });
    }
    new_index[i] = static_cast<int32_t>(slice.code.size());
    slice.code.push_back(instruction);
  }
  slice.variable_count = new_variable.size();
  std::vector<size_t> last_read(slice.variable_count);
  for (size_t i = 0; i < slice.code.size(); ++i) {
    if (slice.code[i].op == Op::kGet) last_read[slice.code[i].value] = i;
  }
  for (LoopSummary& loop : slice.loops)
    loop.is_read_later |=
        llvm::any_of(loop.modified, [&](uint32_t own) { return last_read[own] > loop.end; });
  return slice;
}

}  // namespace clsan
