#include "common/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace clsan {

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n\v\f";
  const size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

std::string Printable(std::string_view text) {
  using nlohmann::json;
  const auto valid =
      json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::string shown;
  for (size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<uint8_t>(valid[i]);
    const bool c1_control = byte == 0xc2 && static_cast<uint8_t>(valid[i + 1]) < 0xa0;
    if (byte == '\t') {
      shown += ' ';
    } else if (byte < 0x20 || byte == 0x7f || c1_control) {
      shown += fmt::format("\\x{:02x}", c1_control ? static_cast<uint8_t>(valid[++i]) : byte);
    } else {
      shown += valid[i];
    }
  }
  return shown;
}

std::string Count(uint64_t count, std::string_view noun) {
  const char* ending = noun.ends_with("ch") || noun.ends_with("s") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : ending);
}

std::string FillShape(std::string_view shape, const std::vector<std::string>& texts) {
  std::string text;
  size_t next = 0;
  for (const char sign : shape)
    text += sign == '#' && next < texts.size() ? texts[next++] : std::string(1, sign);
  return text;
}

}  // namespace clsan
