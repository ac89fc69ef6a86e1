#include "analyzer/source/unit.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace clsan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dialect, version, address_bits, generic, doubles, single_constants, nvptx,
                                   assumes_finite, leniency)

SourcePlace Unit::PlaceOf(size_t begin, size_t end) const {
  const auto origin_of = [&](size_t offset) {
    return std::ranges::upper_bound(origins, offset, {}, &Origin::offset) - 1;
  };
  if (origins.empty() || begin < origins[0].offset) return {};
  const Origin& first = *origin_of(begin);
  const Origin& last = *origin_of(std::max(begin + 1, end) - 1);
  const std::string_view file = files[first.file];
  const size_t start =
      std::min(first.file_offset + (first.macro_length ? 0 : begin - first.offset), file.size());
  size_t stop = last.file_offset + (last.macro_length ? last.macro_length : end - last.offset);
  if (last.file != first.file || stop <= start) stop = start + std::max<size_t>(first.macro_length, 1);

  // Generated source may be one enormous line, so only a window of it is searched.
  constexpr size_t kReach = 160;
  const size_t window = start - std::min(start, kReach);
  const size_t line_break = file.substr(window, start - window).find_last_of("\r\n");
  size_t from = line_break == std::string_view::npos ? window : window + line_break + 1;
  if (from == 0 && start >= 3 && file.starts_with("\xef\xbb\xbf")) from = 3;
  const std::string_view rest = file.substr(start, kReach);
  const size_t to = start + std::min(rest.find_first_of("\r\n"), rest.size());
  return {names[first.name], first.line, static_cast<uint32_t>(start - from + 1),
          static_cast<uint32_t>(std::min(stop, to) - start), std::string(file.substr(from, to - from))};
}

std::string_view Unit::Preamble() const {
  const std::string_view all = text;
  size_t end = 0;
  while (all.substr(end).starts_with("#undef ")) end = all.find('\n', end) + 1;
  return all.substr(0, end);
}

std::string Unit::Pack() const {
  const std::string packed_origins(reinterpret_cast<const char*>(origins.data()),
                                   origins.size() * sizeof(Origin));
  std::string bytes;
  nlohmann::json::to_msgpack({dialect, text, packed_origins, files, names}, bytes);
  return bytes;
}

Unit Unit::Unpack(const std::string& bytes) {
  const auto fields = nlohmann::json::from_msgpack(bytes);
  Unit unit{fields.at(0), fields.at(1), {}, fields.at(3), fields.at(4)};
  const auto& packed_origins = fields.at(2).get_ref<const std::string&>();
  unit.origins.resize(packed_origins.size() / sizeof(Origin));
  packed_origins.copy(reinterpret_cast<char*>(unit.origins.data()), unit.origins.size() * sizeof(Origin));
  return unit;
}

}  // namespace clsan
