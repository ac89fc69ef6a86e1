#pragma once

#include <string_view>

#include "clsan/clsan.h"

namespace clsan {

// clGetLayerInfo answers this with the address of the clsan_api, for callers that have no platform.
inline constexpr cl_uint kLayerInfoApi = 0x7c15;

const clsan_api* PublicApi();
// The functions that the layer adds to every platform; null for any other name.
void* FindOwnFunction(std::string_view name);

}  // namespace clsan
