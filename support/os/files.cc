#include "support/os/files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace clsan {

void Descriptor::Close() {
  const int error = errno;
  if (is_open()) close(number_);
  number_ = -1;
  errno = error;
}

bool WriteAll(int descriptor, std::string_view bytes) {
  errno = 0;
  // A closed pipe or a file size limit must not end the program because of something that we wrote.
  sigset_t signals, before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  const absl::Cleanup discard_them = [&] {
    const int error = errno;
    const timespec now{};
    if (error == EPIPE || error == EFBIG) sigtimedwait(&signals, nullptr, &now);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = error;
  };
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::optional<std::string> ReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return std::nullopt;
  std::string bytes;
  std::array<char, 1 << 14> chunk;
  ssize_t count = 0;
  while ((count = TEMP_FAILURE_RETRY(read(file.get(), chunk.data(), chunk.size()))) > 0)
    bytes.append(chunk.data(), count);
  return count == 0 ? std::optional(std::move(bytes)) : std::nullopt;
}

bool AppendToFile(const std::string& path, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  return file.is_open() && WriteAll(file.get(), bytes);
}

bool ReplaceFile(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) return false;
  if (WriteAll(file.get(), bytes) && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  const int error = errno;
  unlink(draft.c_str());
  errno = error;
  return false;
}

bool MatchesGlob(const std::string& glob, const std::string& text) {
  return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

FolderAccess MakePrivateFolder(const std::string& path) {
  mkdir(path.c_str(), 0700);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return FolderAccess::kMissing;
  if (status.st_uid != geteuid()) return FolderAccess::kForeign;
  return status.st_mode & (S_IWGRP | S_IWOTH) ? FolderAccess::kSharedByUs : FolderAccess::kPrivate;
}

std::string MakeUniqueFolder(const std::string& start) {
  std::string path = start + "XXXXXX";
  return mkdtemp(path.data()) ? path : "";
}

std::string PlainNameOf(const std::string& folder) {
  const int alias =
      folder.contains(':') || folder.contains(' ') ? open(folder.c_str(), O_PATH | O_CLOEXEC) : -1;
  return alias < 0 ? folder : fmt::format("/proc/{}/fd/{}", getpid(), alias);
}

}  // namespace clsan
