// The two ways in which a proof ends early. Both leave every site unproved, and neither leaves the prover.
#pragma once

namespace clsan {

// The proof has taken too long.
struct Exhausted {};

// The prover has a bug, or the summarizer has.
struct BrokenInvariant {
  const char* invariant;
};

// An assertion that stays in release builds, and spares the host program.
inline void Ensure(bool holds, const char* invariant) {
  if (!holds) throw BrokenInvariant{invariant};
}

}  // namespace clsan
