#include "layer/public_api.h"

#include "layer/checks/checks.h"
#include "layer/launch/harvest.h"
#include "layer/selftest/selftest.h"
#include "layer/state/memory.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

void SetName(const void* handle, const char* name) {
  const LookupScope scope;
  if (Object* object = scope.FindAny(handle); object && name) object->SetLabel(name);
}

void SetUsedSize(cl_mem handle, size_t bytes) {
  const LookupScope scope;
  Memory* buffer = scope.Find<Memory>(handle);
  if (!buffer || !buffer->is_buffer()) return;
  buffer->used_size = std::min(bytes, buffer->size);
  ++used_size_changes;
}

void Checkpoint() {
  AwaitPendingLaunches();
  ForgetRepeats();
  ForgetFailedCreations();
}

}  // namespace

const clsan_api* PublicApi() {
  static constexpr clsan_api kApi = {sizeof(clsan_api), SetName, SetCallback, SetUsedSize, Checkpoint};
  return &kApi;
}

void* FindOwnFunction(std::string_view name) {
  if (name == CLSAN_API_FUNCTION) return reinterpret_cast<void*>(&PublicApi);
  return name == kSelfTestFunction ? reinterpret_cast<void*>(&RunSelfTest) : nullptr;
}

}  // namespace clsan
