// Loads, stores, updates and divisions that are written with operators.
#include <fmt/format.h>

#include "analyzer/twin/rewriter.h"

namespace clsan {

std::string Rewriter::Check::Name(std::string_view role) const { return fmt::format("__clsan_{}{}", role, number); }

std::string Rewriter::Check::Fits() const {
  return fmt::format("__clsan_fits({}, {}, {}, {}, {})", bounds, address, site.size, site.alignment, site.writes);
}

Rewriter::Check Rewriter::Begin(uint32_t site, const std::string& pointer_type, const std::string& pointer, const std::string& bounds) {
  Check check{program_.sites[site], site, plan_.CounterOf(site).value_or(0)};
  check.pointer = check.Name("pointer");
  check.bounds = check.Name("object");
  check.address = AddressOf(check.pointer, check.site.space);
  check.declare = fmt::format("{} {}; __clsan_bounds {};", pointer_type, check.pointer, check.bounds);
  check.evaluate = fmt::format("{} = ({})({}); {} = {};", check.pointer, pointer_type, pointer, check.bounds, bounds);
  if (plan_.MayBeLost(check.site.space) && !bounds.starts_with("__clsan_object(")) {
    check.evaluate += fmt::format(" if ({0}.object == CLSAN_LOST_OBJECT) {0} = __clsan_find{1}(__clsan, {2}, {3});", check.bounds,
                                  static_cast<int>(check.site.space), check.address, std::max<uint64_t>(check.site.size, 1));
  }
  return check;
}

std::string Rewriter::Salvage(const Check& check, const std::string& copy, bool stores) {
  const Site& site = check.site;
  plan_.salvaged_spaces.insert(site.space);
  const uint32_t shape = site.lane_size << 16 | std::min(site.alignment, 1U << 13) << 2 | uint32_t{stores} << 1 | uint32_t{site.writes};
  return fmt::format("__clsan_salvage{}(__clsan, {}, {}, {}, ({} uchar*){}, (__private uchar*)&{}, {}, {:#x});", static_cast<int>(site.space),
                     check.counter, check.bounds, check.address, Keyword(site.space), check.pointer, copy, site.size, shape);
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
      "({{ {0} __clsan_divisor = ({1}); if (!CLSAN_LIKELY(!{2}(__clsan_divisor == ({0})0))) {{ __clsan_fault(__clsan, {3}, 0, 0, 0); "
      "__clsan_divisor = __clsan_divisor == ({0})0 ? ({0})1 : __clsan_divisor; }} __clsan_divisor; }})",
      spell_(operand->getType()), Text(operand), operand->getType()->isVectorType() ? "any" : "", *counter);
}

std::string Rewriter::RewriteAccess(const Expr& access, uint32_t site) {
  const Expr* expr = AccessedLvalue(&access);
  const Lvalue lvalue = AnalyzeLvalue(context(), expr);
  const std::string bounds = lvalue.variable ? BoundsOfVariable(*lvalue.variable) : Bounds(lvalue.pointer);
  const std::string type = spell_(lvalue.type);
  // A member of a packed struct keeps its lesser alignment only through a typedef.
  const bool packed = lvalue.alignment < context().getTypeAlignInChars(lvalue.type.getCanonicalType()).getQuantity();
  const std::string alias = packed ? fmt::format("typedef {} __attribute__((aligned({}))) __clsan_packed{}; ", type, lvalue.alignment, site) : "";
  const std::string pointee = packed ? fmt::format("__clsan_packed{}", site) : type;
  const Check check = Begin(site, fmt::format("{} {}{}*", pointee, Keyword(SpaceOf(lvalue.type)), lvalue.type.isVolatileQualified() ? " volatile" : ""),
                            fmt::format("{}({})", lvalue.whole_is_pointer ? "" : "&", Text(lvalue.whole)), bounds);
  const std::string selector = Selector(expr, lvalue.whole);
  const std::string value = check.Name("value");
  const std::string copy = check.Name("copy");
  const std::string load = fmt::format("{} ? *{} : ({{ {} {}; {} {}; }})", check.Fits(), check.pointer, type, copy, Salvage(check, copy, false), copy);
  if (!check.site.writes) return fmt::format("({{ {}{} {}; }}){}", alias, check.Setup(), load, selector);

  // Other work-items may own the other lanes, so only those selected are stored.
  const std::string stored = lvalue.lanes.empty() ? "" : selector;
  const std::string store = fmt::format("if ({}) (*{}){} = {}{}; else {{ {} {} = {}; {} }}", check.Fits(), check.pointer, stored, value, stored,
                                        type, copy, value, Salvage(check, copy, true));
  const auto* binary = dyn_cast<clang::BinaryOperator>(&access);
  if (!check.site.reads && !lvalue.selects) {
    return fmt::format("({{ {}{} {} = {}; {} {} {}; }})", alias, type, value, Operand(*binary), check.Setup(), store, value);
  }

  // The operator itself works on a copy, which is fetched where the original lvalue would have been.
  const std::string target = fmt::format("(*({{ {} {} = {}; &{}; }})){}", check.evaluate, value, load, value, selector);
  std::string operation;
  if (binary) {
    operation = fmt::format("{} {} {}", target, binary->getOpcodeStr().str(), Operand(*binary));
  } else {
    const auto& unary = cast<clang::UnaryOperator>(access);
    const char* step = unary.isIncrementOp() ? "++" : "--";
    operation = unary.isPostfix() ? target + step : step + target;
  }
  return fmt::format("({{ {0}{1} {2} {3}; {4} {5} = ({6}); {7} {5}; }})", alias, check.declare, type, value, spell_(access.getType()),
                     check.Name("result"), operation, store);
}

}  // namespace clsan
