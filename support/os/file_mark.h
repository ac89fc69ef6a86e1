#pragma once

#include <optional>
#include <string>

#include "support/os/files.h"

namespace clsan {

// A file that exists while this object does. One that a crashed process left can be told from a live one.
class FileMark {
 public:
  explicit FileMark(const std::string& path);
  ~FileMark();

  // Removes the mark if no process holds it, and says whether there was such a one.
  static bool TakeAbandoned(const std::string& path);

 private:
  std::string path_;
  std::optional<Descriptor> locked_;
};

}  // namespace clsan
