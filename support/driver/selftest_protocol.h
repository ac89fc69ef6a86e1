// How clsan-selftest asks the layer for its test.
#pragma once

#include <CL/cl.h>

#include <cstdint>

namespace clsan {

// Ascending by how much they matter. They are also the exit statuses of clsan-selftest.
enum class SelfTestResult : uint8_t { kPassed = 0, kMissedReport = 4, kWrongResult = 5 };

// The name under which every platform offers the test while the layer is loaded.
inline constexpr const char* kSelfTestFunction = "clRunSelfTestCLSAN";

// `problem` is null for a step that passed.
using SelfTestProgress = void (*)(const char* step, const char* problem, void* user_data);
using SelfTest = SelfTestResult (*)(cl_device_id device, SelfTestProgress progress, void* user_data);

}  // namespace clsan
