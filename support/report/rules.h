#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace clsan {

enum class Severity : uint8_t { kError, kWarning, kNote };

struct Rule {
  std::string_view name;
  Severity severity;
  std::string_view requirement;
};

#define CLSAN_RULE(constant, name, severity, requirement) \
  inline constexpr Rule constant{name, Severity::severity, requirement};
#include "support/report/rules.inc"
#undef CLSAN_RULE

inline std::span<const Rule* const> AllRules() {
  static constexpr const Rule* kRules[] = {
#define CLSAN_RULE(constant, ...) &(constant),
#include "support/report/rules.inc"
#undef CLSAN_RULE
  };
  return kRules;
}

inline const Rule* FindRule(std::string_view name) {
  for (const Rule* rule : AllRules()) {
    if (rule->name == name) return rule;
  }
  return nullptr;
}

constexpr const char* Name(Severity severity) {
  if (severity == Severity::kError) return "error";
  return severity == Severity::kWarning ? "warning" : "note";
}

}  // namespace clsan
