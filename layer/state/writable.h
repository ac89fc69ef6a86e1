// Every look-up, and every link between records, yields a const record. This is the one way to change one.
// No header includes this file, and scripts/check_layout.py keeps it out of checks/.
#pragma once

namespace clsan {

template <class Record>
Record& Writable(const Record& record) {
  return const_cast<Record&>(record);
}

}  // namespace clsan
