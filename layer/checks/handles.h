#pragma once

#include "layer/hook/call.h"

namespace clsan {

[[gnu::always_inline]] inline bool IsPlainlyValid(const Call& call, const Object* object, Kind kind) {
  return object && object->kind == kind && !object->released() &&
         (!call.platform || object->platform == call.platform) &&
         (!call.context || !object->context || object->context == call.context);
}

// For a handle that is not plainly valid. Returns its record if the call can go on with it; otherwise
// refuses the call with `error`, unless an extension may have created the object.
const Object* CheckDoubtfulHandle(Call& call, std::string_view name, const void* handle, Kind kind,
                                  cl_int error);

}  // namespace clsan
