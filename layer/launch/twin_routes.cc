#include "layer/launch/twin_routes.h"

#include "layer/hook/hook.h"
#include "layer/programs/build.h"
#include "layer/programs/kernel_plan.h"
#include "layer/programs/twin_program.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

bool HasVariables(const std::shared_ptr<Build>& build) {
  return build && build->Analyze() && build->Analyze()->has_mutable_globals;
}

// It asks the driver, since an unknown function may have made the queue.
const Device* DeviceOfQueue(const Call& call, cl_command_queue queue) {
  if (const Queue* known = call.Find<Queue>(queue)) return known->device.get();
  return call.Find<Device>(Query<cl_device_id>(Next().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE));
}

// A command buffer may change the arguments later, so no extent can be relied on.
std::shared_ptr<Launch> UnboundedLaunch(const Kernel& kernel, const Device& device, Build& build) {
  auto launch = std::make_shared<Launch>();
  launch->device = &device;
  launch->analysis = build.Analyze();
  launch->info = &build.PlanFor(kernel.name)->info();
  auto verdict = std::make_shared<Verdict>();
  verdict->facts.arguments.resize(launch->info->parameters.size(),
                                  {.extent = kUnboundedExtent, .pixel_class = kPixelAny});
  launch->verdict = std::move(verdict);
  const std::lock_guard lock(kernel.mutex);
  launch->arguments = kernel.arguments;
  launch->exec_info = kernel.exec_info;
  return launch;
}

std::unique_ptr<TwinKernel> Unbounded(TwinProgram& twin, const Kernel& kernel, const Device& device,
                                      Build& build) {
  const auto launch = UnboundedLaunch(kernel, device, build);
  if (!std::ranges::all_of(launch->arguments, &Argument::is_set)) return nullptr;
  auto stand_in = twin.Borrow(kernel.name);
  cl_int status = stand_in ? stand_in->SetArguments(launch, build.whole_twin.UnreadLog(*kernel.context),
                                                    {.flags = kLaunchHasForeignPointers})
                           : CL_OUT_OF_RESOURCES;
  if (status == CL_SUCCESS && twin.checks()->checks_all)
    status =
        stand_in->SetShadow(*launch, {.arguments = std::vector<Shadow::Argument>(launch->arguments.size())});
  return status == CL_SUCCESS ? std::move(stand_in) : nullptr;
}

cl_command_queue FirstQueueOf(void* command_buffer, const Platform& platform) {
  const auto query = reinterpret_cast<decltype(&clGetCommandBufferInfoKHR)>(
      Next().clGetExtensionFunctionAddressForPlatform(platform.cl(), "clGetCommandBufferInfoKHR"));
  if (!query) return nullptr;
  const auto queues = QueryList<cl_command_queue>(query, static_cast<cl_command_buffer_khr>(command_buffer),
                                                  CL_COMMAND_BUFFER_QUEUES_KHR);
  return queues.empty() ? nullptr : queues[0];
}

// Nothing in a command buffer is checked, so a program that is recorded first stays itself.
cl_int RecordInCommandBuffer(Call& call, void* commands, cl_command_queue queue, const void* properties,
                             cl_kernel original, auto... rest) {
  const Kernel* kernel = call.Find<Kernel>(original);
  std::shared_ptr<TwinProgram> twin;
  std::unique_ptr<TwinKernel> stand_in;
  if (kernel && commands && HasVariables(kernel->program->BuildFor(nullptr))) {
    const Device* device =
        kernel->program->devices.size() == 1
            ? kernel->program->devices[0].get()
            : DeviceOfQueue(call, queue ? queue : FirstQueueOf(commands, *kernel->platform));
    if (const auto build = device ? kernel->program->BuildFor(device) : nullptr) {
      twin = build->whole_twin.Forgo(
          {"a command buffer holds one of its kernels", "enqueue the kernels directly while checking"});
      if (twin) stand_in = Unbounded(*twin, *kernel, *device, *build);
    }
  }
  const cl_int status = Hook<&Extension::clCommandNDRangeKernelKHR>::Forward(
      call, commands, queue, properties, stand_in ? stand_in->handle() : original, rest...);
  if (status == CL_SUCCESS && twin && !stand_in)
    CountSplitVariables("a kernel was recorded with arguments that clsan has not seen set");
  return status;
}

cl_program HolderOfVariables(const Call& call, const Device* device, cl_program handle) {
  const Program* program = call.Find<Program>(handle);
  const auto build = program && device ? program->BuildFor(device) : nullptr;
  Unchecked obstacle;
  const auto twin = HasVariables(build) ? build->whole_twin.Get(*build, *program, obstacle) : nullptr;
  return twin ? twin->handle() : handle;
}

template <auto Slot>
void RouteVariableTransfer() {
  Replace<Slot>([](Call& call, cl_command_queue queue, cl_program program, auto... rest) {
    return Hook<Slot>::Forward(call, queue, HolderOfVariables(call, DeviceOfQueue(call, queue), program),
                               rest...);
  });
}

void SurveyProgram(Call& call, cl_program handle) {
  const Program& program = call.Get<Program>(handle);
  if (!Config().looks_into_kernels() || !HasVariables(program.BuildFor(nullptr))) return;
  for (const auto& device : program.devices) {
    if (const auto build = program.BuildFor(device.get())) build->whole_twin.Survey(program, *device);
  }
}

}  // namespace

std::unique_ptr<TwinKernel> StandInFor(Call& call, cl_command_queue queue, cl_kernel original) {
  const Kernel* kernel = !Config().looks_into_kernels() ? nullptr : call.Find<Kernel>(original);
  if (!kernel || !HasVariables(kernel->program->BuildFor(nullptr))) return nullptr;
  const Device* device = DeviceOfQueue(call, queue);
  const auto build = device ? kernel->program->BuildFor(device) : nullptr;
  Unchecked obstacle;
  const auto twin = HasVariables(build) ? build->whole_twin.Get(*build, *kernel->program, obstacle) : nullptr;
  return twin ? Unbounded(*twin, *kernel, *device, *build) : nullptr;
}

void AddTwinRoutes() {
  On<Phase::kReview, &Api::clCreateKernel, &Api::clCreateKernelsInProgram>(
      [](Call& call, cl_program program, auto...) { SurveyProgram(call, program); });
  Replace<&Extension::clCommandNDRangeKernelKHR>(
      [](Call& call, auto... args) { return RecordInCommandBuffer(call, args...); });
  Replace<&Extension::clGetDeviceGlobalVariablePointerINTEL>(
      [](Call& call, cl_device_id device, cl_program program, auto... rest) {
        if (call.context) Writable(*call.context).reveals_addresses = true;
        return Hook<&Extension::clGetDeviceGlobalVariablePointerINTEL>::Forward(
            call, device, HolderOfVariables(call, call.Find<Device>(device), program), rest...);
      });
  RouteVariableTransfer<&Extension::clEnqueueReadGlobalVariableINTEL>();
  RouteVariableTransfer<&Extension::clEnqueueWriteGlobalVariableINTEL>();
}

}  // namespace clsan
