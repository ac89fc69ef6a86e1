// Random OpenCL C, the same for a seed on every machine.
#pragma once

#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

namespace clsan {

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  int Between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }
  bool OneIn(int count) { return Between(1, count) == 1; }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, static_cast<int>(choices.size()) - 1)];
  }
  std::string Word(std::initializer_list<const char*> choices) { return Pick(choices); }
  std::string AnyOf(const std::vector<std::string>& choices) {
    return choices[Between(0, static_cast<int>(choices.size()) - 1)];
  }

  // Fills each "$x" of a pattern, from left to right, with what `fill` gives for the letter x.
  template <class Fill>
  static std::string Expand(std::string_view pattern, const Fill& fill) {
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i)
      text += pattern[i] == '$' ? fill(pattern[++i]) : std::string(1, pattern[i]);
    return text;
  }

 private:
  std::mt19937 random_;
};

}  // namespace clsan
