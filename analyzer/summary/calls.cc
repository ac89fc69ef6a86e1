#include "analyzer/summary/summarizer.h"

namespace clsan {
namespace {

std::optional<WorkItemQuery> QueryOf(llvm::StringRef name) {
  // In the order of WorkItemQuery.
  constexpr llvm::StringLiteral kNames[] = {"get_global_id",     "get_local_id",   "get_group_id",
                                            "get_global_size",   "get_local_size", "get_num_groups",
                                            "get_global_offset", "get_work_dim"};
  const auto* found = llvm::find(kNames, name);
  return found == std::end(kNames) ? std::nullopt : std::optional(static_cast<WorkItemQuery>(found - kNames));
}

}  // namespace

Summarizer::Lanes Summarizer::RealCall(llvm::StringRef name, NumberType type,
                                       const std::vector<Lanes>& arguments) {
  const auto operand = [&](size_t index) { return Convert(arguments[index][0], type); };
  if (llvm::is_contained({"floor", "ceil", "trunc", "round", "rint"}, name))
    return {Emit({Op::kRound, type, operand(0)})};
  if (name == "min" || name == "fmin") return {Emit({Op::kMin, type, operand(0), operand(1)})};
  if (name == "max" || name == "fmax") return {Emit({Op::kMax, type, operand(0), operand(1)})};
  if (name == "mad" || name == "fma")
    return {Emit({Op::kAdd, type, Emit({Op::kMultiply, type, operand(0), operand(1)}), operand(2)})};
  return {name.starts_with("convert_") ? operand(0) : Emit({Op::kUnknown, type})};
}

Summarizer::Lanes Summarizer::PlainCall(const CallExpr& call, llvm::StringRef name,
                                        const std::vector<Lanes>& arguments) {
  const QualType type = call.getType();
  const std::vector<NumberType> types = LaneTypes(type);
  if (types.empty() || type->isPointerType() ||
      llvm::any_of(arguments, [](const Lanes& lanes) { return lanes.empty(); }))
    return Unknown(type);
  if (types[0].is_real) return RealCall(name, types[0], arguments);
  if (name.starts_with("convert_") && TypeOf(arguments[0][0]).is_real) {
    const Temp real = arguments[0][0];
    const bool truncates = !name.contains("_rt") || name.ends_with("_rtz");
    return Converted({truncates ? real : Emit({Op::kRound, TypeOf(real), real})}, type);
  }
  if (const auto query = QueryOf(name)) {
    return {Emit({.op = Op::kWorkItem,
                  .type = types[0],
                  .a = arguments.empty() ? Constant(0) : arguments[0][0],
                  .value = static_cast<int64_t>(*query)})};
  }
  const auto image_size = [&](int64_t axis) {
    return Emit({.op = Op::kImageSize, .type = types[0], .a = arguments[0][0], .value = axis});
  };
  if (name == "get_image_width") return {image_size(0)};
  if (name == "get_image_height") return {image_size(1)};
  if (name == "get_image_depth") return {image_size(2)};
  if (name == "get_image_dim" && types.size() == 2) return {image_size(0), image_size(1)};
  if (name.starts_with("convert_") && !name.contains("_sat")) return Converted(arguments[0], type);

  const auto operand = [&](size_t index) { return Converted(arguments[index], type); };
  const auto each = [&](Op op, const Lanes& left, const Lanes& right) {
    Lanes lanes;
    for (size_t i = 0; i < left.size(); ++i)
      lanes.push_back(Emit({op, types[0], left[i], right.empty() ? -1 : right[i]}));
    return lanes;
  };
  if (name == "min" || name == "max")
    return each(name == "min" ? Op::kMin : Op::kMax, operand(0), operand(1));
  if (name == "clamp") {
    // With its limits crossed, the result is either of them.
    const Lanes low = operand(1);
    const Lanes high = operand(2);
    const Lanes clamped = each(Op::kMin, each(Op::kMax, operand(0), low), high);
    for (size_t i = 0; i < low.size(); ++i) {
      const Label ordered = NewLabel();
      const uint32_t result = summary_.variable_count++;
      Set(result, {clamped[i]});
      Jump(ordered, Op::kJumpIfLessEqual, low[i], high[i]);
      Set(result, {Emit({Op::kUnknown, types[0]})});
      Place(ordered);
    }
    return Get(summary_.variable_count - low.size(), type);
  }
  if (name == "mul24" || name == "mad24") {
    const Lanes product =
        each(Op::kMultiply, each(Op::kNarrow24, operand(0), {}), each(Op::kNarrow24, operand(1), {}));
    return name == "mul24" ? product : each(Op::kAdd, product, operand(2));
  }
  if (name == "abs" && types.size() == 1) {
    const Temp value = arguments[0][0];
    if (!TypeOf(value).is_signed) return {value};
    return {Convert(Emit({Op::kMax, TypeOf(value), value,
                          Emit({Op::kSubtract, TypeOf(value), Constant(0, TypeOf(value)), value})}),
                    types[0])};
  }
  return Unknown(type);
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
  Emit({.op = Op::kCheckImage, .a = object, .value = site});
}

void Summarizer::CheckPointers(const CallExpr& call, const Builtin& builtin,
                               const std::vector<Lanes>& arguments) {
  for (unsigned i = 0; i < arguments.size(); ++i) {
    const auto site = program_.SiteOf(&call, static_cast<int>(i));
    if (!site) continue;
    const auto element = static_cast<int64_t>(SizeOf(context(), call.getArg(i)->getType()->getPointeeType()));
    if (builtin.kind == Builtin::kVectorLoad || builtin.kind == Builtin::kVectorStore) {
      CheckAccess(site, Moved(arguments[i], arguments[i - 1][0], element * builtin.stride));
    } else if (builtin.kind == Builtin::kAsyncCopy) {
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

Summarizer::Lanes Summarizer::Call(const CallExpr& call) {
  const Function* callee = program_.Callee(&call);
  const Builtin builtin = callee ? Builtin() : ClassifyBuiltin(call);
  const bool selects = builtin.name == "select" && call.getType()->isIntegerType();
  std::vector<Lanes> arguments(selects ? 2 : call.getNumArgs());
  for (unsigned i = 0; i < arguments.size(); ++i) arguments[i] = Value(call.getArg(i));
  if (callee) return Converted(Inline(*callee, arguments), call.getType());
  if (selects) return Choose(call.getType(), call.getArg(2), [&](bool truth) { return arguments[truth]; });
  if (builtin.kind == Builtin::kPlain) return PlainCall(call, builtin.name, arguments);
  if (builtin.kind == Builtin::kImageAccess) {
    CheckImage(call, arguments);
  } else {
    CheckPointers(call, builtin, arguments);
  }
  if (llvm::is_contained(
          {Builtin::kBarrier, Builtin::kCollective, Builtin::kFence, Builtin::kAtomic, Builtin::kUnknown},
          builtin.kind))
    Emit({Op::kBarrier});
  return Unknown(call.getType());
}

}  // namespace clsan
