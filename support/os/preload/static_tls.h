// Lets programs start whose libraries have much static thread-local storage, as sanitizers and jemalloc do.
#pragma once

#include <link.h>

namespace clsan {

// For each library that the program starts with. If the room will not do, this starts the program anew with
// more; none of its code has run by then.
void MakeRoomForThreadLocals(const link_map& library);
// The room is taken from each thread's stack, so no other program should inherit it.
void GiveChildrenTheUsualRoom();

}  // namespace clsan
