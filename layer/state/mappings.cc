#include "layer/state/mappings.h"

namespace clsan {

void Mappings::Add(const Shared& mapping) {
  Index& index = mapping->writable() ? writable_ : read_only_;
  by_pointer_.emplace(std::pair(mapping->memory, mapping->pointer),
                      index.Insert(mapping->box.offset, mapping->box.end(), mapping));
}

void Mappings::Erase(ByPointer::iterator entry) {
  (Index::At(entry->second)->writable() ? writable_ : read_only_).Erase(entry->second);
  by_pointer_.erase(entry);
}

void Mappings::Remove(const Memory& memory, const void* pointer) {
  if (At(memory, pointer)) Erase(by_pointer_.lower_bound({&memory, pointer}));
}

void Mappings::RemoveAll(const Memory& memory) {
  while (AnyOf(memory)) Erase(by_pointer_.lower_bound({&memory, nullptr}));
}

Mappings::Shared Mappings::At(const Memory& memory, const void* pointer) const {
  const auto entry = by_pointer_.lower_bound({&memory, pointer});
  return entry != by_pointer_.end() && entry->first == std::pair(&memory, pointer) ? Index::At(entry->second)
                                                                                   : nullptr;
}

Mappings::Shared Mappings::AnyOf(const Memory& memory) const {
  const auto entry = by_pointer_.lower_bound({&memory, nullptr});
  return entry != by_pointer_.end() && entry->first.first == &memory ? Index::At(entry->second) : nullptr;
}

Mappings::Shared Mappings::Overlapping(const Box& box, bool writable) const {
  const Shared* found =
      (writable ? writable_ : read_only_).Find(box.offset, box.end(), [&](const Shared& mapping) {
        return mapping->box.Overlaps(box);
      });
  return found ? *found : nullptr;
}

std::vector<Mappings::Shared> Mappings::ReadOnlyOverlapping(const Box& box) const {
  std::vector<Shared> all;
  read_only_.Find(box.offset, box.end(), [&](const Shared& mapping) {
    all.push_back(mapping);
    return false;
  });
  return all;
}

}  // namespace clsan
