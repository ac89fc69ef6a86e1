#include "support/os/file_mark.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace clsan {

// The system frees the lock however the process ends. A mark gets its name only once it is locked.
FileMark::FileMark(const std::string& path) {
  std::string draft = path + ".XXXXXX";
  const int file = locked_.emplace(mkostemp(draft.data(), O_CLOEXEC)).get();
  if (file < 0) return;
  const bool is_set = flock(file, LOCK_EX | LOCK_NB) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  path_ = is_set ? path : draft;
}

FileMark::~FileMark() { unlink(path_.c_str()); }

bool FileMark::TakeAbandoned(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status{};
  // One that has no name any more was cleared since it was opened.
  return file.is_open() && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && fstat(file.get(), &status) == 0 &&
         status.st_nlink > 0 && unlink(path.c_str()) == 0;
}

}  // namespace clsan
