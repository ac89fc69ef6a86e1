#include "layer/programs/cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <random>
#include <regex>

#include "common/hash.h"
#include "common/text.h"
#include "layer/programs/analyzer_client.h"
#include "support/os/files.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

namespace fs = std::filesystem;

std::string IdKey() { return CacheKey("id", {}); }

// The folder may hold the user's files too. This fits a key's entry, its mark, and their drafts.
bool IsOwnName(const std::string& name) {
  static const auto& own = *new std::regex(R"([a-z-]+-[0-9a-f]{32}(-mark)?\.clsan(\.\w{6})?)");
  return std::regex_match(name, own);
}

// Entries become code that runs, so a folder that others can write is not used.
std::string OpenFolder() {
  std::string folder = Config().cache;
  if (folder.empty()) {
    const std::string base = Environment("XDG_CACHE_HOME");
    if (base.empty() && Environment("HOME").empty()) return "";
    folder = (base.empty() ? Environment("HOME") + "/.cache" : base) + "/clsan";
  }
  std::error_code error;
  folder = fs::absolute(folder, error);
  fs::create_directories(fs::path(folder).parent_path(), error);
  const FolderAccess access = MakePrivateFolder(folder);
  if (access == FolderAccess::kMissing) return "";
  if (access == FolderAccess::kPrivate) return folder;
  WriteToStderr(fmt::format(
      "clsan: not using the cache {}, since other users can write to it; {}\n", Printable(folder),
      access == FolderAccess::kSharedByUs ? "chmod go-w cures that" : "name another with cache=FOLDER"));
  return "";
}

const std::string& Folder() {
  static const auto& folder = *new std::string(OpenFolder());
  return folder;
}

std::string MarkPath(const std::string& key) { return CachePath(key + "-mark"); }

std::string Checksum(std::string_view content) { return fmt::format("{:016x}", Hash(content)); }

// Removes the entries that were used longest ago.
void EvictOldest() {
  struct Entry {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator file(Folder(), error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    std::error_code gone;
    const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
    if (gone || !IsOwnName(entry.path.filename())) continue;
    entries.push_back(entry);
    total += entry.bytes;
  }
  const uintmax_t limit = static_cast<uintmax_t>(Config().cache_mb) << 20;
  if (total <= limit) return;
  std::ranges::sort(entries, {}, &Entry::used);
  for (auto entry = entries.begin(); entry != entries.end() && total > limit / 2; ++entry) {
    fs::remove(entry->path, error);
    total -= entry->bytes;
  }
  fs::remove(CachePath(IdKey()), error);
}

}  // namespace

std::string CachePath(const std::string& key) { return fmt::format("{}/{}.clsan", Folder(), key); }

std::string CacheKey(std::string_view kind, std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) joined += fmt::format("{}:{}", part.size(), part);
  const XXH128_hash_t hash = XXH3_128bits(joined.data(), joined.size());
  return fmt::format("{}-{:016x}{:016x}", kind, hash.high64, hash.low64);
}

std::optional<std::string> CacheLoad(const std::string& key) {
  auto content = Folder().empty() ? std::nullopt : ReadFile(CachePath(key));
  const size_t length = Checksum("").size();
  if (!content || content->size() < length ||
      !content->starts_with(Checksum(std::string_view(*content).substr(length))))
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(CachePath(key), fs::file_time_type::clock::now(), ignored);
  return std::move(content->erase(0, length));
}

bool CacheStore(const std::string& key, std::string_view content) {
  if (Folder().empty()) return false;
  // Once when a process first stores, and again after each eighth of the limit.
  static std::atomic<int64_t> until_trim = 0;
  if (until_trim.fetch_sub(static_cast<int64_t>(content.size()) + 1) <= 0) {
    until_trim = int64_t{Config().cache_mb} << 17;
    EvictOldest();
  }
  return ReplaceFile(CachePath(key), Checksum(content).append(content));
}

std::string CacheId() {
  static const auto& id = *new std::string([] {
    if (!CacheLoad(IdKey())) CacheStore(IdKey(), std::to_string(std::random_device()()));
    // Without a cache no binary can be traced to its source, so each run must build anew.
    return Checksum(CacheLoad(IdKey()).value_or(std::to_string(std::random_device()())) + AnalyzerIdentity())
        .substr(0, 8);
  }());
  return id;
}

CacheMark::CacheMark(const std::string& key) {
  if (!Folder().empty()) file_.emplace(MarkPath(key));
}

bool CacheMark::TakeAbandoned(const std::string& key) {
  return !Folder().empty() && FileMark::TakeAbandoned(MarkPath(key));
}

}  // namespace clsan
