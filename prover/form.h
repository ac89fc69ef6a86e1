// Linear forms over unknown integers: the prover's only kind of number.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace clsan {

// Wide enough for any form's value: six factors below 2^56, times symbols up to 2^64.
__extension__ using Int = __int128;

struct Interval {
  Int low, high;
  bool Within(const Interval& other) const { return low >= other.low && high <= other.high; }
  Interval ClampedTo(const Interval& other) const {
    return {std::clamp(low, other.low, other.high), std::clamp(high, other.low, other.high)};
  }
};

Int FloorDivide(Int dividend, Int divisor);
Int Gcd(Int a, Int b);

using Symbol = uint32_t;

// A constant plus multiples of a few unknown integers, exactly: nothing here wraps.
class Form {
 public:
  struct Term {
    Symbol symbol;
    int64_t factor;
    bool operator==(const Term&) const = default;
  };

  Form(Int value = 0) : constant(value) {}
  static Form Of(Symbol symbol, int64_t factor = 1, Int constant = 0);
  // a * x + b * y, unless that is too large or has too many terms.
  static std::optional<Form> Combine(Int a, const Form& x, Int b, const Form& y);

  std::span<const Term> terms() const { return {terms_.data(), size_}; }
  bool is_constant() const { return size_ == 0; }
  int64_t FactorOf(Symbol symbol) const;
  // The greatest number that divides each factor; 0 for a constant.
  Int Stride() const;
  Form Plus(Int more) const;
  Form Negated() const;
  // The terms whose factors `divisor` divides, divided by it; and the other terms.
  std::pair<Form, Form> SplitBy(Int divisor) const;
  bool operator==(const Form& other) const;

  Int constant;

 private:
  std::array<Term, 6> terms_{};  // By ascending symbol.
  size_t size_ = 0;
};

}  // namespace clsan
