// The tags of private values; see value_flow.h and tags_runtime.cl.
#include <fmt/format.h>
#include <llvm/ADT/Sequence.h>

#include "analyzer/twin/printer.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

// The reals in a value, each as an expression and its type. Returns false if they are too many, or may
// overlap.
bool FindReals(const ASTContext& context, const std::string& value, QualType type,
               std::vector<std::pair<std::string, QualType>>& reals) {
  constexpr size_t kMaxReals = 32;
  if (!HoldsReal(type)) return true;
  if (const clang::ConstantArrayType* array = context.getAsConstantArrayType(type)) {
    return llvm::all_of(llvm::seq(array->getZExtSize()), [&](uint64_t index) {
      return FindReals(context, fmt::format("{}[{}]", value, index), array->getElementType(), reals);
    });
  }
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    return !record->isUnion() && llvm::all_of(record->fields(), [&](const clang::FieldDecl* field) {
      return FindReals(context,
                       field->isAnonymousStructOrUnion() ? value : value + "." + field->getNameAsString(),
                       field->getType(), reals);
    });
  }
  reals.emplace_back(value, type);
  return reals.size() <= kMaxReals && !type->isArrayType();
}

}  // namespace

std::string Printer::Collector(uint32_t number) { return fmt::format("__clsan_tag{}", number); }

std::string Printer::PlaceText(const VarDecl& variable) const {
  const VariableTags& tags = plan_.tags.at(&variable);
  return fmt::format("CLSAN_TAGS_OF({}, {}, {})", tags.first, tags.shift, tags.is_padded);
}

// For an access whose address is constant, or is in `__clsan_pointer0`.
struct Printer::TagRange {
  const VariableTags* own;
  std::string place, size, offset;
};

Printer::TagRange Printer::RangeOf(const TagPlace& place, const Lvalue& lvalue) const {
  const std::string address = AddressOf("__clsan_pointer0", SpaceOf(lvalue.type));
  if (!place.variable) {
    const std::string bounds = Print(place.bounds);
    return {nullptr, bounds + ".tags", bounds + ".size", fmt::format("({} - {}.base)", address, bounds)};
  }
  const VariableTags& own = plan_.tags.at(place.variable);
  return {&own, PlaceText(*place.variable), std::to_string(own.size),
          lvalue.offset ? std::to_string(*lvalue.offset)
                        : fmt::format("({} - {})", address,
                                      AddressOf("&" + spell_.Name(*place.variable), Space::kPrivate))};
}

// As an lvalue; empty unless the bytes are sure to have just one.
std::string Printer::SingleTag(const TagRange& range, uint64_t begin, uint64_t bytes) {
  const VariableTags* own = range.own;
  if (!own || bytes > uint64_t{1} << own->shift) return "";
  if (own->shift == VariableTags::kCoarse) return fmt::format("__clsan->tags[{}]", own->first);
  return fmt::format("__clsan->tags[{} + min((size_t)({} + {}) >> {}, (size_t){})]", own->first, range.offset,
                     begin, own->shift, own->size >> own->shift);
}

std::string Printer::ReadTags(const TagPlace& place, const Lvalue& lvalue) const {
  const TagRange range = RangeOf(place, lvalue);
  const uint64_t lane = SizeOf(context(), ElementOf(lvalue.type));
  const uint64_t begin = lvalue.lanes.empty() ? 0 : lane * std::ranges::min(lvalue.lanes);
  const uint64_t end =
      lane * (lvalue.lanes.empty() ? LaneCount(lvalue.type) : std::ranges::max(lvalue.lanes) + 1);
  const std::string single = SingleTag(range, begin, end - begin);
  return !single.empty() ? single
                         : fmt::format("__clsan_read_tags(__clsan->tags, {}, {}, {} + {}, {})", range.place,
                                       range.size, range.offset, begin, end - begin);
}

std::string Printer::WriteTags(const TagPlace& place, const Lvalue& lvalue, const std::string& tag) const {
  const TagRange range = RangeOf(place, lvalue);
  // Where the lane is not known, all count as written.
  const bool is_exact = !lvalue.selects || !lvalue.lanes.empty();
  const auto write = [&](uint64_t begin, uint64_t bytes) {
    const std::string single = SingleTag(range, begin, bytes);
    if (single.empty())
      return fmt::format("__clsan_write_tags(__clsan->tags, {}, {}, {} + {}, {}, {}({})); ", range.place,
                         range.size, range.offset, begin, bytes, is_exact ? "" : "__clsan_origin_part", tag);
    if (range.own->shift != VariableTags::kCoarse) return fmt::format("{} = {}; ", single, tag);
    return fmt::format("{} = __clsan_merge(__clsan_origin_part({}), {}); ", single, tag,
                       is_exact && bytes == range.own->size ? "0" : single);
  };
  if (lvalue.lanes.empty()) return write(0, SizeOf(context(), lvalue.type));
  std::string text;
  const uint64_t size = SizeOf(context(), ElementOf(lvalue.type));
  for (const uint32_t lane : lvalue.lanes) text += write(lane * size, size);
  return text;
}

std::string Printer::FillTags(const VarDecl& variable, const std::string& tag) const {
  return WriteTags({&variable}, {.type = variable.getType(), .variable = &variable, .offset = 0}, tag);
}

// By bits that come from the launch, since fast math would let a compiler answer for itself.
std::string Printer::IsFinite(const std::string& value, QualType type) const {
  std::vector<std::pair<std::string, QualType>> reals;
  if (!FindReals(context(), value, type, reals)) return "false";
  std::string text = "true";
  for (const auto& [real, real_type] : reals) {
    const uint64_t size = SizeOf(context(), ElementOf(real_type));
    text += fmt::format(" & !{any}((as_{bits}({real}) & {exponent}) == ({exponent} | ({bits})CLSAN_ZERO))",
                        fmt::arg("any", real_type->isVectorType() ? "any" : ""),
                        fmt::arg("bits", Sibling(context(), real_type, 'u')), fmt::arg("real", real),
                        fmt::arg("exponent", size == 2   ? "(ushort)0x7c00"
                                             : size == 4 ? "0x7f800000u"
                                                         : "0x7ff0000000000000ul"));
  }
  return "(" + text + ")";
}

std::string Printer::UseTag(const TagUse& use, const std::string& tag, const std::string& value,
                            QualType type) const {
  std::string text;
  if (use.counter && !is_looking_ahead_)
    text += fmt::format("__clsan_use(__clsan, {}, {}); CLSAN_REJOIN; ", *use.counter, tag);
  if (use.storing_line)
    text += fmt::format("__clsan_store_real(__clsan, {}, {}, {}); CLSAN_REJOIN; ", tag, IsFinite(value, type),
                        *use.storing_line % (1U << kOriginLaneAt));
  return text;
}

// Sets the tag of `__clsan_made`. Only copies have their addresses taken, so the values can stay in
// registers.
std::string Printer::Blame(const CheckedOperation& planned, const std::vector<std::string>& operands,
                           QualType result) const {
  std::string copies;
  std::vector<std::string> numbers;
  const auto add = [&](const std::string& value, QualType type) {
    const std::string name = fmt::format("__clsan_number{}", numbers.size());
    copies += fmt::format("const {} {} = {}; ", spell_.Type(type), name, value);
    numbers.push_back(fmt::format("CLSAN_NUMBER_IN({}, {}, {}, {})", name, SizeOf(context(), ElementOf(type)),
                                  LaneCount(type), type->hasFloatingRepresentation()));
  };
  const Operation& operation = planned.operation;
  add("__clsan_made", result);
  const bool is_update = operands.size() > operation.operands.size();
  if (is_update) add("__clsan_old", operation.type);
  for (const auto& [index, operand] : llvm::enumerate(operation.operands))
    add(operands[index + is_update], operand->getType());
  numbers.resize(4, "CLSAN_NO_NUMBER");
  return fmt::format(
      "if (CLSAN_LIKELY({finite})) {tag} = __clsan_unset_part({tag}); "
      "else {{ {copies} {tag} = __clsan_blame(__clsan->origins, {counter}, {tag}, {by_lanes}, {numbers}); }}",
      fmt::arg("finite", IsFinite("__clsan_made", result)), fmt::arg("tag", Collector(planned.collector)),
      fmt::arg("copies", copies), fmt::arg("counter", planned.counter),
      fmt::arg("by_lanes", operation.is_by_lanes), fmt::arg("numbers", fmt::join(numbers, ", ")));
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const PassTag& planned) const {
  const auto* lvalue = std::get_if<Lvalue>(&planned.from);
  const auto* collector = std::get_if<uint32_t>(&planned.from);
  const std::string tag = lvalue      ? ReadTags({lvalue->variable}, *lvalue)
                          : collector ? Collector(*collector)
                                      : "__clsan->returned_tag";
  const std::string pass = fmt::format("{0} = __clsan_merge({0}, {1}({2}))", Collector(planned.to.collector),
                                       planned.to.passed == kOriginTaint ? "__clsan_origin_part" : "", tag);
  if (lvalue) return fmt::format("({}, {})", pass, text);
  return fmt::format("({{ {} __clsan_passed = ({}); {}; __clsan_passed; }})", spell_.Type(expr.getType()),
                     text, pass);
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const CollectTags& planned) const {
  const std::string tag = Collector(planned.collector);
  std::string after;
  if (planned.to_halves) {
    // From that magnitude on, the nearest half is an infinity.
    after = fmt::format(
        "const {0} __clsan_made = fabs(__clsan_collected) >= ({0})65520 ? ({0})INFINITY : __clsan_collected; "
        "{1} CLSAN_REJOIN; ",
        spell_.Type(expr.getType()), Blame(*planned.to_halves, {"__clsan_collected"}, expr.getType()));
  }
  after += UseTag(planned.use, tag, planned.to_halves ? "__clsan_made" : "__clsan_collected", expr.getType());
  if (planned.initializes && planned.is_element) {
    after += fmt::format("if ({}) {{ {} }} CLSAN_REJOIN;", "__clsan_origin_part(" + tag + ")",
                         FillTags(*planned.initializes, tag));
  } else if (planned.initializes) {
    after += FillTags(*planned.initializes, tag);
  }
  if (planned.returns) after += fmt::format("__clsan->returned_tag = {};", tag);
  return fmt::format("({{ {0} = 0; {1} __clsan_collected = {2}({3}); {4} __clsan_collected; }})", tag,
                     spell_.Type(expr.getType()),
                     expr.getType()->isScalarType() ? "(" + spell_.Type(expr.getType()) + ")" : "", text,
                     after);
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const ClearTags& planned) const {
  return fmt::format(
      "({{ {0} __clsan_cleared = ({1}); __clsan_write_tags(__clsan->tags, {2}.tags, {2}.size, 0, {2}.size, "
      "0); __clsan_cleared; }})",
      spell_.Type(expr.getType()), text, Print(planned.bounds));
}

}  // namespace clsan
