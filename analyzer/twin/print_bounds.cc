#include <fmt/format.h>

#include "analyzer/twin/printer.h"

namespace clsan {

// Where there is a generic space, its addresses are the only ones that all pointers agree on.
std::string Printer::AddressOf(const std::string& pointer, Space space) const {
  const bool generic = source_.unit.dialect.generic && space != Space::kConstant;
  return fmt::format("(size_t){}({})", generic ? "(const volatile void*)" : "", pointer);
}

std::string Printer::Print(const Bounds& bounds) const {
  switch (bounds.kind) {
    case Bounds::kNull:
      return "CLSAN_NULL";
    case Bounds::kLost:
      return "CLSAN_LOST";
    case Bounds::kAnywhere:
      return "CLSAN_ANYWHERE";
    case Bounds::kSampler:
      return fmt::format("__clsan_object({}, 0, 0)", bounds.number);
    case Bounds::kHeld:
      return fmt::format("__clsan_bounds{}", bounds.number);
    case Bounds::kReturned:
      return "__clsan->returned";
    case Bounds::kVariable:
      break;
  }
  const DeclaredObject& object = program_.object(bounds.number);
  std::string text =
      fmt::format("CLSAN_DECLARED({}, {}, {})", AddressOf("&" + spell_.Name(*bounds.variable), object.space),
                  object.size, bounds.number);
  if (plan_.tags.contains(bounds.variable))
    return fmt::format("__clsan_tagged({}, {})", text, PlaceText(*bounds.variable));
  if (!bounds.shadow_offset) return text;
  return fmt::format("__clsan_in_group(__clsan, {}, {} >> CLSAN_LOCAL_SHIFT)", text, *bounds.shadow_offset);
}

// An expression that lists an object, if any lost pointer could lead into it.
std::string Printer::Listing(uint32_t object, const std::string& bounds) const {
  const auto listed = plan_.listed.find(object);
  if (listed == plan_.listed.end()) return "(void)0";
  return fmt::format("__clsan->objects[{}] = {}", listed - plan_.listed.begin(), bounds);
}

// A statement expression would end the life of a literal inside it.
std::string Printer::Storage() const {
  std::string text;
  for (const Expr* stored : own().stored) {
    const uint32_t object = program_.ObjectOf(stored);
    text += fmt::format("CLSAN_STORAGE({}, {}, {});\n", object, program_.object(object).size,
                        context().getTypeAlignInChars(stored->getType()).getQuantity());
  }
  return text;
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const KeepBounds& planned) const {
  return fmt::format("({{ {type} __clsan_kept = ({type})({value}); {to} = {from}; __clsan_kept; }})",
                     fmt::arg("type", spell_.Type(expr.getType())), fmt::arg("value", text),
                     fmt::arg("to", Print(planned.to)), fmt::arg("from", Print(planned.from)));
}

std::string Printer::Wrap(const Expr& expr, const std::string& text, const Locate& planned) {
  const DeclaredObject& object = program_.object(planned.object);
  std::string steps;
  if (IsStringLiteral(&expr)) {
    steps = fmt::format("{0} __clsan_place = ({0})&({1});", spell_.Pointer(expr.getType()), text);
  } else {
    // Compilers disagree on a literal's address space, so its address is never taken.
    const bool is_array = expr.getType()->isArrayType();
    steps = fmt::format(
        "{type} __clsan_temporary = {value}; __typeof__(&__clsan_temporary) __clsan_place = "
        "(__typeof__(&__clsan_temporary))CLSAN_STORE({object}, __clsan_temporary);",
        fmt::arg("type", planned.defines_its_type && !is_array ? "__auto_type" : spell_.Type(expr.getType())),
        fmt::arg("value",
                 is_array ? Text(cast<clang::CompoundLiteralExpr>(expr).getInitializer()) : "(" + text + ")"),
        fmt::arg("object", planned.object));
  }
  const std::string holder = Print(planned.to);
  return fmt::format("*({{ {} {} = CLSAN_DECLARED({}, {}, {}); {}; __clsan_place; }})", steps, holder,
                     AddressOf("__clsan_place", object.space), object.size, planned.object,
                     Listing(planned.object, holder));
}

std::string Printer::Wrap(const Expr&, const std::string& text, const Enlist& planned) const {
  return fmt::format("({}, {})", Listing(planned.object, Print(planned.bounds)), text);
}

}  // namespace clsan
