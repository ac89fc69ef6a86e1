#pragma once

namespace clsan {

void AddLaunchPipeline();

}  // namespace clsan
