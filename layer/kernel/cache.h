// A private, bounded store on disk. Anything in it may vanish or be damaged, at the cost of time alone.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace clsan {

std::string CacheKey(std::string_view kind, std::initializer_list<std::string_view> parts);
std::optional<std::string> CacheLoad(const std::string& key);
// Returns false if nothing could be stored.
bool CacheStore(const std::string& key, std::string_view content);
// Changes whenever entries may have been lost.
std::string CacheId();

}  // namespace clsan
