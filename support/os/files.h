#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace clsan {

// These leave the cause of a failure in errno, and keep no descriptor: the program may close any.
std::optional<std::string> ReadFile(const std::string& path);
// In one piece, even when other processes append too.
bool AppendToFile(const std::string& path, std::string_view bytes);
// Readers see the old content or the new, never a part.
bool ReplaceFile(const std::string& path, std::string_view bytes);
bool WriteAll(int descriptor, std::string_view bytes);
// Writes nothing if stderr was closed and its number now belongs to one of the program's own files.
void WriteToStderr(std::string_view text);
bool MatchesGlob(const std::string& glob, const std::string& text);

enum class FolderAccess : uint8_t { kMissing, kPrivate, kSharedByUs, kForeign };
// Creates it if need be. It is private if we own it, and no one else can write to it.
FolderAccess MakePrivateFolder(const std::string& path);
// A new private folder whose name starts so. Empty if it cannot be made.
std::string MakeUniqueFolder(const std::string& start);
// Another name for the folder, without colons or spaces, for as long as this process lives.
std::string PlainNameOf(const std::string& folder);

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Close(); }
  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  void Close();

 private:
  int number_;
};

}  // namespace clsan
