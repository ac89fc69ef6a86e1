// The conditions under which a twin would report nothing.
#include <algorithm>
#include <utility>

#include "prover/interpreter.h"

namespace clsan {
namespace {

bool IsAligned(const Knowledge& knowledge, const Form& offset, Int alignment) {
  const Interval misalignment = knowledge.Hull(offset.SplitBy(alignment).second);
  return misalignment.low == misalignment.high && misalignment.low % alignment == 0;
}

}  // namespace

// Empty if it could be any.
Interpreter::Objects Interpreter::ObjectsOf(const Value& object, State& state) {
  constexpr Int kMaxObjects = 16;
  if (object.poisoned) return {};
  const Form form = MathIn(state).Exact(object);
  const Interval hull = state.knowledge.Hull(form);
  const Int stride = std::max(form.Stride(), Int{1});
  Objects objects;
  if (!hull.Within({0, kNullObject}) || (hull.high - hull.low) / stride >= kMaxObjects) return objects;
  for (Int number = hull.low; number <= hull.high; number += stride)
    objects.push_back(static_cast<uint32_t>(number));
  return objects;
}

void Interpreter::NoteUse(uint32_t parameter, const Site& site, Interval bytes) {
  reaches_.push_back({static_cast<uint32_t>(&site - analysis_.sites.data()), parameter});
  ArgumentUse& use = results_.uses[parameter];
  use.granule = std::min(use.granule, site.granule);
  use.reads |= site.reads;
  use.writes |= site.writes;
  use.begin = std::min(use.begin, static_cast<uint64_t>(std::clamp<Int>(bytes.low, 0, UINT64_MAX)));
  use.end = std::max(use.end, static_cast<uint64_t>(std::clamp<Int>(bytes.high, 0, UINT64_MAX)));
}

std::vector<SiteReach> Interpreter::Reaches() {
  std::ranges::sort(reaches_);
  return {reaches_.begin(), std::ranges::unique(reaches_).begin()};
}

void Interpreter::NoteCertain(uint32_t parameter, const Site& site, const Triple& at, size_t bytes) {
  constexpr size_t kMaxCertain = 64;
  if (certain_.size() == kMaxCertain) return;
  CertainAccess& access = certain_.emplace_back(parameter, at, bytes, site.reads, site.writes, site.atomic);
  if (has_synchronized_) return;
  access.written_before.emplace();
  for (uint32_t i = 0; i < results_.uses.size(); ++i) {
    if (results_.uses[i].writes) access.written_before->push_back(i);
  }
}

bool Interpreter::CheckAccess(const Instruction& check, State& state) {
  const Site& site = analysis_.sites[SiteOf(check)];
  const Knowledge& knowledge = state.knowledge;
  const Objects objects = ObjectsOf(Operand(check.a), state);
  const auto offset = MathIn(state).UnlessPoisoned(Operand(check.b));
  const auto bytes = MathIn(state).UnlessPoisoned(Operand(check.c));
  const auto end = offset && bytes ? Form::Combine(1, *offset, 1, *bytes) : std::nullopt;
  bool safe = !objects.empty();
  for (const uint32_t object : objects) {
    TwinExtent extent{};
    const bool is_parameter = object < facts_.arguments.size();
    if (is_parameter) extent = facts_.arguments[object].extent;
    if (const size_t index = object - kFirstDeclaredObject;
        object >= kFirstDeclaredObject && index < analysis_.objects.size()) {
      extent.size = analysis_.objects[index].size;
    }
    const Int before = extent.before;
    const bool inside = end && knowledge.ProvesAtMost(offset->Negated(), before) &&
                        knowledge.ProvesAtMost(bytes->Negated(), 0) &&
                        knowledge.ProvesAtMost(*end, Int{extent.bytes()} - before);
    safe &= inside && IsAligned(knowledge, offset->Plus(before), site.alignment) &&
            !(site.writes && (extent.size & kExtentReadOnly)) &&
            !(site.reads && (extent.size & kExtentWriteOnly));
    if (!is_parameter) continue;
    const Interval hull =
        inside ? Interval{knowledge.Hull(*offset).low, knowledge.Hull(*end).high} : Interval{0, UINT64_MAX};
    if (only_item_ && state.is_sure_to_be_reached() && objects.size() == 1 && inside && site.size &&
        hull.high - hull.low == site.size && hull.low >= 0) {
      NoteCertain(object, site, {static_cast<size_t>(hull.low) + site.used_begin},
                  site.used_end - site.used_begin);
    }
    NoteUse(object, site, hull);
  }
  for (uint32_t i = 0; objects.empty() && site.space != Space::kPrivate && site.space != Space::kLocal &&
                       i < facts_.arguments.size();
       ++i) {
    if (kernel_.parameters[i].is_buffer()) NoteUse(i, site, {0, UINT64_MAX});
  }
  return safe;
}

bool Interpreter::CheckCoordinate(const Instruction& check, State& state) {
  const size_t axis = (check.value & 3) % 3;
  const Objects images = ObjectsOf(Operand(check.a), state);
  const auto coordinate = MathIn(state).UnlessPoisoned(Operand(check.b));
  const auto sampler = MathIn(state).UnlessPoisoned(Operand(check.c));
  const bool inside = coordinate && !images.empty() && std::ranges::all_of(images, [&](uint32_t image) {
                        return image < facts_.arguments.size() &&
                               state.knowledge.ProvesWithin(
                                   *coordinate, {0, Int{facts_.arguments[image].image_size[axis]} - 1});
                      });
  if (inside && coordinate->is_constant()) coordinates_[axis] = static_cast<size_t>(coordinate->constant);
  return inside || (sampler && sampler->is_constant() && !(sampler->constant & kSamplerUnbounded));
}

bool Interpreter::CheckImage(const Instruction& check, State& state) {
  const Site& site = analysis_.sites[SiteOf(check)];
  Objects images = ObjectsOf(Operand(check.a), state);
  const auto coordinates = std::exchange(coordinates_, {});
  const auto is_image = [&](uint32_t object) {
    return object < kernel_.parameters.size() && kernel_.parameters[object].kind == ParameterKind::kImage;
  };
  bool safe = !images.empty() && std::ranges::all_of(images, is_image);
  for (uint32_t image = 0; image < facts_.arguments.size(); ++image) {
    if (!is_image(image) || (!images.empty() && !std::ranges::contains(images, image))) continue;
    const ArgumentFacts& facts = facts_.arguments[image];
    safe &= (facts.pixel_class & site.pixel_class) != 0;
    Triple at{};
    bool known = only_item_ && state.is_sure_to_be_reached() && images.size() == 1;
    for (size_t axis = 0; axis < 3; ++axis) {
      known &= coordinates[axis] || facts.image_size[axis] == 1;
      at[axis] = coordinates[axis].value_or(0);
    }
    if (known) NoteCertain(image, site, at, 1);
    NoteUse(image, site, {0, UINT64_MAX});
  }
  return safe;
}

bool Interpreter::CheckDivisor(const Instruction& check, State& state) {
  const auto divisor = MathIn(state).UnlessPoisoned(Operand(check.a));
  return divisor &&
         (state.knowledge.ProvesAtMost(divisor->Negated(), -1) || state.knowledge.ProvesAtMost(*divisor, -1));
}

bool Interpreter::CheckIndex(const Instruction& check, State& state) {
  const auto index = MathIn(state).UnlessPoisoned(Operand(check.a));
  const auto count = MathIn(state).UnlessPoisoned(Operand(check.b));
  const auto excess = index && count ? Form::Combine(1, *index, -1, *count) : std::nullopt;
  return excess && state.knowledge.ProvesAtMost(index->Negated(), 0) &&
         state.knowledge.ProvesAtMost(*excess, -1);
}

bool Interpreter::IsSafe(const Instruction& check, State& state) {
  const int32_t operands[] = {check.a, check.b, check.c};
  for (int i = 0; i < OperandCount(check.op); ++i)
    Ensure(!Operand(operands[i]).type.is_real, "only integers are checked");
  switch (check.op) {
    case Op::kCheckAccess:
      return CheckAccess(check, state);
    case Op::kCheckDivisor:
      return CheckDivisor(check, state);
    case Op::kCheckIndex:
      return CheckIndex(check, state);
    case Op::kCheckValue:
      return !Operand(check.a).poisoned;
    case Op::kCheckImage:
      return CheckImage(check, state);
    default:
      Ensure(check.op == Op::kCheckCoordinate, "each check is interpreted");
      return CheckCoordinate(check, state);
  }
}

void Interpreter::Check(const Instruction& check, State& state) {
  if (IsSafe(check, state)) return;
  auto& unproved = results_.unproved;
  const auto place = std::ranges::lower_bound(unproved, SiteOf(check));
  if (place == unproved.end() || *place != SiteOf(check)) unproved.insert(place, SiteOf(check));
}

}  // namespace clsan
