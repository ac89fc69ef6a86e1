// What summaries mean, on plain numbers. It shares no arithmetic with the prover, which is tested against it.
#pragma once

#include <functional>
#include <optional>
#include <random>

#include "common/kernel_summary.h"
#include "prover/form.h"

namespace clsan::concrete {

Interval Limits(NumberType type);
Int Wrap(Int value, NumberType type);
// Nothing where OpenCL C leaves the result undefined.
std::optional<Int> Apply(Op op, NumberType type, Int a, Int b);
float Apply(Op op, float a, float b);
std::optional<Int> Truncate(float real, NumberType type);
Int Saturate(float real, NumberType type);

// One work-item of a launch with one dimension.
struct Item {
  Int id, offset, local_size, global_size;
  bool may_cut_loops;
};

// Runs for a limited number of steps, with a random choice wherever the summary allows several. Shows
// `observe` the value of each instruction that yields an integer; nothing for poison.
void Run(const KernelSummary& summary, const Item& item, std::mt19937& random,
         const std::function<void(size_t, std::optional<Int>)>& observe);

}  // namespace clsan::concrete
