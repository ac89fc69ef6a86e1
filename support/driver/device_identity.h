#pragma once

#include "support/driver/driver.h"

namespace clsan {

// The same in every process, and different wherever the compiler might be.
inline std::string DeviceIdentity(cl_device_id device, cl_platform_id platform) {
  std::string identity;
  for (const cl_device_info name :
       {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS})
    identity += QueryText(Next().clGetDeviceInfo, device, name) + " ";
  return identity + QueryText(Next().clGetPlatformInfo, platform, CL_PLATFORM_VERSION);
}

}  // namespace clsan
