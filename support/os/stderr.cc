#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "support/os/files.h"

// glibc's list of open streams.
#pragma GCC visibility push(default)
extern "C" {
extern FILE* _IO_list_all;
void _IO_list_lock();
void _IO_list_unlock();
}
#pragma GCC visibility pop

namespace clsan {
namespace {

// Shells and dup2 never set the flag, while most other ways to open a file do.
bool IsClosedOrPrivate() {
  const int flags = fcntl(STDERR_FILENO, F_GETFD);
  return flags < 0 || (flags & FD_CLOEXEC);
}

bool BelongsToAnotherStream() {
  struct stat status{};
  if (fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  bool is_taken = false;
  _IO_list_lock();
  for (const FILE* stream = _IO_list_all; stream; stream = stream->_chain)
    is_taken |= stream != stderr && stream->_fileno == STDERR_FILENO;
  _IO_list_unlock();
  return is_taken;
}

const bool was_missing_at_start = IsClosedOrPrivate();

}  // namespace

void WriteToStderr(std::string_view text) {
  if (!was_missing_at_start && !IsClosedOrPrivate() && !BelongsToAnotherStream())
    WriteAll(STDERR_FILENO, text);
}

}  // namespace clsan
