// Built-in functions that access memory or hold a group together.
#include <fmt/format.h>

#include <numeric>

#include "analyzer/twin/printer.h"

namespace clsan {
namespace {

std::string CallText(const std::string& name, const std::vector<std::string>& arguments) {
  return fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

}  // namespace

// Evaluates the arguments once each, in their order. With a `stride`, a checked pointer moves by the argument
// before it.
Printer::Arguments Printer::EvaluateArguments(const CallExpr& call, const std::map<unsigned, Check>& checks,
                                              uint32_t stride) {
  Arguments arguments;
  for (unsigned i = 0; i < call.getNumArgs(); ++i) {
    const Expr* argument = call.getArg(i);
    const QualType type = argument->getType();
    // A pointer keeps its own address space, which may be more exact than the parameter's.
    const QualType written = AsWritten(argument)->getType();
    if (const auto check = checks.find(i); check != checks.end()) {
      const Operand operand = OperandOf(check->second, i);
      const QualType element = type->getPointeeType();
      const std::string pointer =
          fmt::format("{} {}{}*", spell_.Type(element), Keyword(check->second.site->space),
                      element.isVolatileQualified() ? " volatile" : "");
      const std::string step =
          stride ? fmt::format(" + (size_t)({}) * {}", arguments.texts.back(), stride) : "";
      arguments.setup +=
          fmt::format(" {} {}; __clsan_bounds {}; {};", pointer, operand.pointer, operand.bounds,
                      Evaluate(operand, fmt::format("({})({}){}", pointer, Text(argument), step)));
      arguments.texts.push_back(operand.pointer);
    } else if (type->isSamplerT()) {
      // Clang puts a constant sampler's initializer in place of its name, but NVIDIA's driver needs the name.
      const std::string& text = source_.unit.text;
      arguments.texts.push_back(spell_.Text({text.find(',', source_.SpanOf(call.getArg(i - 1)).end) + 1,
                                             text.rfind(',', source_.SpanOf(call.getArg(i + 1)).begin)}));
    } else if (type->isImageType() || type->isEventT() ||
               (type->isIntegerType() && argument->isIntegerConstantExpr(context()))) {
      arguments.texts.push_back(Text(argument));
    } else {
      arguments.texts.push_back(fmt::format("__clsan_operand{}", i));
      const QualType held = type->isPointerType() && written->isPointerType() ? written : type;
      arguments.setup +=
          fmt::format(" {} {} = ({});", spell_.Type(held), arguments.texts.back(), Text(argument));
    }
  }
  return arguments;
}

std::string Printer::Print(const Expr& expr, const CheckedBuiltin& planned) {
  const auto& call = cast<CallExpr>(expr);
  switch (planned.builtin->role) {
    case Builtin::kAtomic:
      return PrintAtomic(call, planned);
    case Builtin::kResultPointer:
      return PrintResultPointer(call, planned);
    case Builtin::kAsyncCopy:
      return PrintAsyncCopy(call, planned);
    default:
      return PrintVectorAccess(call, planned);
  }
}

std::string Printer::PrintVectorAccess(const CallExpr& call, const CheckedBuiltin& planned) {
  const auto& [index, check] = *planned.checks.begin();
  const Operand operand = OperandOf(check, index);
  auto [setup, arguments] = EvaluateArguments(call, planned.checks, planned.builtin->stride);
  arguments[index - 1] = "0";
  const std::string in_memory = CallText(planned.builtin->name, arguments);
  arguments[index] = fmt::format("(__private {}*)__clsan_copy.bytes",
                                 spell_.Type(call.getArg(index)->getType()->getPointeeType()));
  const std::string in_copy = CallText(planned.builtin->name, arguments);
  const Site& site = *check.site;
  if (site.writes)
    setup += fmt::format(" {} __clsan_value = {};", spell_.Type(call.getArg(0)->getType()), arguments[0]);
  const std::string watch = Watch(operand, site.writes ? "__clsan_value" : "");
  if (planned.converts_in_copy) {
    setup += fmt::format(
        " typedef struct __attribute__((may_alias, aligned({}))) {{ uchar bytes[{}]; }} __clsan_halves; {}",
        std::gcd<uint64_t>(site.alignment, site.size), site.size, DeclareCopy(operand, "ushort16"));
    std::string from = fmt::format("*({} __clsan_halves*){}", Keyword(site.space), operand.pointer);
    std::string to = "*(__private __clsan_halves*)__clsan_copy.bytes";
    if (site.writes) std::swap(from, to);
    const std::string move = fmt::format("if ({}) {}{} = {}; else {{ {} }}", Fits(operand), watch, to, from,
                                         Salvage(operand, site.writes));
    return site.writes ? Yield(setup + in_copy + ";", call.getType(), move)
                       : Yield(setup + move + " CLSAN_REJOIN;", call.getType(), in_copy);
  }
  // No variable may be a half.
  const std::string copy = DeclareCopy(operand, "uchar");
  return Yield(setup, call.getType(),
               site.writes ? fmt::format("if ({}) {}{}; else {{ {} {}; {} }}", Fits(operand), watch,
                                         in_memory, copy, in_copy, Salvage(operand, true))
                           : fmt::format("{} ? ({}{}) : ({{ {} {} {}; }})", Fits(operand), watch, in_memory,
                                         copy, Salvage(operand, false), in_copy));
}

std::string Printer::PrintAtomic(const CallExpr& call, const CheckedBuiltin& planned) {
  const auto [setup, arguments] = EvaluateArguments(call, planned.checks);
  std::vector<std::string> conditions;
  for (const auto& [index, check] : planned.checks) {
    const Operand operand = OperandOf(check, index);
    conditions.push_back(fmt::format("({} ? ({}true) : __clsan_excuse(__clsan, {}, {}, {}, {}, {}))",
                                     Fits(operand), Watch(operand, ""), check.counter, operand.bounds,
                                     operand.address, check.site->size, check.site->writes));
  }
  return Yield(setup, call.getType(),
               fmt::format("{} ? {} : ({})0", fmt::join(conditions, " && "),
                           CallText(planned.builtin->name, arguments), spell_.Type(call.getType())));
}

std::string Printer::PrintResultPointer(const CallExpr& call, const CheckedBuiltin& planned) {
  const auto& [index, check] = *planned.checks.begin();
  auto [setup, arguments] = EvaluateArguments(call, planned.checks);
  arguments[index] = "&__clsan_value";
  const std::string type = spell_.Type(call.getArg(index)->getType()->getPointeeType());
  return fmt::format("({{ {} {} __clsan_value; {} __clsan_result = {}; {} __clsan_result; }})", setup, type,
                     spell_.Type(call.getType()), CallText(planned.builtin->name, arguments),
                     Store(OperandOf(check, index), type));
}

// Every work-item shortens the copy alike, so it stays uniform.
std::string Printer::PrintAsyncCopy(const CallExpr& call, const CheckedBuiltin& planned) {
  auto [setup, arguments] = EvaluateArguments(call, planned.checks);
  const std::string asked = std::exchange(arguments[2], "__clsan_count");
  setup += fmt::format(" size_t __clsan_count = {};", asked);
  std::string marks;
  for (const auto& [index, check] : planned.checks) {
    const Site& site = *check.site;
    const Operand operand = OperandOf(check, index);
    const std::string stride = call.getNumArgs() == 5 && site.space != Space::kLocal ? arguments[3] : "1";
    setup += fmt::format(
        " __clsan_count = __clsan_shorten(__clsan, {}, {}, {}, {}, __clsan_count, {}, {}, {});",
        check.counter, operand.bounds, operand.address, asked, site.alignment, stride, site.writes);
    if (check.is_watched && site.writes)
      marks = fmt::format(" __clsan_define({}, {}, __clsan_count, {}, {});", operand.bounds, operand.address,
                          site.alignment, stride);
  }
  return fmt::format("({{ {}{} CLSAN_REJOIN; {}; }})", setup, marks,
                     CallText(planned.builtin->name, arguments));
}

std::string Printer::Wrap(const Expr&, const std::string& text, const AwaitCopy& planned) {
  if (planned.is_lost)
    return fmt::format("(__clsan_report(__clsan, {}, 0, 0, 0), {})", planned.counter.value_or(0), text);
  return fmt::format("(__clsan->unawaited = {}, {})", planned.counter ? *planned.counter + 1 : 0, text);
}

std::string Printer::Print(const Expr& expr, const CheckedImageAccess& planned) {
  const auto& call = cast<CallExpr>(expr);
  const ImageCall image = AnalyzeImageCall(call);
  const auto [setup, arguments] = EvaluateArguments(call);
  const std::string& at = arguments[image.sampler ? 2 : 1];
  const QualType type = image.coordinate->getType();
  const std::string sampler = Print(planned.sampler) + ".base";
  std::array<std::string, 3> texels = {"0", "0", "0"};
  std::string inside = "1";
  for (uint32_t axis = 0; axis < image.axes; ++axis) {
    // PoCL 3.1 cannot tell the width of an image that is a buffer.
    const std::string size =
        image.shape == ImageShape::k1DBuffer
            ? fmt::format("(int){}.size", Print(planned.image))
            : fmt::format("(int){}({})", ImageSizeQuery(image.shape, axis), arguments[0]);
    texels[axis] = type->isVectorType() ? fmt::format("{}.s{}", at, axis) : at;
    if (type->hasFloatingRepresentation())
      texels[axis] = fmt::format("__clsan_texel({}, {}, {})", texels[axis], size, sampler);
    inside += fmt::format(" & (uint)({}) < (uint){}", texels[axis], size);
  }
  const std::string test = fmt::format(
      "__clsan_pixel(__clsan, {counter}, {image}, {pixels}, {sampler}, {unfit}, !({sampler} & "
      "CLSAN_UNBOUNDED) || ({inside}), {at})",
      fmt::arg("counter", planned.counter), fmt::arg("image", Print(planned.image)),
      fmt::arg("pixels", planned.site->pixel_class), fmt::arg("sampler", sampler),
      fmt::arg("unfit", planned.site->unfit_samplers), fmt::arg("inside", inside),
      fmt::arg("at", fmt::join(texels, ", ")));
  return Yield(setup, call.getType(),
               fmt::format("{} ? {} : ({})0", test, CallText(planned.site->builtin, arguments),
                           spell_.Type(call.getType())));
}

// By way of int, the result wraps around, as most compilers make it do.
std::string Printer::Print(const Expr& expr, const CheckedConversion& planned) {
  const std::string type = spell_.Type(expr.getType());
  const auto* vector = expr.getType()->getAs<clang::VectorType>();
  const std::string wide = vector ? fmt::format("int{}", vector->getNumElements()) : "int";
  const auto convert = [&](const std::string& to) { return vector ? ConversionTo(to) : "(" + to + ")"; };
  const std::string steps = fmt::format(
      "const {wide} __clsan_whole = {saturate}_sat{rounding}({real}); const {type} __clsan_narrow = "
      "{narrow}(__clsan_whole); "
      "if (!CLSAN_LIKELY(!{any}({widen}(__clsan_narrow) != __clsan_whole))) __clsan_warn(__clsan, {counter}, "
      "0, {value}, {is_known});",
      fmt::arg("wide", wide), fmt::arg("saturate", ConversionTo(wide)),
      fmt::arg("rounding", planned.rounding), fmt::arg("real", "(" + Text(ConvertedOperand(expr)) + ")"),
      fmt::arg("type", type), fmt::arg("narrow", convert(type)), fmt::arg("any", vector ? "any" : ""),
      fmt::arg("widen", convert(wide)), fmt::arg("counter", planned.counter),
      fmt::arg("value", vector ? "0" : "__clsan_whole"), fmt::arg("is_known", !vector));
  return Yield(steps, expr.getType(), "__clsan_narrow");
}

std::string Printer::Print(const Expr& expr, const Synchronization& planned) {
  const auto& call = cast<CallExpr>(expr);
  const Builtin& builtin = *planned.builtin;
  auto [before, arguments] = EvaluateArguments(call);
  const std::string evaluate = std::exchange(before, "");
  std::string after;
  if (builtin.role == Builtin::kBarrier) {
    if (planned.orders_accesses) after = fmt::format("__clsan_pass_barrier(__clsan, {});", arguments[0]);
    // The twin's own state must pass too.
    arguments[0] = fmt::format("({}) | CLK_LOCAL_MEM_FENCE{}", arguments[0],
                               planned.orders_accesses ? " | CLK_GLOBAL_MEM_FENCE" : "");
  } else {
    after = builtin.holds_whole_group()
                ? "__clsan_pass_barrier(__clsan, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
                : "__clsan_pass_sub_group(__clsan);";
  }
  if (planned.stops_loops) {
    before = "__clsan_before_barrier(__clsan); CLSAN_REJOIN;";
    after += " __clsan_after_barrier(__clsan);";
  }
  const std::string type = spell_.Type(call.getType());
  const bool yields = !call.getType()->isVoidType();
  std::string text =
      fmt::format("({{ {} {}{}; {} {}; }})", before, yields ? type + " __clsan_yield = " : "",
                  CallText(builtin.name, arguments), after, yields ? "__clsan_yield" : "(void)0");
  if (planned.counter)
    text = fmt::format("__clsan->split ? (__clsan_miss_barrier(__clsan, {}), ({})0) : {}", *planned.counter,
                       type, text);
  return fmt::format("({{ {} {}; }})", evaluate, text);
}

}  // namespace clsan
