// Loads, stores, updates and divisions that are written with operators.
#include <fmt/format.h>

#include "analyzer/twin/rewriter.h"

namespace clsan {

std::string Rewriter::Check::Name(std::string_view role) const {
  return fmt::format("__clsan_{}{}", role, number);
}

std::string Rewriter::Check::Fits() const {
  return fmt::format("CLSAN_LIKELY(__clsan_fits({}, {}, {}, {}, {}))", bounds, address, site.size,
                     std::countr_zero(site.alignment), site.writes);
}

Rewriter::Check Rewriter::Begin(uint32_t site, const std::string& pointer_type, const std::string& pointer,
                                const std::string& bounds) {
  Check check{program_.sites[site], site, plan_.CounterOf(site).value_or(0)};
  check.pointer = check.Name("pointer");
  check.bounds = check.Name("object");
  check.address = AddressOf(check.pointer, check.site.space);
  check.declare = fmt::format("{} {}; __clsan_bounds {};", pointer_type, check.pointer, check.bounds);
  check.evaluate =
      fmt::format("{} = ({})({}); {} = {};", check.pointer, pointer_type, pointer, check.bounds, bounds);
  if (plan_.MayBeLost(check.site.space) && !bounds.starts_with("__clsan_object(") &&
      !bounds.starts_with("__clsan_in_group(")) {
    check.evaluate += fmt::format(
        " if ({0}.object == CLSAN_LOST_OBJECT) {0} = __clsan_find{1}(__clsan, {2}, {3});", check.bounds,
        static_cast<int>(check.site.space), check.address, std::max<uint64_t>(check.site.size, 1));
  }
  return check;
}

std::string Rewriter::Check::DeclareCopy(const std::string& type) const {
  return fmt::format("union {{ ulong words[{}]; {} value; }} {};", (site.size + 7) / 8, type, Name("copy"));
}

// Moves what it can of an access that does not fit between memory and the check's copy.
std::string Rewriter::Salvage(const Check& check, bool stores) {
  const Site& site = check.site;
  plan_.salvaged_spaces.insert(site.space);
  const uint32_t shape = site.lane_size << 16 | std::min(site.alignment, 1U << 13) << 2 |
                         uint32_t{stores} << 1 | uint32_t{site.writes};
  return fmt::format("__clsan_salvage{}(__clsan, {}, {}, {}, ({} uchar*){}, {}.words, {}, {:#x});",
                     static_cast<int>(site.space), check.counter, check.bounds, check.address,
                     Keyword(site.space), check.pointer, check.Name("copy"), site.size, shape);
}

// Stores the check's value, or only its `lanes`.
std::string Rewriter::Store(const Check& check, const std::string& type, const std::string& lanes,
                            const Lvalue* lvalue) {
  const std::string value = check.Name("value");
  return fmt::format("if ({0}) {1}(*{2}){3} = {4}{3}; else {{ {5} {6}.value = {4}; {7} }}", check.Fits(),
                     Watch(check, value, lvalue), check.pointer, lanes, value, check.DeclareCopy(type),
                     check.Name("copy"), Salvage(check, true));
}

// In a deep twin, what notes an access in the shadow memory: an expression and a comma. `stored` names
// the value of a store.
std::string Rewriter::Watch(const Check& check, const std::string& stored, const Lvalue* lvalue) {
  const Site& site = check.site;
  if (!plan_.request.deep || site.space == Space::kPrivate || site.space == Space::kConstant) return "";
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
    return fmt::format("__clsan_watch(__clsan, {}, {}, {} + {}, {}, {}, {}), ", check.counter, check.bounds,
                       check.address, begin, end - begin, how, hash);
  };
  if (!lvalue || lvalue->lanes.empty()) return watch(site.used_begin, site.used_end);
  std::string text;
  for (const uint64_t lane : std::set(lvalue->lanes.begin(), lvalue->lanes.end()))
    text += watch(lane * site.lane_size, (lane + 1) * site.lane_size);
  return text;
}

// What follows a vector to select the lanes that `lvalue` does.
std::string Rewriter::Selector(const Expr* lvalue, const Expr* whole) {
  lvalue = lvalue->IgnoreParens();
  if (lvalue == whole) return "";
  if (const auto* subscript = dyn_cast<clang::ArraySubscriptExpr>(lvalue)) {
    return fmt::format("{}[{}]", Selector(subscript->getBase(), whole), Text(subscript->getIdx()));
  }
  const auto* swizzle = cast<clang::ExtVectorElementExpr>(lvalue);
  return fmt::format("{}.{}", Selector(swizzle->getBase(), whole), swizzle->getAccessor().getName().str());
}

std::string Rewriter::Operand(const clang::BinaryOperator& operation) {
  const Expr* operand = operation.getRHS();
  const auto counter = plan_.CounterOf(program_.SiteOf(&operation, Program::kDivisor));
  if (!counter) return fmt::format("({})", Text(operand));
  return fmt::format(
      "({{ {0} __clsan_divisor = ({1}); if (!CLSAN_LIKELY(!{2}(__clsan_divisor == ({0})0))) {{ "
      "__clsan_fault(__clsan, {3}, 0, 0, 0); "
      "__clsan_divisor = __clsan_divisor == ({0})0 ? ({0})1 : __clsan_divisor; }} __clsan_divisor; }})",
      spell_(operand->getType()), Text(operand), operand->getType()->isVectorType() ? "any" : "", *counter);
}

std::string Rewriter::RewriteAccess(const Expr& access, uint32_t site) {
  const Expr* expr = AccessedLvalue(&access);
  const Lvalue lvalue = AnalyzeLvalue(context(), expr);
  const std::string bounds = lvalue.variable ? BoundsOfVariable(*lvalue.variable) : Bounds(lvalue.pointer);
  const std::string type = spell_(lvalue.type);
  // A member of a packed struct keeps its lesser alignment only through a typedef.
  const bool packed =
      lvalue.alignment < context().getTypeAlignInChars(lvalue.type.getCanonicalType()).getQuantity();
  const std::string alias = packed ? fmt::format("typedef {} __attribute__((aligned({}))) __clsan_packed{}; ",
                                                 type, lvalue.alignment, site)
                                   : "";
  const std::string pointee = packed ? fmt::format("__clsan_packed{}", site) : type;
  const Check check =
      Begin(site,
            fmt::format("{} {}{}*", pointee, Keyword(SpaceOf(lvalue.type)),
                        lvalue.type.isVolatileQualified() ? " volatile" : ""),
            fmt::format("{}({})", lvalue.whole_is_pointer ? "" : "&", Text(lvalue.whole)), bounds);
  const std::string selector = Selector(expr, lvalue.whole);
  const std::string value = check.Name("value");
  const std::string load = fmt::format("{} ? ({}*{}) : ({{ {} {} {}.value; }})", check.Fits(),
                                       check.site.writes ? "" : Watch(check, "", &lvalue), check.pointer,
                                       check.DeclareCopy(type), Salvage(check, false), check.Name("copy"));
  if (!check.site.writes) {
    // The conditional promotes a narrow type, which would choose another overload of a built-in.
    const std::string narrowing = context().isPromotableIntegerType(lvalue.type) ? "(" + type + ")" : "";
    return fmt::format("({{ {}{} {}({}); }}){}", alias, check.Setup(), narrowing, load, selector);
  }

  // Other work-items may own the other lanes, so only those selected are stored.
  const std::string store = Store(check, type, lvalue.lanes.empty() ? "" : selector, &lvalue);
  const auto* binary = dyn_cast<clang::BinaryOperator>(&access);
  if (!check.site.reads && !lvalue.selects) {
    return fmt::format("({{ {}{} {} = {}; {} {} {}; }})", alias, type, value, Operand(*binary), check.Setup(),
                       store, value);
  }

  // The operator itself works on a copy, which is fetched where the original lvalue would have been.
  const std::string target =
      fmt::format("(*({{ {} {} = {}; &{}; }})){}", check.evaluate, value, load, value, selector);
  std::string operation;
  if (binary) {
    operation = fmt::format("{} {} {}", target, binary->getOpcodeStr().str(), Operand(*binary));
  } else {
    const auto& unary = cast<clang::UnaryOperator>(access);
    const char* step = unary.isIncrementOp() ? "++" : "--";
    operation = unary.isPostfix() ? target + step : step + target;
  }
  return fmt::format("({{ {0}{1} {2} {3}; {4} {5} = ({6}); {7} {5}; }})", alias, check.declare, type, value,
                     spell_(access.getType()), check.Name("result"), operation, store);
}

}  // namespace clsan
