// The layer's entry points, and its start and end.
#include <CL/cl_layer.h>

#include <mutex>

#include "layer/checks/checks.h"
#include "layer/hook/dispatch.h"
#include "layer/launch/harvest.h"
#include "layer/launch/pipeline.h"
#include "layer/launch/twin_routes.h"
#include "layer/public_api.h"
#include "layer/records/records.h"
#include "layer/selftest/selftest.h"
#include "layer/trackers/host_guards.h"
#include "layer/trackers/trackers.h"
#include "support/os/self.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

bool started = false;

void Start() {
  StartReporting();
  DescribeEntryPoints();

  // These may come in any order, since each step names its phase.
  for (const auto add : {AddArgumentChecks, AddBufferChecks, AddBufferTransferChecks, AddEventChecks,
                         AddHandleChecks, AddImageChecks, AddImageTransferChecks, AddLaunchChecks,
                         AddPlatformChecks, AddProgramChecks, AddQueryChecks, AddSvmChecks})
    add();
  for (const auto add :
       {AddAdoption, AddCommandRecords, AddMemoryRecords, AddObjectRecords, AddProgramRecords})
    add();
  AddExtensionFunctionRecords(FindOwnFunction);
  for (const auto add :
       {AddBuildTracking, AddCommandTracking, AddContentTracking, AddEarlyFreeTracking,
        AddElementTypeTracking, AddHeldFreeTracking, AddHostMemoryTracking, AddHostUseTracking,
        AddHostViewTracking, AddMappingTracking, AddThreadTracking, AddWaitTracking})
    add();
  for (const auto add : {AddAuditRecords, AddLaunchPipeline, AddSelfTest, AddTwinRoutes}) add();
  started = true;
}

void Finish(int status) {
  // What the callback uses may have been destroyed by now.
  SetCallback(nullptr, nullptr);
  ReportStrayAccesses();
  ReportAbandonedLaunches();
  ReportLeaks();
  const int wanted = FinishReporting(status);
  if (wanted != status) ExitAtOnce(wanted);
}

// A handler that is registered this late runs after the program's own, which may still release objects.
__attribute__((destructor)) void FinishLast() {
  if (started) AtExit(Finish);
}

template <class T>
cl_int Answer(const T& answer, size_t size, void* value, size_t* size_ret) {
  constexpr size_t kSize = sizeof(T);
  if (value && size < kSize) return CL_INVALID_VALUE;
  if (value) std::memcpy(value, static_cast<const void*>(&answer), kSize);
  if (size_ret) *size_ret = kSize;
  return CL_SUCCESS;
}

}  // namespace
}  // namespace clsan

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
  const auto answer = [&](const auto& value) {
    return clsan::Answer(value, param_value_size, param_value, param_value_size_ret);
  };
  if (param_name == CL_LAYER_API_VERSION) return answer(cl_layer_api_version{CL_LAYER_API_VERSION_100});
  if (param_name == CL_LAYER_NAME) return answer("clsan");
  if (param_name == clsan::kLayerInfoApi) return answer(clsan::started ? clsan::PublicApi() : nullptr);
  return CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret) return CL_INVALID_VALUE;
  // A program with two loaders gets here twice.
  static std::once_flag once;
  std::call_once(once, clsan::Start);
  *layer_dispatch_ret = &clsan::ConnectDispatch(*target_dispatch, num_entries);
  *num_entries_ret = sizeof(cl_icd_dispatch) / sizeof(void*);
  return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                                 cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret,
                                 const cl_properties*) {
  return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

// Our records outlive the loader, for the report at exit.
cl_int clDeinitLayer() { return CL_SUCCESS; }
}
#pragma GCC visibility pop
