// Built-in functions that access memory.
#include <fmt/format.h>

#include "analyzer/twin/rewriter.h"

namespace clsan {
namespace {

std::string CallText(const Builtin& builtin, const std::vector<std::string>& arguments) {
  return fmt::format("{}({})", builtin.name, fmt::join(arguments, ", "));
}

}  // namespace

std::vector<std::string> Rewriter::Arguments(const CallExpr& call) {
  std::vector<std::string> arguments;
  const std::string& text = source_.unit.text;
  size_t position = source_.SpanOf(call.getCallee()).end;
  for (const Expr* argument : call.arguments()) {
    Span span = source_.SpanOf(argument);
    // Clang puts a program-scope sampler's initializer in place of its name, but NVIDIA's driver needs the
    // name.
    const bool was_replaced = span.begin < position;
    if (was_replaced) {
      span.begin = text.find_first_not_of("(), \n", position);
      span.end = text.find_first_of("), \n", span.begin);
    }
    arguments.push_back(was_replaced ? Original(span) : Text(argument));
    position = span.end;
  }
  return arguments;
}

Rewriter::Check Rewriter::BeginArgument(const CallExpr& call, unsigned index, const std::string& step) {
  const Expr* pointer = AsWritten(call.getArg(index));
  const std::string bounds = Bounds(pointer);
  // The argument's own address space, which may be more exact than the parameter's.
  const QualType element = call.getArg(index)->getType()->getPointeeType();
  const std::string type =
      fmt::format("{} {}{}*", spell_(element), Keyword(SpaceOf(pointer->getType()->getPointeeType())),
                  element.isVolatileQualified() ? " volatile" : "");
  return Begin(program_.SiteOf(&call, static_cast<int>(index)).value_or(0), type,
               fmt::format("({})({}){}", type, Text(pointer), step), bounds);
}

std::string Rewriter::RewriteVectorAccess(const CallExpr& call, const Builtin& builtin) {
  const unsigned index = call.getNumArgs() - 1;
  const Check check = BeginArgument(call, index, fmt::format(" + __clsan_offset * {}", builtin.stride));
  const std::string offset = fmt::format("size_t __clsan_offset = ({});", Text(call.getArg(index - 1)));
  // As wide as the widest alignment that a vloada may assume. No variable may be a half.
  const std::string declare_copy = check.DeclareCopy(check.site.alignment > 16  ? "ulong4"
                                                     : check.site.alignment > 8 ? "ulong2"
                                                                                : "ulong");
  const std::string in_copy = fmt::format(
      "(__private {}*)&{}", spell_(call.getArg(index)->getType()->getPointeeType()), check.Name("copy"));
  if (builtin.Has(Builtin::kReads)) {
    return fmt::format("({{ {} {} {} ? ({}{}) : ({{ {} {} {}; }}); }})", offset, check.Setup(), check.Fits(),
                       Watch(check, ""), CallText(builtin, {"0", check.pointer}), declare_copy,
                       Salvage(check, false), CallText(builtin, {"0", in_copy}));
  }
  const std::string value = check.Name("value");
  return fmt::format("({{ {} {} = ({}); {} {} if ({}) {}{}; else {{ {} {}; {} }} }})",
                     spell_(call.getArg(0)->getType()), value, Text(call.getArg(0)), offset, check.Setup(),
                     check.Fits(), Watch(check, value), CallText(builtin, {value, "0", check.pointer}),
                     declare_copy, CallText(builtin, {value, "0", in_copy}), Salvage(check, true));
}

std::string Rewriter::RewriteAtomic(const CallExpr& call, const Builtin& builtin) {
  std::string setup;
  std::string condition = "1";
  std::vector<std::string> arguments;
  for (unsigned i = 0; i < call.getNumArgs(); ++i) {
    const Expr* argument = call.getArg(i);
    if (CheckedSite(&call, static_cast<int>(i))) {
      const Check check = BeginArgument(call, i);
      setup += check.Setup();
      condition += fmt::format(" && ({} ? ({}true) : __clsan_excuse(__clsan, {}, {}, {}, {}))", check.Fits(),
                               Watch(check, ""), check.counter, check.bounds, check.address, check.site.size);
      arguments.push_back(check.pointer);
    } else if (argument->getType()->isEnumeralType() || argument->isEvaluatable(context())) {
      arguments.push_back(Text(argument));
    } else {
      arguments.push_back(fmt::format("__clsan_operand{}_{}", source_.SpanOf(&call).begin, i));
      setup += fmt::format(" {} {} = ({});", spell_(AsWritten(argument)->getType()), arguments.back(),
                           Text(argument));
    }
  }
  return fmt::format("({{ {0} ({3})({1} ? {2} : ({3})0); }})", setup, condition, CallText(builtin, arguments),
                     spell_(call.getType()));
}

std::string Rewriter::RewriteResultPointer(const CallExpr& call, const Builtin& builtin) {
  const unsigned index = call.getNumArgs() - 1;
  const Check check = BeginArgument(call, index);
  const std::string value = check.Name("value");
  std::vector<std::string> arguments(index);
  for (unsigned i = 0; i < index; ++i) arguments[i] = Text(call.getArg(i));
  arguments.push_back("&" + value);
  const std::string type = spell_(call.getArg(index)->getType()->getPointeeType());
  return fmt::format("({{ {0} {1}; {2} {3} = {4}; {5} {6} {3}; }})", type, value, spell_(call.getType()),
                     check.Name("result"), CallText(builtin, arguments), check.Setup(), Store(check, type));
}

// Every work-item shortens the copy alike, so it stays uniform.
std::string Rewriter::RewriteAsyncCopy(const CallExpr& call, const Builtin& builtin) {
  const bool strided = call.getNumArgs() == 5;
  std::string setup;
  std::string limits;
  std::string marks;
  std::vector<std::string> arguments;
  for (unsigned i = 0; i < 2; ++i) {
    const Check check = BeginArgument(call, i);
    setup += check.Setup();
    arguments.push_back(check.pointer);
    if (!CheckedSite(&call, static_cast<int>(i))) continue;
    const std::string stride = strided && check.site.space != Space::kLocal ? "__clsan_stride" : "1";
    if (plan_.request.deep && check.site.writes) {
      marks = fmt::format(" __clsan_define({}, {}, __clsan_count, {}, {});", check.bounds, check.address,
                          check.site.alignment, stride);
    }
    limits += fmt::format(
        " {{ size_t __clsan_fit = __clsan_room(__clsan, {}, {}, {}, __clsan_asked, {}, {}, {}); if "
        "(__clsan_fit < __clsan_count) __clsan_count = __clsan_fit; }}",
        check.counter, check.bounds, check.address, check.site.alignment, stride, check.site.writes);
  }
  setup += fmt::format(" size_t __clsan_asked = ({}), __clsan_count = __clsan_asked;", Text(call.getArg(2)));
  arguments.emplace_back("__clsan_count");
  if (strided) {
    setup += fmt::format(" size_t __clsan_stride = ({});", Text(call.getArg(3)));
    arguments.emplace_back("__clsan_stride");
  }
  arguments.push_back(Text(call.getArg(call.getNumArgs() - 1)));
  return fmt::format("({{ {}{}{} {}; }})", setup, limits, marks, CallText(builtin, arguments));
}

std::string Rewriter::RewriteImageAccess(const CallExpr& call, const Builtin& builtin, uint32_t site) {
  const ImageCall image = AnalyzeImageCall(call);
  const unsigned coordinate_index = image.sampler ? 2 : 1;
  const QualType type = image.coordinate->getType();
  const std::string at = fmt::format("__clsan_at{}", site);
  const std::string sampler = image.sampler ? Bounds(image.sampler) + ".base" : "CLSAN_UNBOUNDED";
  std::vector<std::string> arguments = Arguments(call);
  std::string setup =
      fmt::format("{} {} = ({});", spell_(type), at, std::exchange(arguments[coordinate_index], at));
  if (call.getType()->isVoidType()) {
    const std::string color = fmt::format("__clsan_color{}", site);
    setup += fmt::format(" {} {} = ({});", spell_(call.getArg(call.getNumArgs() - 1)->getType()), color,
                         std::exchange(arguments.back(), color));
  }

  std::array<std::string, 3> texels = {"0", "0", "0"};
  std::string inside = "1";
  for (uint32_t axis = 0; axis < image.axes; ++axis) {
    constexpr const char* kQueries[] = {"width", "height", "depth"};
    const bool is_layer = (image.shape == ImageShape::k1DArray && axis == 1) ||
                          (image.shape == ImageShape::k2DArray && axis == 2);
    const std::string size =
        fmt::format("(int)get_image_{}({})", is_layer ? "array_size" : kQueries[axis], arguments[0]);
    texels[axis] = type->isVectorType() ? fmt::format("{}.s{}", at, axis) : at;
    if (type->hasFloatingRepresentation())
      texels[axis] = fmt::format("__clsan_texel({}, {}, {})", texels[axis], size, sampler);
    inside += fmt::format(" & (uint){} < (uint){}", texels[axis], size);
  }
  return fmt::format(
      "({{ {} __clsan_pixel(__clsan, {}, {}, {}, !({} & CLSAN_UNBOUNDED) || ({}), {}) ? {} : ({})0; }})",
      setup, plan_.CounterOf(site).value_or(0), Bounds(image.image), program_.sites[site].pixel_class,
      sampler, inside, fmt::join(texels, ", "), CallText(builtin, arguments), spell_(call.getType()));
}

std::optional<std::string> Rewriter::RewriteBuiltin(const CallExpr& call) {
  const Builtin builtin = ClassifyBuiltin(call);
  if (builtin.holds_whole_group() || builtin.role == Builtin::kSubGroupCollective)
    return RewriteBarrier(call, builtin);
  // After a conditional barrier, PoCL 7 gives the first work-item of a group a stale id.
  if (plan_.divergence && builtin.name == "get_global_id")
    return fmt::format("__clsan_global_id(__clsan, {})", Text(call.getArg(0)));
  std::optional<uint32_t> site;
  for (int i = 0; i < 3 && !site; ++i) site = CheckedSite(&call, i);
  if (!site) return std::nullopt;
  if (builtin.role == Builtin::kAtomic) return RewriteAtomic(call, builtin);
  if (builtin.role == Builtin::kResultPointer) return RewriteResultPointer(call, builtin);
  if (builtin.role == Builtin::kAsyncCopy) return RewriteAsyncCopy(call, builtin);
  if (builtin.role == Builtin::kImageAccess) return RewriteImageAccess(call, builtin, *site);
  return RewriteVectorAccess(call, builtin);
}

}  // namespace clsan
