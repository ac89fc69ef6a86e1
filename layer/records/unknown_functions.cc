#include "layer/records/unknown_functions.h"

#include <algorithm>
#include <atomic>

#include "layer/launch/twin_routes.h"
#include "layer/records/records.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

std::atomic<const std::string*> function_reaching_programs;

bool HasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.contains(part); });
}

void NoteSetter(const Binding& function, Kernel& kernel, cl_uint index) {
  kernel.unseen_setter = function.name.c_str();
  const std::lock_guard lock(kernel.mutex);
  kernel.arguments_changed = true;
  if (function.name.starts_with("clSetKernelArg") && index < kernel.arguments.size())
    kernel.arguments[index] = {.form = Argument::Form::kUnknown};
}

void NoteCall(const Binding& function, const ArgumentWords& words) {
  const std::string& name = function.name;
  const LookupScope scope;
  // By convention the first argument is the object that is worked on.
  Object* subject = scope.FindAny(reinterpret_cast<const void*>(words[0]));
  if (subject && subject->dead()) subject = nullptr;
  Context* context = subject ? subject->context : nullptr;
  if (subject && subject->kind == Kind::kKernel)
    return NoteSetter(function, static_cast<Kernel&>(*subject), words[1]);
  unseen_creations.Note(name.c_str());
  if (HasAny(name, {"Cancel", "Terminate"})) unseen_cancellations.Note(name.c_str());
  if (name.starts_with("clEnqueue") || (subject && subject->kind == Kind::kQueue)) {
    if (name.contains("Kernel") || name.contains("Task")) {
      CountLaunch(false);
      CountUncheckedLaunch({fmt::format("it ran through {}, which clsan does not know", name),
                            "use clEnqueueNDRangeKernel while checking"},
                           "");
    }
    const bool has_queue = subject && subject->kind == Kind::kQueue;
    return RecordUnseenCommand(name.c_str(), has_queue ? static_cast<Queue*>(subject) : nullptr);
  }
  // A new object may be a view of an old one, and a wait needs no queue.
  (context ? context->unseen : unseen_anywhere).Note(name.c_str());
  if (!context) return;
  if (name.contains("Free")) context->FreeAllocation(reinterpret_cast<const void*>(words[1]), {name.c_str()});
  if (HasAny(name, {"Alloc", "Import", "Register", "Map"})) {
    context->unseen_allocator = name.c_str();
    context->reveals_addresses = true;
  }
}

}  // namespace

bool IsInert(std::string_view name) {
  // Nothing that goes into a command buffer happens before that is enqueued.
  return !name.starts_with("clEnqueue") &&
         (name.starts_with("clGet") || name.starts_with("clIcd") || name.starts_with("clRetain") ||
          name.starts_with("clRelease") || HasAny(name, {"clCommand", "CommandBuffer", "clCreateSemaphore"}));
}

uintptr_t CallUnknownFunction(const Binding& function, const ArgumentWords& words) {
  try {
    NoteCall(function, words);
  } catch (const std::exception&) {
    unseen_anywhere.Note(function.name.c_str());
  }
  const uintptr_t result = CallWithWords(function.target, words);
  // What it made may have the address of an object that another thread released meanwhile.
  unseen_creations.Note(function.name.c_str());
  return result;
}

void NoteUnwatchedFunction(std::string_view name) {
  unseen_creations.Note("an extension function");
  CountGap({fmt::format("the program fetched too many extension functions for clsan to watch {}", name),
            "fetch fewer of them, or from fewer platforms"},
           "function");
}

void NoteUnknownFunction(std::string_view name) {
  const bool is_harmless = name.starts_with("clCreateProgram") || name.starts_with("clGetKernel") ||
                           name.starts_with("clGetProgram");
  if (is_harmless || !HasAny(name, {"Kernel", "Program", "Variable", "FunctionPointer", "HostPipe"})) return;
  auto copy = std::make_unique<const std::string>(name);
  const std::string* none = nullptr;
  if (function_reaching_programs.compare_exchange_strong(none, copy.get())) std::ignore = copy.release();
  NoteUnroutedFunction(name);
}

const std::string* FunctionReachingPrograms() { return function_reaching_programs; }

}  // namespace clsan
