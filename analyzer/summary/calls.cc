#include "analyzer/summary/summarizer.h"

namespace clsan {

Summarizer::Temp Summarizer::RealCall(const Builtin& builtin, NumberType type,
                                      const std::vector<Lanes>& arguments) {
  const auto operand = [&](size_t index) { return Convert(arguments[index][0], type); };
  switch (builtin.meaning) {
    case Builtin::kRound:
      return Emit({Op::kRound, type, operand(0)});
    case Builtin::kMin:
    case Builtin::kMax:
      return Emit({builtin.meaning == Builtin::kMin ? Op::kMin : Op::kMax, type, operand(0), operand(1)});
    case Builtin::kMultiplyAdd:
      return Emit({Op::kAdd, type, Emit({Op::kMultiply, type, operand(0), operand(1)}), operand(2)});
    case Builtin::kConvert:
      return operand(0);
    default:
      return Emit({Op::kUnknown, type});
  }
}

Summarizer::Lanes Summarizer::Conversion(const Builtin& builtin, const CallExpr& call, Lanes value) {
  const std::vector<NumberType> types = LaneTypes(call.getType());
  // The lanes of a vector of reals are not followed.
  if (value.size() != types.size()) {
    CheckConversion(call, std::nullopt);
    const bool may_overflow = call.getArg(0)->getType()->hasFloatingRepresentation() && !builtin.saturates;
    return may_overflow ? FromUnknownReal(call.getType()) : Unknown(call.getType());
  }
  for (Temp& lane : value) {
    if (TypeOf(lane).is_real && !builtin.rounding.empty()) lane = Emit({Op::kRound, TypeOf(lane), lane});
    CheckConversion(call, lane);
    lane = builtin.saturates ? Emit({Op::kSaturate, types[0], lane}) : Convert(lane, types[0]);
  }
  return value;
}

// With its limits crossed, the result is undefined.
Summarizer::Temp Summarizer::Clamp(Temp value, Temp low, Temp high) {
  const NumberType type = TypeOf(value);
  const Label ordered = NewLabel();
  const uint32_t result = summary_.variable_count++;
  Set(result, {Emit({Op::kMin, type, Emit({Op::kMax, type, value, low}), high})});
  Jump(ordered, Op::kJumpIfLessEqual, low, high);
  Set(result, {Emit({Op::kUnknown, type})});
  Place(ordered);
  return Emit({.op = Op::kGet, .type = type, .value = result});
}

Summarizer::Temp Summarizer::IntegerCall(const Builtin& builtin, NumberType type, size_t lane,
                                         const std::vector<Lanes>& arguments) {
  // A scalar argument serves each lane.
  const auto given = [&](size_t index) {
    return arguments[index][std::min(lane, arguments[index].size() - 1)];
  };
  const auto operand = [&](size_t index) { return Convert(given(index), type); };
  switch (builtin.meaning) {
    case Builtin::kWorkItem:
      return Emit({.op = Op::kWorkItem,
                   .type = type,
                   .a = arguments.empty() ? Constant(0) : given(0),
                   .value = builtin.detail});
    case Builtin::kImageSize:
      return Emit({.op = Op::kImageSize, .type = type, .a = given(0), .value = builtin.detail});
    case Builtin::kImageDimensions:
      return lane < 3 ? Emit({.op = Op::kImageSize,
                              .type = type,
                              .a = given(0),
                              .value = static_cast<int64_t>(lane)})
                      : Constant(0, type);
    case Builtin::kMin:
    case Builtin::kMax:
      return Emit({builtin.meaning == Builtin::kMin ? Op::kMin : Op::kMax, type, operand(0), operand(1)});
    case Builtin::kClamp:
      return Clamp(operand(0), operand(1), operand(2));
    case Builtin::kMultiply24: {
      const Temp product = Emit({Op::kMultiply, type, Emit({Op::kNarrow24, type, operand(0)}),
                                 Emit({Op::kNarrow24, type, operand(1)})});
      return arguments.size() == 2 ? product : Emit({Op::kAdd, type, product, operand(2)});
    }
    case Builtin::kAbs: {
      const NumberType own = TypeOf(given(0));
      if (!own.is_signed) return given(0);
      return Convert(Emit({Op::kMax, own, given(0), Emit({Op::kSubtract, own, Constant(0, own), given(0)})}),
                     type);
    }
    default:
      return Emit({Op::kUnknown, type});
  }
}

Summarizer::Lanes Summarizer::PlainCall(const CallExpr& call, const Builtin& builtin,
                                        const std::vector<Lanes>& arguments) {
  const std::vector<NumberType> types = LaneTypes(call.getType());
  if (types.empty()) {
    CheckConversion(call, std::nullopt);
    return {};
  }
  if (builtin.meaning == Builtin::kConvert && !types[0].is_real)
    return Conversion(builtin, call, arguments[0]);
  if (llvm::any_of(arguments, [](const Lanes& lanes) { return lanes.empty(); }))
    return Unknown(call.getType());
  if (types[0].is_real) return {RealCall(builtin, types[0], arguments)};
  Lanes lanes;
  for (size_t lane = 0; lane < types.size(); ++lane)
    lanes.push_back(IntegerCall(builtin, types[0], lane, arguments));
  return lanes;
}

void Summarizer::CheckImage(const CallExpr& call, const std::vector<Lanes>& arguments) {
  const uint32_t site = program_.SiteOf(&call, 0).value_or(0);
  const ImageCall image = AnalyzeImageCall(call);
  const Temp object = arguments[0][0];
  const Temp sampler = image.sampler ? arguments[1][0] : Constant(kSamplerUnbounded);
  const Lanes& coordinates = arguments[image.sampler ? 2 : 1];
  for (uint32_t axis = 0; axis < image.axes; ++axis) {
    const Temp coordinate = axis < coordinates.size() && !TypeOf(coordinates[axis]).is_real
                                ? coordinates[axis]
                                : Emit({Op::kUnknown});
    Emit({Op::kCheckCoordinate, {}, object, coordinate, sampler, int64_t{site} << 2 | axis});
  }
  if (const uint8_t unfit = program_.sites[site].unfit_samplers) {
    const Temp found = Emit({Op::kAnd, kOffset, sampler, Constant(unfit)});
    Emit({.op = Op::kCheckIndex, .a = found, .b = Constant(1), .value = site});
  }
  Emit({.op = Op::kCheckImage, .a = object, .value = site});
}

void Summarizer::CheckPointers(const CallExpr& call, const Builtin& builtin,
                               const std::vector<Lanes>& arguments) {
  for (unsigned i = 0; i < arguments.size(); ++i) {
    const auto site = program_.SiteOf(&call, static_cast<int>(i));
    if (!site) continue;
    const auto element = static_cast<int64_t>(SizeOf(context(), call.getArg(i)->getType()->getPointeeType()));
    if (builtin.role == Builtin::kVectorAccess) {
      CheckAccess(site, Moved(arguments[i], arguments[i - 1][0], element * builtin.stride));
    } else if (builtin.role == Builtin::kAsyncCopy) {
      // The stride is that of the global side. Signed arithmetic makes any overflow unproved.
      const bool strided = arguments.size() == 5 && program_.sites[*site].space != Space::kLocal;
      const Temp stride =
          strided ? Emit({Op::kMax, kOffset, Convert(arguments[3][0], kOffset), Constant(0)}) : Constant(1);
      const Temp last = Emit({Op::kSubtract, kOffset, Convert(arguments[2][0], kOffset), Constant(1)});
      const Temp span = Emit({Op::kAdd, kOffset, Emit({Op::kMultiply, kOffset, last, stride}), Constant(1)});
      if (strided)
        CheckAccess(site,
                    Moved(arguments[i],
                          Emit({Op::kMin, kOffset, Convert(arguments[3][0], kOffset), Constant(0)}), element),
                    Constant(0));
      CheckAccess(site, arguments[i], Emit({Op::kMultiply, kOffset, span, Constant(element)}));
    } else {
      CheckAccess(site, arguments[i]);
    }
  }
}

void Summarizer::FollowCopies(const CallExpr& call, const Builtin& builtin) {
  if (builtin.role == Builtin::kWaitForCopies) {
    for (const auto& [site, variable] : unawaited_) Set(variable, {Constant(0)});
  }
  const auto site = program_.SiteOf(&call, Program::kCopy);
  if (!site) return;
  if (const auto known = unawaited_.find(*site); known != unawaited_.end()) {
    Set(known->second, {Constant(1)});
  } else {
    LeaveUnproved(*site);
  }
}

Summarizer::Lanes Summarizer::Call(const CallExpr& call) {
  if (RunningChildren(&call).empty()) return Unknown(call.getType());
  const Builtin* builtin = program_.BuiltinOf(&call);
  const bool selects = builtin && builtin->meaning == Builtin::kSelect && call.getType()->isIntegerType();
  std::vector<Lanes> arguments(selects ? 2 : call.getNumArgs());
  for (unsigned i = 0; i < arguments.size(); ++i) arguments[i] = Value(call.getArg(i));
  if (!builtin) return Converted(Inline(*program_.Callee(&call), arguments), call.getType());
  if (selects) return Choose(call.getType(), call.getArg(2), [&](bool truth) { return arguments[truth]; });
  if (builtin->role == Builtin::kPlain) return PlainCall(call, *builtin, arguments);
  if (builtin->role == Builtin::kImageAccess) {
    CheckImage(call, arguments);
  } else {
    CheckPointers(call, *builtin, arguments);
    FollowCopies(call, *builtin);
  }
  const bool orders =
      llvm::is_contained({Builtin::kFence, Builtin::kAtomic, Builtin::kUnknown}, builtin->role);
  if (orders || (builtin->synchronizes() && builtin->role != Builtin::kAsyncCopy)) Emit({Op::kBarrier});
  return Unknown(call.getType());
}

}  // namespace clsan
