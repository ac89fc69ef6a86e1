#include "prover/proof.h"

#include <algorithm>

#include "prover/interpreter.h"

namespace clsan {
namespace {

// NVIDIA's driver computes ids in 32 bits, so larger ones are not what a proof would assume.
bool HasSmallIds(const Range& range) {
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
    return Int{range.offset[axis]} + range.global[axis] <= INT32_MAX;
  });
}

// Whether any check can run after a loop has been left.
bool ChecksAfterLoop(const KernelSummary& summary) {
  const auto first_end = std::ranges::find(summary.code, Op::kLoopEnd, &Instruction::op);
  // The end of another loop may lead back to any check in it.
  return first_end != summary.code.end() &&
         std::any_of(first_end + 1, summary.code.end(),
                     [](const Instruction& later) { return IsCheck(later.op) || later.op == Op::kLoopEnd; });
}

std::shared_ptr<const Verdict> Conclude(const Analysis& analysis, const KernelInfo& kernel, LaunchFacts facts,
                                        bool tries) {
  auto verdict = std::make_shared<Verdict>();
  verdict->facts = std::move(facts);
  const Range& range = verdict->facts.range;
  verdict->uses.resize(kernel.parameters.size());
  // No work-item runs, or the driver rejects the launch.
  if (std::ranges::contains(range.global, 0) || std::ranges::contains(range.local, 0)) return verdict;

  std::optional<Interpreter> interpreter;
  const auto run = [&](bool cuts_loops) {
    return interpreter.emplace(analysis, kernel, verdict->facts, std::nullopt).Run(cuts_loops);
  };
  bool finished = tries && kernel.summary && HasSmallIds(range) && run(false);
  // After a fault, a twin may leave a loop whose test still holds.
  if (finished && !interpreter->Unproved().empty() && ChecksAfterLoop(*kernel.summary)) finished = run(true);
  if (interpreter) verdict->broken_invariant = interpreter->broken_invariant();
  verdict->unproved = finished ? interpreter->Unproved() : kernel.sites;
  if (finished && kernel.blind_spot.empty()) {
    verdict->knows_uses = true;
    verdict->uses = interpreter->Uses();
    verdict->reaches = interpreter->Reaches();
  } else {
    ArgumentUse any{true, true, 0, UINT64_MAX};
    for (const uint32_t site : kernel.sites) {
      if (analysis.sites[site].kind == SiteKind::kMemory)
        any.granule = std::min(any.granule, analysis.sites[site].granule);
    }
    std::ranges::fill(verdict->uses, any);
  }
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    if (parameter.is_buffer() || parameter.kind == ParameterKind::kLocal)
      verdict->has_plain_extents &=
          IsPlain(parameter, verdict->facts.arguments[i].extent, verdict->uses[i].writes);
    verdict->may_read_write_only |=
        verdict->uses[i].reads && (verdict->facts.arguments[i].extent.size & kExtentWriteOnly);
  }
  verdict->has_plain_extents &= !verdict->may_read_write_only;
  return verdict;
}

}  // namespace

Range Range::Of(uint32_t dimensions, const size_t* offset, const size_t* global, const size_t* local) {
  Range range{dimensions, local != nullptr};
  for (uint32_t i = 0; i < dimensions; ++i) {
    range.offset[i] = offset ? offset[i] : 0;
    range.global[i] = global ? global[i] : 0;
    range.local[i] = local ? local[i] : 1;
  }
  return range;
}

std::shared_ptr<const Verdict> Prove(const Analysis& analysis, const KernelInfo& kernel, LaunchFacts facts) {
  return Conclude(analysis, kernel, std::move(facts), true);
}

std::shared_ptr<const Verdict> LeaveUnproved(const Analysis& analysis, const KernelInfo& kernel,
                                             LaunchFacts facts) {
  return Conclude(analysis, kernel, std::move(facts), false);
}

const std::vector<CertainAccess>& Verdict::Certain(const Analysis& analysis, const KernelInfo& kernel) const {
  std::call_once(sampled_, [&] {
    constexpr size_t kSamples = 16;
    const Triple& global = facts.range.global;
    const size_t items = Product(global[0], Product(global[1], global[2]));
    if (!kernel.summary || !HasSmallIds(facts.range) || std::ranges::contains(facts.range.local, 0)) return;
    const size_t samples = std::min(items, kSamples);
    for (size_t sample = 0; sample < samples; ++sample) {
      const size_t item = sample == 0 ? 0 : static_cast<size_t>(Int{items - 1} * sample / (samples - 1));
      Interpreter interpreter(
          analysis, kernel, facts,
          Triple{item % global[0], item / global[0] % global[1], item / global[0] / global[1]});
      interpreter.Run();
      certain_.insert(certain_.end(), interpreter.certain().begin(), interpreter.certain().end());
    }
  });
  return certain_;
}

}  // namespace clsan
