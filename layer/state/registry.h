// From handles to records, without ever reading through a handle.
#pragma once

#include <memory>
#include <vector>

#include "layer/state/object.h"

namespace clsan {

// Gives the object its serial number, and replaces whatever had that address before.
void Register(std::shared_ptr<Object> object, void* handle, Origin created);
// Keeps a dead object's record for a while.
void Bury(Object& object);
std::vector<std::shared_ptr<Object>> UnreleasedObjects();

// A record that FindAny returns stays valid until the thread's outermost LookupScope ends.
class LookupScope {
 public:
  LookupScope();
  ~LookupScope();
  LookupScope(const LookupScope&) = delete;
  LookupScope& operator=(const LookupScope&) = delete;

  // Also finds the recently dead.
  Object* FindAny(const void* handle) const;

  template <class T>
  T* Find(const void* handle) const {
    Object* object = FindAny(handle);
    return object && object->kind == T::kKind && !object->dead() ? static_cast<T*>(object) : nullptr;
  }

  struct Cache;

 private:
  Cache* cache_;
};

// Functions that we do not understand may create objects of a kind, or run commands, unseen.
void ExpectUnseenObjects(Kind kind);
bool MayBeUnseen(Kind kind);
void ExpectUnseenCommands();
bool HasUnseenCommands();
void ExpectUnseenArguments();
bool HasUnseenArguments();

}  // namespace clsan
