// A private, bounded store on disk. Anything in it may vanish or be damaged, at the cost of time alone.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "support/os/file_mark.h"

namespace clsan {

std::string CacheKey(std::string_view kind, std::initializer_list<std::string_view> parts);
std::optional<std::string> CacheLoad(const std::string& key);
// Returns false if nothing could be stored.
bool CacheStore(const std::string& key, std::string_view content);
// Changes whenever entries may have been lost.
std::string CacheId();
// For a user who is to delete the entry.
std::string CachePath(const std::string& key);

// Lasts while some work is under way, and stays behind if the process ends before the work does.
class CacheMark {
 public:
  explicit CacheMark(const std::string& key);
  // Removes a mark whose process has ended, and returns whether there was one.
  static bool TakeAbandoned(const std::string& key);

 private:
  std::optional<FileMark> file_;
};

}  // namespace clsan
