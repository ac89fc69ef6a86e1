#include "layer/public_api.h"

#include "layer/launch/harvest.h"
#include "layer/selftest/selftest.h"
#include "layer/state/memory.h"
#include "layer/state/writable.h"
#include "layer/trackers/host_guards.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

void SetName(const void* handle, const char* name) {
  const LookupScope scope;
  if (const Object* object = scope.FindAny(handle); object && name) Writable(*object).SetLabel(name);
}

void SetUsedSize(cl_mem handle, size_t bytes) {
  const LookupScope scope;
  const Memory* buffer = scope.Find<Memory>(handle);
  if (!buffer || !buffer->is_buffer()) return;
  Writable(*buffer).used_size = std::min(bytes, buffer->size);
  ++Writable(this_process).used_size_changes;
}

void Checkpoint() {
  const LookupScope scope;
  ReportStrayAccesses();
  AwaitPendingLaunches();
  ForgetRepeats();
  Writable(ThisThread()).failed_creations.reset();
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
