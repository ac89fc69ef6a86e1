#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/source_place.h"
#include "support/report/rules.h"
#include "support/report/stack.h"

namespace clsan {

struct Finding {
  // A labelled line under the message, which may go on with a stack.
  struct Detail {
    std::string label;
    std::string text;
    const Stack* stack = nullptr;
  };

  const Rule* rule = nullptr;
  std::string message;
  std::string api;
  std::string kernel;
  std::string subject;  // Tells apart findings of one rule at one place.
  std::optional<SourcePlace> source;
  const Stack* stack = nullptr;
  std::string stack_label = "at";
  std::vector<Detail> details;
  std::map<std::string, int64_t> values;  // For JSON readers; the message has them too.
  std::string hint;
  std::string result;

  template <class... Args>
  Finding& Hint(fmt::format_string<Args...> format, Args&&... args) {
    hint = fmt::format(format, std::forward<Args>(args)...);
    return *this;
  }
  Finding& Add(Detail detail) {
    details.push_back(std::move(detail));
    return *this;
  }
  Finding& Add(const std::same_as<std::vector<Detail>> auto& more) {
    details.insert(details.end(), more.begin(), more.end());
    return *this;
  }
};

std::string ToText(const Finding& finding, bool color);
std::string ToJson(const Finding& finding);

}  // namespace clsan
