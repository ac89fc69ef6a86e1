// Loads, stores, updates, divisions and subscripts that are written with operators. In short, `p[i] += x`
// becomes
//
//   ({ *(pointer = &p[i], bounds = ..., value = fits ? *pointer : salvage, &value) += x;
//      if (fits) *pointer = value; else salvage; })
#include <fmt/format.h>

#include "analyzer/twin/printer.h"

namespace clsan {

Printer::Operand Printer::OperandOf(const Check& check, unsigned number) const {
  const std::string pointer = fmt::format("__clsan_pointer{}", number);
  return {check, pointer, fmt::format("__clsan_object{}", number), AddressOf(pointer, check.site->space)};
}

// An expression that sets the operand's variables.
std::string Printer::Evaluate(const Operand& operand, const std::string& pointer) const {
  const Check& check = operand.check;
  std::string bounds = Print(check.bounds);
  if (plan_.MayBeLost(check.site->space) &&
      (check.bounds.kind == Bounds::kLost || check.bounds.kind == Bounds::kHeld)) {
    bounds = fmt::format("__clsan_find{}(__clsan, {}, {}, {})", static_cast<int>(check.site->space), bounds,
                         operand.address, std::max<uint64_t>(check.site->size, 1));
  }
  std::string text = fmt::format("{} = {}, {} = {}", operand.pointer, pointer, operand.bounds, bounds);
  if (!check.may_be_write_only) return text;
  return text +
         fmt::format(", ({{ __clsan_check_readable(__clsan, {}, {}, {}, {}); CLSAN_REJOIN; (void)0; }})",
                     check.counter, operand.bounds, operand.address,
                     std::max<uint64_t>(check.site->size, check.site->alignment));
}

std::string Printer::Fits(const Operand& operand) {
  const Site& site = *operand.check.site;
  return fmt::format("CLSAN_FITS({}, {}, {}, {}, {})", operand.bounds, operand.address, site.size,
                     std::countr_zero(site.alignment), site.writes);
}

// What notes an access in the shadow memory: expressions, each with a comma. `stored` names the value of a
// store.
std::string Printer::Watch(const Operand& operand, const std::string& stored, const Lvalue* lvalue) {
  const Site& site = *operand.check.site;
  if (!operand.check.is_watched) return "";
  std::string how = site.atomic ? "CLSAN_ATOMIC" : "0";
  if (site.reads) how += " | CLSAN_READS";
  if (site.writes) how += " | CLSAN_WRITES";
  // Padding and unused lanes may be copied, so a whole struct or vector need only be defined in part.
  if (lvalue ? !lvalue->type->isScalarType() && lvalue->lanes.empty()
             : site.lane_size && site.size > site.lane_size)
    how += " | CLSAN_WHOLE";
  if (lvalue && lvalue->selects && lvalue->lanes.empty()) how += " | CLSAN_SOME_LANE";
  const auto watch = [&](uint64_t begin, uint64_t end) {
    const std::string hash =
        stored.empty()
            ? "0"
            : fmt::format("__clsan_hash((__private const uchar*)&{} + {}, {})", stored, begin, end - begin);
    return fmt::format("__clsan_watch(__clsan, {}, {}, {} + {}, {}, {}, {}), ", operand.check.counter,
                       operand.bounds, operand.address, begin, end - begin, how, hash);
  };
  if (!lvalue || lvalue->lanes.empty()) return watch(site.used_begin, site.used_end);
  std::string text;
  for (const uint64_t lane : std::set(lvalue->lanes.begin(), lvalue->lanes.end())) {
    if (lane * site.lane_size < site.used_end)
      text += watch(lane * site.lane_size, (lane + 1) * site.lane_size);
  }
  return text;
}

// Private memory, all zero, that stands in for an access that does not fit.
std::string Printer::DeclareCopy(const Operand& operand, const std::string& type) {
  const Site& site = *operand.check.site;
  return fmt::format(
      "union {{ uchar bytes[{}] __attribute__((aligned({}))); {} value; }} __clsan_copy = {{{{0}}}};",
      std::max<uint64_t>(site.size, site.alignment), site.alignment, type);
}

// Reports such an access, and moves what is valid of it between memory and the copy.
std::string Printer::Salvage(const Operand& operand, bool stores) {
  const Site& site = *operand.check.site;
  return fmt::format(
      "__clsan_salvage{}(__clsan, {}, {}, {}, ({} uchar*){}, __clsan_copy.bytes, {}, CLSAN_SHAPE({}, {}, {}, "
      "{}));",
      static_cast<int>(site.space), operand.check.counter, operand.bounds, operand.address,
      Keyword(site.space), operand.pointer, site.size, site.lane_size, std::min(site.alignment, 1U << 13),
      stores, site.writes);
}

// Stores `__clsan_value`, or only its `lanes`: other work-items may own the rest.
std::string Printer::Store(const Operand& operand, const std::string& type, const std::string& lanes,
                           const Lvalue* lvalue) {
  return fmt::format(
      "if ({fits}) {watch}(*{pointer}){lanes} = __clsan_value{lanes}; "
      "else {{ {copy} __clsan_copy.value = __clsan_value; {salvage} }} CLSAN_REJOIN;",
      fmt::arg("fits", Fits(operand)), fmt::arg("watch", Watch(operand, "__clsan_value", lvalue)),
      fmt::arg("pointer", operand.pointer), fmt::arg("lanes", lanes),
      fmt::arg("copy", DeclareCopy(operand, type)), fmt::arg("salvage", Salvage(operand, true)));
}

// How an lvalue selects lanes of a whole vector. Subscripts are evaluated before the vector is loaded.
struct Printer::Selection {
  std::string declare, evaluate, suffix;
  int subscripts = 0;
};

void Printer::Select(const Expr* lvalue, const Expr* whole, Selection& selection) {
  lvalue = lvalue->IgnoreParens();
  if (lvalue == whole) return;
  if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(lvalue)) {
    Select(subscript->getBase(), whole, selection);
    const std::string lane = fmt::format("__clsan_lane{}", selection.subscripts++);
    selection.declare += fmt::format(" uint {};", lane);
    selection.evaluate += fmt::format(", {} = ({})", lane, Text(subscript->getIdx()));
    selection.suffix += fmt::format("[{}]", lane);
    return;
  }
  const auto* swizzle = cast<clang::ExtVectorElementExpr>(lvalue);
  Select(swizzle->getBase(), whole, selection);
  selection.suffix += "." + swizzle->getAccessor().getName().str();
}

// The steps of an access, all of which go through `__clsan_pointer0` and `__clsan_value`.
struct Printer::AccessSteps {
  std::string declare, evaluate, load, store;
  std::string lanes;          // What selects from the value.
  std::string before, after;  // Statements for its tags.
};

void Printer::AddTagSteps(const Expr& expr, const Lvalue& lvalue, const AccessTags& planned,
                          AccessSteps& steps) const {
  const std::string tag = Collector(planned.collector);
  steps.before = tag + " = 0;";
  if (planned.place && ValueFlow::PassedOnBy(expr))
    steps.evaluate += fmt::format(", {0} = __clsan_merge({0}, {1})", tag, ReadTags(*planned.place, lvalue));
  if (!TargetOf(&expr)) return;
  if (planned.place) steps.after = WriteTags(*planned.place, lvalue, tag);
  // A generic pointer that has tags leads to a private variable.
  const bool may_be_private = planned.place && !planned.place->variable;
  steps.after += UseTag(
      planned.use, may_be_private ? fmt::format("{} * !{}.tags", tag, Print(planned.place->bounds)) : tag,
      "__clsan_value" + steps.lanes, expr.getType());
}

Printer::AccessSteps Printer::StepsOf(const Expr& expr, const CheckedAccess& planned) {
  const Lvalue& lvalue = planned.lvalue;
  const std::string type = spell_.Type(lvalue.type);
  Selection selection;
  Select(AccessedLvalue(&expr), lvalue.whole, selection);
  // The pointer has lost what the lvalue knew: that it is in a union, or in a packed struct.
  const std::string pointer = fmt::format("{} {}__clsan_type*", Keyword(SpaceOf(lvalue.type)),
                                          lvalue.type.isVolatileQualified() ? "volatile " : "");
  const std::string address =
      fmt::format("({}){}({})", pointer, lvalue.whole_is_pointer ? "" : "&", Text(lvalue.whole));
  const std::string stored_lanes = lvalue.lanes.empty() ? "" : selection.suffix;
  AccessSteps steps{
      .declare = fmt::format(
          "typedef {} __clsan_type __attribute__((may_alias, aligned({}))); {} __clsan_pointer0;{}", type,
          lvalue.alignment, pointer, selection.declare),
      .evaluate = fmt::format("__clsan_pointer0 = {}{}", address, selection.evaluate),
      .load = "*__clsan_pointer0",
      .store = fmt::format("(*__clsan_pointer0){0} = __clsan_value{0};", stored_lanes),
      .lanes = selection.suffix};
  if (planned.check) steps.evaluate = Evaluate(OperandOf(*planned.check), address) + selection.evaluate;
  if (planned.tags) AddTagSteps(expr, lvalue, *planned.tags, steps);
  if (!planned.check) return steps;
  const Operand operand = OperandOf(*planned.check);
  const bool writes = planned.check->site->writes;
  steps.declare += fmt::format(" __clsan_bounds {};", operand.bounds);
  steps.load = fmt::format("{} ? ({}*{}) : ({{ {} {} __clsan_copy.value; }})", Fits(operand),
                           writes ? "" : Watch(operand, "", &lvalue), operand.pointer,
                           DeclareCopy(operand, type), Salvage(operand, false));
  if (writes) steps.store = Store(operand, type, stored_lanes, &lvalue);
  return steps;
}

// The operator itself works on a copy, which is fetched where the original lvalue would have been.
std::string Printer::PrintChange(const Expr& expr, const CheckedAccess& planned, const AccessSteps& steps) {
  const auto* binary = dyn_cast<clang::BinaryOperator>(&expr);
  const bool reads = !binary || binary->isCompoundAssignmentOp() || planned.lvalue.selects;
  const std::string fetch = steps.evaluate + (reads ? ", __clsan_value = " + steps.load : "");
  if (planned.update)
    return PrintOperation(expr, *planned.update, fetch + "; CLSAN_REJOIN;", "__clsan_value" + steps.lanes);
  const std::string target = fmt::format("(*({}, &__clsan_value)){}", fetch, steps.lanes);
  if (binary) return fmt::format("{} {} {}", target, binary->getOpcodeStr().str(), Text(binary->getRHS()));
  const auto& unary = cast<clang::UnaryOperator>(expr);
  const char* step = unary.isIncrementOp() ? "++" : "--";
  return unary.isPostfix() ? target + step : step + target;
}

std::string Printer::Print(const Expr& expr, const CheckedAccess& planned) {
  const AccessSteps steps = StepsOf(expr, planned);
  const std::string type = spell_.Type(planned.lvalue.type);
  if (!TargetOf(&expr)) {
    return fmt::format("({{ {} {}; {} __clsan_value = {}; CLSAN_REJOIN; __clsan_value{}; }})",
                       steps.declare + steps.before, steps.evaluate, type, steps.load, steps.lanes);
  }
  const bool yields = !program_.IsDiscarded(&expr);
  return fmt::format("({{ {declare} {type} __clsan_value; {keep}({change}); {store} {result}; }})",
                     fmt::arg("declare", steps.declare + steps.before), fmt::arg("type", type),
                     fmt::arg("keep", yields ? spell_.Type(expr.getType()) + " __clsan_result = " : ""),
                     fmt::arg("change", PrintChange(expr, planned, steps)),
                     fmt::arg("store", steps.store + steps.after),
                     fmt::arg("result", yields ? "__clsan_result" : "(void)0"));
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const GuardDivisor& planned) const {
  return fmt::format(
      "({{ {type} __clsan_divisor = ({value}); if (!CLSAN_LIKELY(!{any}(__clsan_divisor == ({type})0))) {{ "
      "__clsan_fault(__clsan, {counter}, 0, 0, 0); "
      "__clsan_divisor = __clsan_divisor == ({type})0 ? ({type})1 : __clsan_divisor; }} CLSAN_REJOIN; "
      "__clsan_divisor; }})",
      fmt::arg("type", spell_.Type(expr.getType())), fmt::arg("value", text),
      fmt::arg("any", expr.getType()->isVectorType() ? "any" : ""), fmt::arg("counter", planned.counter));
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const GuardIndex& planned) const {
  return Yield("", expr.getType(),
               fmt::format("__clsan_index(__clsan, {}, ({}), CLSAN_SIZE({}), {})", planned.counter, text,
                           planned.count, planned.only_warns));
}

}  // namespace clsan
