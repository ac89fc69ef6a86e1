// Arithmetic. The operands go into variables, a test looks at them, and the operation itself follows
// unchanged:
//
//   ({ const int a = ..., b = ...; if (a + b would overflow) report; a + b; })
#include <fmt/format.h>

#include "analyzer/twin/printer.h"
#include "common/text.h"

namespace clsan {
namespace {

// What is true, in some lane, where the operation goes wrong; and the two words that its report carries.
struct Test {
  std::string setup, fails, first = "0", second = "0";
};

Test OverflowTest(const ASTContext& context, const Operation& operation, std::vector<std::string> operands,
                  bool is_update) {
  const std::string type = Sibling(context, operation.type, 'i');
  const bool is_unary = operands.size() == 1;
  Test test{.first = operands.front(), .second = operands.back()};
  if (is_unary) operands.insert(is_update ? operands.end() : operands.begin(), is_update ? "1" : "0");
  const uint64_t top_bit = context.getTypeSize(ElementOf(operation.type)) - 1;
  test.setup =
      fmt::format("const {0} __clsan_left = {1}, __clsan_right = {2};", type, operands[0], operands[1]);
  if (operation.overflowing == clang::BO_Div || operation.overflowing == clang::BO_Rem) {
    test.fails = fmt::format("(__clsan_left == ({0})1 << {1}) & (__clsan_right == ({0})-1)", type, top_bit);
    return test;
  }
  test.setup +=
      fmt::format(" const {0} __clsan_wrapped = as_{0}(as_u{0}(__clsan_left) {1} as_u{0}(__clsan_right));",
                  type, clang::BinaryOperator::getOpcodeStr(operation.overflowing).str());
  if (operation.overflowing == clang::BO_Mul) {
    test.fails = fmt::format("mul_hi(__clsan_left, __clsan_right) != __clsan_wrapped >> {}", top_bit);
  } else {
    test.fails =
        fmt::format("((__clsan_left ^ __clsan_wrapped) & (__clsan_right ^ {})) < ({})0",
                    operation.overflowing == clang::BO_Add ? "__clsan_wrapped" : "__clsan_left", type);
  }
  return test;
}

Test Test24Bits(const std::vector<std::string>& operands) {
  return {.fails = fmt::format("({0} << 8 >> 8 != {0}) | ({1} << 8 >> 8 != {1})", operands[0], operands[1]),
          .first = operands[0],
          .second = operands[1]};
}

// `real` may be of halves, which cannot hold the limits.
Test RangeTest(const ASTContext& context, const Operation& operation, const std::string& real,
               QualType integer) {
  const bool is_double = SizeOf(context, ElementOf(operation.type)) == sizeof(double);
  const std::string type = (is_double ? "double" : "float") +
                           (operation.type->isVectorType() ? std::to_string(LaneCount(operation.type)) : "");
  const std::string& mode = operation.rounding;
  const bool is_signed = integer->isSignedIntegerOrEnumerationType();
  const uint64_t bits = context.getTypeSize(integer) - is_signed;
  return {.setup = fmt::format("const {0} __clsan_real = {1}({2}), __clsan_whole = {3}(__clsan_real);", type,
                               ConversionTo(type), real,
                               mode == "_rte"   ? "rint"
                               : mode == "_rtp" ? "ceil"
                               : mode == "_rtn" ? "floor"
                                                : "trunc"),
          .fails = fmt::format("!((__clsan_whole >= ({0}){1}) & (__clsan_whole < ({0})0x1p{2}f))", type,
                               is_signed ? fmt::format("-0x1p{}f", bits) : "0", bits),
          .first = is_double ? "as_ulong(__clsan_real)" : "as_uint(__clsan_real)"};
}

}  // namespace

std::string Printer::PrintOperation(const Expr& expr, const CheckedOperation& planned,
                                    const std::string& fetch, const std::string& target) {
  const Operation& operation = planned.operation;
  const bool is_update = !target.empty();
  const bool is_real = operation.kind == SiteKind::kRealResult;
  std::string steps = is_real && !is_update ? Collector(planned.collector) + " = 0; " : "";
  std::vector<std::string> operands(is_update, target);
  for (const Expr* operand : operation.operands) {
    operands.push_back(fmt::format("__clsan_operand{}", operands.size()));
    steps += fmt::format("const {0} {1} = ({0})({2}); ", spell_.Type(operand->getType()), operands.back(),
                         Text(operand));
  }
  steps += fetch;
  if (is_real) {
    if (is_update) steps += fmt::format(" const {} __clsan_old = {};", spell_.Type(operation.type), target);
    steps += fmt::format(" const {} __clsan_made = {}; {}", spell_.Type(expr.getType()),
                         FillShape(operation.shape, operands), Blame(planned, operands, expr.getType()));
    return fmt::format("({{ {} CLSAN_REJOIN; __clsan_made; }})", steps);
  }
  Test test;
  if (operation.kind == SiteKind::kOverflow) {
    test = OverflowTest(context(), operation, operands, is_update);
  } else if (operation.kind == SiteKind::k24Bits) {
    test = Test24Bits(operands);
  } else {
    std::vector<std::string> widened = operands;
    widened[0] = "__clsan_wide";
    const std::string real =
        is_update ? fmt::format("({{ {} __clsan_wide = {}; {}; }})", spell_.Type(operation.type), target,
                                FillShape(operation.shape, widened))
                  : operands[0];
    test = RangeTest(context(), operation, real, ElementOf(expr.getType()));
  }
  const bool is_vector = operation.type->isVectorType();
  steps += fmt::format("{} if (!CLSAN_LIKELY(!{}({}))) __clsan_report(__clsan, {}, 0, {}, {}); CLSAN_REJOIN;",
                       test.setup, is_vector ? "any" : "", test.fails, planned.counter,
                       is_vector ? "0" : test.first, is_vector ? "0" : test.second);
  return Yield(steps, expr.getType(), FillShape(operation.shape, operands));
}

}  // namespace clsan
