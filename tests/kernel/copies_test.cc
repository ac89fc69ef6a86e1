// Asynchronous copies and their waits.
#include "tests/support/scenario.h"
#include "tests/support/snippets.h"

namespace clsan {
namespace {

constexpr const char* kCopy =
    "#define COPY(at, event) async_work_group_copy(l + (at), a + (at), 1, event)\n"
    "void finish(event_t e) { wait_group_events(1, &e); }";

COVERS(kUnawaitedCopy);
SNIPPETS(Copies, {"Discarded", "if (n) COPY(0, 0);", &kUnawaitedCopy, 0, 1, "never passes", kCopy},
         {"OneOfTwo", "if (!n) return; event_t e = COPY(0, 0), g = COPY(1, 0); wait_group_events(1, &g);",
          &kUnawaitedCopy, 0, 1, "never passes", kCopy},
         {"Overwritten", "event_t e; if (n) e = COPY(0, 0); e = COPY(1, 0); wait_group_events(1, &e);",
          &kUnawaitedCopy, 0, 1, "never passes", kCopy},
         {"EarlyReturn", "event_t e = COPY(0, 0); if (n) return; wait_group_events(1, &e);", &kUnawaitedCopy,
          0, 1, "ends without", kCopy},
         {"LastOfALoop",
          "event_t e = COPY(0, 0); for (int i = 1; i < 4; ++i) { finish(e); if (i < n) e = COPY(i, 0); }",
          &kUnawaitedCopy, 3, 4, "ends without", kCopy},
         {"Joined", "event_t e = COPY(0, 0); COPY(1, e); e = COPY(2, e); finish(e);", nullptr, 0, 0, "",
          kCopy},
         {"Array", "event_t e[2]; for (int i = 0; i < 2; ++i) e[i] = COPY(i, 0); wait_group_events(2, e);",
          nullptr, 0, 0, "", kCopy});

}  // namespace
}  // namespace clsan
