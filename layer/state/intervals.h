#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <map>

namespace clsan {

// Values by their ranges of bytes, which may overlap. Ranges are sorted by their start within classes of like
// length, so a search passes over few that do not fit.
template <class Value>
class Intervals {
  struct Entry {
    size_t end;
    Value value;
  };
  using Key = std::pair<int, size_t>;
  using Map = std::multimap<Key, Entry>;

 public:
  using Place = typename Map::iterator;

  Place Insert(size_t begin, size_t end, Value value) {
    return entries_.emplace(Key(std::bit_width(end - begin), begin), Entry{end, std::move(value)});
  }
  void Erase(Place place) { entries_.erase(place); }
  static const Value& At(Place place) { return place->second.value; }

  // Some value whose range meets this one, and that `is_wanted` accepts. Null if there is none.
  template <class Predicate>
  const Value* Find(size_t begin, size_t end, const Predicate& is_wanted) const {
    for (auto entry = entries_.begin(); entry != entries_.end() && begin < end;) {
      const int width = entry->first.first;
      const size_t longest = width < std::numeric_limits<size_t>::digits ? size_t{1} << width : begin;
      for (entry = entries_.lower_bound({width, begin - std::min(begin, longest)});
           entry != entries_.end() && entry->first < Key(width, end); ++entry) {
        if (entry->second.end > std::max(begin, entry->first.second) && is_wanted(entry->second.value))
          return &entry->second.value;
      }
      entry = entries_.lower_bound({width + 1, 0});
    }
    return nullptr;
  }

 private:
  Map entries_;
};

}  // namespace clsan
