#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clsan {

std::string_view Trim(std::string_view text);
// Keeps empty pieces.
std::vector<std::string_view> Split(std::string_view text, char separator);
// Valid UTF-8 on one line, with nothing that a terminal would obey.
std::string Printable(std::string_view text);
// "1 launch", "2 launches".
std::string Count(uint64_t count, std::string_view noun);

// Puts the texts in place of the # signs of `shape`, in their order.
std::string FillShape(std::string_view shape, const std::vector<std::string>& texts);

}  // namespace clsan
