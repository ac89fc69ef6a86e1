#include "prover/form.h"

#include <algorithm>
#include <utility>

#include "prover/give_up.h"

namespace clsan {
namespace {

constexpr Int kMaxFactor = Int{1} << 56;
constexpr Int kMaxConstant = Int{1} << 100;

// a * x + b * y, if that stays below `limit`.
std::optional<Int> Mix(Int a, Int x, Int b, Int y, Int limit) {
  Int first = 0;
  Int second = 0;
  Int sum = 0;
  if (__builtin_mul_overflow(a, x, &first) || __builtin_mul_overflow(b, y, &second) ||
      __builtin_add_overflow(first, second, &sum))
    return std::nullopt;
  return sum > -limit && sum < limit ? std::optional(sum) : std::nullopt;
}

}  // namespace

Int FloorDivide(Int dividend, Int divisor) {
  if (divisor == 1) return dividend;
  Ensure(divisor != 0, "no divisor is zero");
  const Int quotient = dividend / divisor;
  return quotient - (quotient * divisor != dividend && (dividend < 0) != (divisor < 0));
}

Int Gcd(Int a, Int b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

Form Form::Of(Symbol symbol, int64_t factor, Int constant) {
  Ensure(factor != 0 && factor > -kMaxFactor && factor < kMaxFactor, "a factor is small and not zero");
  Form form(constant);
  form.terms_[form.size_++] = {symbol, factor};
  return form;
}

std::optional<Form> Form::Combine(Int a, const Form& x, Int b, const Form& y) {
  const auto constant = Mix(a, x.constant, b, y.constant, kMaxConstant);
  if (!constant) return std::nullopt;
  Form sum(*constant);
  for (size_t i = 0, j = 0; i < x.size_ || j < y.size_;) {
    const Symbol symbol = std::min(i < x.size_ ? x.terms_[i].symbol : UINT32_MAX,
                                   j < y.size_ ? y.terms_[j].symbol : UINT32_MAX);
    const int64_t in_x = i < x.size_ && x.terms_[i].symbol == symbol ? x.terms_[i++].factor : 0;
    const int64_t in_y = j < y.size_ && y.terms_[j].symbol == symbol ? y.terms_[j++].factor : 0;
    const auto factor = Mix(a, in_x, b, in_y, kMaxFactor);
    if (factor == 0) continue;
    if (!factor || sum.size_ == sum.terms_.size()) return std::nullopt;
    sum.terms_[sum.size_++] = {symbol, static_cast<int64_t>(*factor)};
  }
  return sum;
}

int64_t Form::FactorOf(Symbol symbol) const {
  for (const Term& term : terms()) {
    if (term.symbol == symbol) return term.factor;
  }
  return 0;
}

Int Form::Stride() const {
  Int stride = 0;
  for (const Term& term : terms()) stride = Gcd(stride, term.factor);
  return stride;
}

Form Form::Plus(Int more) const {
  Form sum = *this;
  sum.constant += more;
  return sum;
}

Form Form::Negated() const {
  Form negated = *this;
  negated.constant = -constant;
  for (Term& term : negated.terms_) term.factor = -term.factor;
  return negated;
}

std::pair<Form, Form> Form::SplitBy(Int divisor) const {
  Form whole(FloorDivide(constant, divisor));
  Form rest(constant - whole.constant * divisor);
  for (const Term& term : terms()) {
    if (term.factor % divisor == 0) {
      whole.terms_[whole.size_++] = {term.symbol, static_cast<int64_t>(term.factor / divisor)};
    } else {
      rest.terms_[rest.size_++] = term;
    }
  }
  return {whole, rest};
}

bool Form::operator==(const Form& other) const {
  return constant == other.constant && std::ranges::equal(terms(), other.terms());
}

}  // namespace clsan
