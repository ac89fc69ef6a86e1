#include "analyzer/model/passes.h"
#include "analyzer/summary/summarizer.h"

namespace clsan {

std::vector<NumberType> Summarizer::LaneTypes(QualType type) const {
  constexpr unsigned kMaxLanes = 8;
  if (type->isPointerType()) return {kOffset, kOffset};
  if (type->isImageType() || type->isSamplerT()) return {kOffset};
  if (type->isRealFloatingType() && !type->isHalfType())
    return {{static_cast<uint8_t>(context().getTypeSize(type)), true, true}};
  const auto* vector = type->getAs<clang::VectorType>();
  const QualType element = vector ? vector->getElementType() : type;
  const unsigned count = vector ? vector->getNumElements() : 1;
  if (!element->isIntegralOrEnumerationType() || element->isBitIntType() || count > kMaxLanes ||
      context().getTypeSize(element) > 64)
    return {};
  return std::vector(count, NumberType{static_cast<uint8_t>(context().getTypeSize(element)),
                                       element->isSignedIntegerOrEnumerationType()});
}

Summarizer::Temp Summarizer::Emit(Instruction instruction) {
  // Inlining can multiply a program's size.
  constexpr size_t kMaxInstructions = 1 << 19;
  if (summary_.code.size() == kMaxInstructions) throw Unsupported();
  if (IsCheck(instruction.op)) lowered_sites_.insert(SiteOf(instruction));
  summary_.code.push_back(instruction);
  return static_cast<Temp>(summary_.code.size() - 1);
}

Summarizer::Temp Summarizer::Constant(int64_t value, NumberType type) {
  return Emit({.op = Op::kConstant,
               .type = type,
               .value = type.is_real ? std::bit_cast<int64_t>(static_cast<double>(value)) : value});
}

Summarizer::Temp Summarizer::Convert(Temp value, NumberType type) {
  return TypeOf(value) == type ? value : Emit({Op::kConvert, type, value});
}

Summarizer::Lanes Summarizer::Unknown(QualType type) {
  Lanes lanes;
  for (const NumberType lane : LaneTypes(type)) lanes.push_back(Emit({Op::kUnknown, lane}));
  return may_overflow_narrow_types_ && !lanes.empty() && TypeOf(lanes[0]).bits < 32 ? FromUnknownReal(type)
                                                                                    : lanes;
}

Summarizer::Lanes Summarizer::FromUnknownReal(QualType type) {
  Lanes lanes;
  for (const NumberType lane : LaneTypes(type))
    lanes.push_back(Convert(Emit({Op::kUnknown, {.bits = 64, .is_real = true}}), lane));
  return lanes;
}

uint32_t Summarizer::NewVariable(QualType type) {
  return std::exchange(summary_.variable_count, summary_.variable_count + LaneTypes(type).size());
}

Summarizer::Lanes Summarizer::Get(uint32_t variable, QualType type) {
  Lanes lanes;
  for (const NumberType lane : LaneTypes(type))
    lanes.push_back(Emit({.op = Op::kGet, .type = lane, .value = variable++}));
  return lanes;
}

void Summarizer::Set(uint32_t variable, const Lanes& value) {
  for (const Temp lane : value) Emit({.op = Op::kSet, .type = TypeOf(lane), .a = lane, .value = variable++});
}

KernelSummary Summarizer::Run(const Function& kernel) {
  const auto functions = Program::Reachable({&kernel});
  may_overflow_narrow_types_ = std::ranges::any_of(functions, &Function::may_overflow_narrow_types);
  frames_.push_back({&kernel, NewLabel(), 0});
  for (const clang::ParmVarDecl* parameter : kernel.declaration->parameters()) {
    const QualType type = parameter->getType();
    int64_t place = int64_t{parameter->getFunctionScopeIndex()} << 32;
    Lanes value;
    for (const NumberType lane : LaneTypes(type)) {
      value.push_back(type->isPointerType() && !value.empty()
                          ? Constant(0)
                          : Emit({.op = Op::kArgument, .type = lane, .value = place}));
      place += lane.bits / 8;
    }
    Declare(*parameter, value);
  }
  for (const Function* function : functions) {
    for (const uint32_t site : function->sites) {
      if (program_.sites[site].kind >= SiteKind::kRealResult) LeaveUnproved(site);
      if (program_.sites[site].kind == SiteKind::kCopy)
        Set(unawaited_[site] = summary_.variable_count++, {Constant(0)});
    }
  }
  Statement(kernel.declaration->getBody());
  Place(frames_.back().exit);
  for (const auto& [site, variable] : unawaited_)
    Emit({.op = Op::kCheckIndex,
          .a = Emit({.op = Op::kGet, .value = variable}),
          .b = Constant(1),
          .value = site});
  // A site that no instruction checks would pass for proved.
  for (const Function* function : functions) {
    if (!llvm::all_of(function->sites, [&](uint32_t site) { return lowered_sites_.contains(site); }))
      throw Unsupported();
  }
  return std::move(summary_);
}

std::optional<KernelSummary> Summarize(const Program& program, const Function& kernel, size_t& work) {
  Summarizer summarizer(program);
  try {
    const KernelSummary whole = summarizer.Run(kernel);
    work += whole.code.size();
    return Slice(whole);
  } catch (const Summarizer::Unsupported&) {
    work += summarizer.written();
    return std::nullopt;
  }
}

}  // namespace clsan
