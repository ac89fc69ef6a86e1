#pragma once

#include "support/driver/selftest_protocol.h"

namespace clsan {

SelfTestResult RunSelfTest(cl_device_id device, SelfTestProgress progress, void* user_data);

// Implements the option selftest=1.
void AddSelfTest();

}  // namespace clsan
