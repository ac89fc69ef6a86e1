// What a launch gives its kernel: arguments, image sizes and work-item numbers.
#include <cstring>

#include "prover/interpreter.h"

namespace clsan {

void Interpreter::SetUpWorkItems(Knowledge& knowledge) {
  using enum WorkItemQuery;
  bool uses_groups = false;
  bool uses_global = false;
  for (const Instruction& instruction : kernel_.summary->code) {
    if (instruction.op != Op::kWorkItem) continue;
    const auto query = static_cast<WorkItemQuery>(instruction.value);
    uses_global |= query == kGlobalId;
    uses_groups |= query == kLocalId || query == kGroupId || query == kLocalSize || query == kGroupCount;
  }
  Arithmetic math(world_, knowledge);
  const Range& range = facts_.range;
  for (size_t i = 0; i < 3; ++i) {
    const auto query = [&](WorkItemQuery which) -> Form& {
      return work_item_[static_cast<size_t>(which)][i];
    };
    const Int size = range.global[i];
    const Int local = range.local[i];
    const Form item = only_item_ ? Form((*only_item_)[i]) : world_.Fresh({0, size - 1});
    query(kGlobalSize) = size;
    query(kGlobalOffset) = range.offset[i];
    query(kGlobalId) = item.Plus(range.offset[i]);
    if (!uses_groups) continue;
    // Where the driver chooses the groups, or the last is smaller, their size is unknown.
    const bool uniform = range.has_local && size % local == 0;
    // A driver may grant a required size that is above the device's limit.
    const Int limit = facts_.max_group ? std::max<Int>(facts_.max_group, kernel_.required_group[i]) : size;
    const Int largest = range.has_local ? local : std::min(size, limit);
    query(kLocalSize) = uniform ? Form(local) : world_.Fresh({1, largest});
    query(kGroupCount) = range.has_local ? Form((size + local - 1) / local) : world_.Fresh({1, size});
    query(kLocalId) =
        range.has_local && item.is_constant() ? Form(item.constant % local) : world_.Fresh({0, largest - 1});
    query(kGroupId) = range.has_local && item.is_constant() ? Form(item.constant / local)
                                                            : world_.Fresh({0, (size - 1) / local});
    math.AssumeAtMost(query(kLocalId).Plus(1), query(kLocalSize));
    math.AssumeAtMost(query(kGroupId).Plus(1), query(kGroupCount));
    const auto rebuilt = Form::Combine(local, query(kGroupId), 1, query(kLocalId));
    if (!rebuilt || (uniform && !uses_global)) continue;
    math.AssumeAtMost(*rebuilt, item);
    if (range.has_local) math.AssumeAtMost(item, *rebuilt);
  }
}

Value Interpreter::WorkItem(const Instruction& instruction, State& state) {
  const Value& dimension = Operand(instruction.a);
  const Form index = MathIn(state).Exact(dimension);
  const auto query = static_cast<size_t>(instruction.value);
  if (query >= work_item_.size()) return Arithmetic::Constant(facts_.range.dimensions, instruction.type);
  if (!index.is_constant() || index.constant < 0 || index.constant > 2)
    return MathIn(state).Unknown(instruction.type);
  return {work_item_[query][static_cast<size_t>(index.constant)], instruction.type, false};
}

Value Interpreter::Argument(const Instruction& instruction, State& state) {
  const auto index = static_cast<size_t>(instruction.value >> 32);
  const size_t offset = instruction.value & UINT32_MAX;
  const size_t size = instruction.type.bits / 8;
  const ArgumentFacts& argument = facts_.arguments[index];
  const ParameterKind kind = kernel_.parameters[index].kind;
  if (kind == ParameterKind::kSampler) return Arithmetic::Constant(argument.sampler_bits, instruction.type);
  if (kind != ParameterKind::kValue)
    return Arithmetic::Constant(argument.is_null ? kNullObject : index, instruction.type);
  if (offset + size > argument.bytes.size()) return MathIn(state).Unknown(instruction.type);
  uint64_t bits = 0;
  std::memcpy(&bits, argument.bytes.data() + offset, size);
  if (!instruction.type.is_real) return Arithmetic::Constant(bits, instruction.type);
  return RealsIn(state).Constant(
      size == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits),
      instruction.type);
}

Value Interpreter::ImageSize(const Instruction& instruction, State& state) {
  const Objects images = ObjectsOf(Operand(instruction.a), state);
  if (images.size() != 1 || images[0] >= facts_.arguments.size())
    return MathIn(state).Unknown(instruction.type);
  return Arithmetic::Constant(
      facts_.arguments[images[0]].image_size[static_cast<size_t>(instruction.value) % 3], instruction.type);
}

}  // namespace clsan
