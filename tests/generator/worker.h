// The process that runs kernels, with or without the layer. A slow trial ends it by SIGPROF or SIGALRM.
#pragma once

#include <filesystem>

namespace clsan::generator {

void Work(const std::filesystem::path& folder, unsigned seconds_for_each_trial);

}  // namespace clsan::generator
