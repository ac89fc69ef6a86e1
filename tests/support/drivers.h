#pragma once

namespace clsan {

// Skips the current test if the driver lacks what it needs, or has a fault that breaks it.
void SkipWhereTheDriverFails();

}  // namespace clsan
