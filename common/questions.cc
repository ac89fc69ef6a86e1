#include "common/questions.h"

#include <fmt/format.h>

#include "common/text.h"

namespace clsan {

bool IsCompilerOperator(std::string_view name) {
  return name.starts_with("__has_") || name.starts_with("__is_") || name == "__building_module" ||
         name == "_Pragma";
}

IncludeQuestion IncludeQuestion::Parse(std::string_view question) {
  const std::vector<std::string_view> fields = Split(question.substr(2), '\0');
  return {static_cast<Style>(question.at(1)), std::string(fields.at(0)), {fields.begin() + 1, fields.end()}};
}

std::string IncludeQuestion::Text() const {
  std::string text = fmt::format("#{}{}", static_cast<char>(style), name);
  for (const std::string& place : places) text += '\0' + place;
  return text;
}

}  // namespace clsan
