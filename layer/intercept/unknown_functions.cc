#include "layer/intercept/unknown_functions.h"

#include <algorithm>
#include <atomic>

#include "layer/kernel/twin_routes.h"
#include "layer/state/registry.h"

namespace clsan {
namespace {

std::array<std::atomic<const std::string*>, 2> first_unknown_functions;

void Remember(Reach reach, std::string_view name) {
  auto copy = std::make_unique<const std::string>(name);
  const std::string* none = nullptr;
  if (first_unknown_functions[static_cast<size_t>(reach)].compare_exchange_strong(none, copy.get()))
    std::ignore = copy.release();
}

}  // namespace

void NoteUnknownExtension(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.contains(part); };
  if (name.starts_with("clEnqueue")) {
    ExpectUnseenObjects(Kind::kEvent);
  } else if (name.starts_with("clSetKernel")) {
    ExpectUnseenArguments();
    Remember(Reach::kArguments, name);
  } else if (has("Alloc") && !name.starts_with("clGet")) {
    ExpectUnseenObjects(Kind::kMemory);
  } else if ((has("clCreate") || has("clImport")) && !has("CommandBuffer") && !has("Semaphore")) {
    for (const Kind kind : {Kind::kContext, Kind::kQueue, Kind::kMemory, Kind::kSampler, Kind::kProgram,
                            Kind::kKernel, Kind::kEvent}) {
      ExpectUnseenObjects(kind);
    }
  }
  // Semaphores and the like order commands, and may carry data, in ways that we cannot follow.
  if (name.starts_with("clEnqueue") && !has("INTEL")) ExpectUnseenCommands();
  const bool is_harmless = name.starts_with("clCreateProgram") || name.starts_with("clGetKernel") ||
                           name.starts_with("clGetProgram");
  if (!is_harmless &&
      std::ranges::any_of(std::array{"Kernel", "Program", "Variable", "FunctionPointer", "HostPipe"}, has)) {
    Remember(Reach::kPrograms, name);
    NoteUnroutedFunction(name);
  }
}

const std::string* UnknownFunction(Reach reach) {
  return first_unknown_functions[static_cast<size_t>(reach)];
}

}  // namespace clsan
