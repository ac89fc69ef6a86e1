// printf by the rules of OpenCL C, which differ from those of C that Clang checks.
#include <fmt/format.h>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

using llvm::StringRef;

struct Conversion {
  StringRef text;
  bool starred = false;
  unsigned lanes = 0;  // Without a vector specifier, 0.
  bool has_vector = false;
  StringRef length;
  char letter = 0;

  bool is_integer() const { return StringRef("diouxX").contains(letter); }
  bool is_float() const { return StringRef("fFeEgGaA").contains(letter); }
  uint64_t element_size() const { return length == "hh" ? 1 : length == "h" ? 2 : length == "l" ? 8 : 4; }
};

// `rest` starts at a percent sign.
Conversion TakeConversion(StringRef& rest) {
  Conversion conversion;
  StringRef tail = rest.drop_front().ltrim("-+ #0");
  const StringRef sizes = tail.take_while([](char c) { return llvm::isDigit(c) || c == '.' || c == '*'; });
  conversion.starred = sizes.contains('*');
  tail = tail.drop_front(sizes.size());
  conversion.has_vector = tail.consume_front("v");
  if (conversion.has_vector) tail.consumeInteger(10, conversion.lanes);
  conversion.length = tail.take_while([](char c) { return StringRef("hlLjztq").contains(c); });
  tail = tail.drop_front(conversion.length.size());
  conversion.letter = tail.empty() ? '\0' : tail.front();
  conversion.text = rest.take_front(rest.size() - tail.size() + 1);
  rest = rest.drop_front(conversion.text.size());
  return conversion;
}

// Why OpenCL C does not define a conversion; empty if it does.
std::string Flaw(const Conversion& conversion, int version) {
  const StringRef length = conversion.length;
  const bool numeric = conversion.is_integer() || conversion.is_float();
  if (conversion.letter == 0) return "is cut short";
  if (!numeric && !StringRef("csp").contains(conversion.letter)) return "is no conversion of OpenCL C";
  if (conversion.starred)
    return "takes its width or precision from an argument, which OpenCL C does not allow";
  if (!numeric)
    return conversion.has_vector || !length.empty() ? "takes neither a vector specifier nor a length modifier"
                                                    : "";
  if (version >= 310 && !conversion.has_vector && conversion.is_integer() && (length == "z" || length == "t"))
    return "";
  if (!llvm::is_contained({"", "hh", "h", "hl", "l"}, length))
    return fmt::format("has the length modifier {}, which OpenCL C lacks", length.str());
  if (conversion.has_vector) {
    if (!llvm::is_contained({2U, 3U, 4U, 8U, 16U}, conversion.lanes))
      return "needs a vector size of 2, 3, 4, 8 or 16";
    if (length.empty()) return "has a vector specifier but no length modifier, which is undefined";
    return conversion.is_float() && length == "hh" ? "has a length modifier that fits no floating type" : "";
  }
  if (length == "hl") return "has the length modifier hl, which is only for vectors";
  return conversion.is_float() && !length.empty() && length != "l"
             ? "has a length modifier that a scalar float does not take"
             : "";
}

struct Operand {
  QualType written, element;
  unsigned lanes = 0;
  uint64_t element_size = 0;

  Operand(const ASTContext& context, const Expr* argument)
      : written(argument->IgnoreParenImpCasts()->getType()), element(argument->getType()) {
    if (const auto* vector = element->getAs<clang::VectorType>()) {
      lanes = vector->getNumElements();
      element = vector->getElementType();
    }
    element_size = SizeOf(context, element);
  }

  bool Fits(const Conversion& conversion) const {
    if (lanes != conversion.lanes) return false;
    if (conversion.letter == 'p' || conversion.letter == 's') return element->isPointerType();
    if (conversion.is_float())
      return element->isFloatingType() && (!lanes || element_size == conversion.element_size());
    if (!element->isIntegralOrEnumerationType()) return false;
    if (conversion.length == "z" || conversion.length == "t") return true;
    return lanes ? element_size == conversion.element_size()
                 : (element_size == 8) == (conversion.length == "l");
  }

  std::string Advice() const {
    if (element->isPointerType()) return "print a pointer with %p";
    if (!element->isArithmeticType() && !element->isEnumeralType()) return "print its members one by one";
    const char letter = element->isFloatingType()                     ? 'f'
                        : element->isSignedIntegerOrEnumerationType() ? 'd'
                                                                      : 'u';
    if (lanes)
      return fmt::format("use %v{}{}{}", lanes,
                         element_size == 1   ? "hh"
                         : element_size == 2 ? "h"
                         : element_size == 4 ? "hl"
                                             : "l",
                         letter);
    if (letter != 'f' && element_size == 8)
      return fmt::format("use %l{}, or cast the argument to int", letter);
    return fmt::format("use %{}", letter);
  }
};

const clang::StringLiteral* FormatOf(const Expr* expr) {
  expr = expr->IgnoreParenCasts();
  const VarDecl* variable = VariableOf(expr);
  if (variable && variable->getAnyInitializer() && SpaceOf(variable->getType()) == Space::kConstant)
    return FormatOf(variable->getAnyInitializer());
  return dyn_cast<clang::StringLiteral>(expr);
}

class PrintfChecker {
 public:
  PrintfChecker(const SourceUnit& unit, const std::string& kernel, std::vector<SourceFinding>& findings)
      : unit_(unit), kernel_(kernel), findings_(findings) {}

  void Check(const CallExpr& call) {
    const clang::StringLiteral* format = FormatOf(call.getArg(0));
    if (!format || !format->isOrdinary()) return;
    const unsigned given = call.getNumArgs() - 1;
    unsigned used = 0;
    StringRef first_unserved;
    for (StringRef rest = format->getString().split('\0').first;
         !(rest = rest.substr(rest.find('%'))).empty();) {
      if (rest.consume_front("%%")) continue;
      const Conversion conversion = TakeConversion(rest);
      const Expr* argument = ++used <= given ? call.getArg(used) : nullptr;
      if (used == given + 1) first_unserved = conversion.text;
      if (const std::string flaw = Flaw(conversion, unit_.unit.dialect.version); !flaw.empty()) {
        // What it consumes is anybody's guess, so the rest cannot be judged.
        return Add(SourceFault::kPrintfFormat, &call, fmt::format("{} {}", conversion.text.str(), flaw),
                   argument && !conversion.starred ? Operand(unit_.context(), argument).Advice() : "");
      }
      if (argument) CheckArgument(conversion, used, argument);
    }
    const std::string counts =
        fmt::format("the format has {} conversions, and the call passes {} values", used, given);
    if (used > given)
      Add(SourceFault::kPrintfTooFew, &call, fmt::format("{}, so {} has none", counts, first_unserved.str()),
          "");
    if (used < given) Add(SourceFault::kPrintfTooMany, call.getArg(used + 1), counts, "");
  }

 private:
  void CheckArgument(const Conversion& conversion, unsigned position, const Expr* argument) {
    const Operand operand(unit_.context(), argument);
    const std::string type = DisplayName(unit_.context(), operand.written);
    if (!operand.Fits(conversion)) {
      const auto* call = dyn_cast<CallExpr>(argument->IgnoreParenImpCasts());
      // Clang's built-in table spells the result of get_global_id and its like as unsigned long.
      const bool is_size = call && operand.element_size == 8 && ClassifyBuiltin(*call).Has(Builtin::kQuery);
      const std::string bits = operand.element->isIntegerType() && !operand.lanes
                                   ? fmt::format(" ({} bits)", operand.element_size * 8)
                                   : "";
      Add(SourceFault::kPrintfType, argument,
          fmt::format("{} does not take value {}, of type {}{}", conversion.text.str(), position,
                      is_size ? "size_t" : type, bits),
          conversion.letter == 's' ? "" : operand.Advice());
    } else if (conversion.letter == 's' && SpaceOf(operand.element->getPointeeType()) != Space::kConstant) {
      Add(SourceFault::kPrintfString, argument,
          fmt::format("{} takes only a string literal, but value {} is a {}", conversion.text.str(), position,
                      type),
          "print the characters in a loop with %c");
    }
  }

  void Add(SourceFault fault, const Expr* at, const std::string& problem, std::string hint) {
    const SourcePlace place = unit_.PlaceOf(at);
    findings_.push_back(
        {fault, kernel_,
         fmt::format("printf {}at line {}: {}", kernel_.empty() ? "" : "in kernel " + kernel_ + " ",
                     place.line, problem),
         std::move(hint), place});
  }

  const SourceUnit& unit_;
  const std::string& kernel_;
  std::vector<SourceFinding>& findings_;
};

}  // namespace

void CheckPrintfCalls(const Program& program, const Function& function, const std::string& kernel,
                      std::vector<SourceFinding>& findings) {
  ForEachInside(function.declaration->getBody(), [&](const Stmt* stmt) {
    const Builtin* builtin = program.BuiltinOf(stmt);
    if (builtin && builtin->role == Builtin::kPrintf && cast<CallExpr>(stmt)->getNumArgs() > 0)
      PrintfChecker(*function.unit, kernel, findings).Check(*cast<CallExpr>(stmt));
  });
}

}  // namespace clsan
