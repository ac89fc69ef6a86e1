#pragma once

namespace clsan {

// Skips the current test if the driver lacks what it needs, or fails it even without the layer.
void SkipWhereTheDriverFails();

}  // namespace clsan
