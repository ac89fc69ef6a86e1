#include "layer/records/unknown_functions.h"

#include <algorithm>

#include "layer/programs/whole_twin.h"
#include "layer/records/records.h"
#include "layer/state/writable.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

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
  const Object* subject = scope.FindAny(reinterpret_cast<const void*>(words[0]));
  if (subject && subject->dead()) subject = nullptr;
  const Context* context = subject ? subject->context : nullptr;
  if (subject && subject->kind == Kind::kKernel)
    return NoteSetter(function, Writable(static_cast<const Kernel&>(*subject)), words[1]);
  Writable(this_process).unseen_creations.Note(name.c_str());
  if (HasAny(name, {"Cancel", "Terminate"})) Writable(this_process).unseen_cancellations.Note(name.c_str());
  if (name.starts_with("clEnqueue") || (subject && subject->kind == Kind::kQueue)) {
    if (name.contains("Kernel") || name.contains("Task")) {
      CountLaunch(false);
      CountUncheckedLaunch({fmt::format("it ran through {}, which clsan does not know", name),
                            "use clEnqueueNDRangeKernel while checking"},
                           "");
    }
    const bool has_queue = subject && subject->kind == Kind::kQueue;
    return RecordUnseenCommand(name.c_str(), has_queue ? static_cast<const Queue*>(subject) : nullptr);
  }
  // A new object may be a view of an old one, and a wait needs no queue.
  Writable(context ? context->unseen : this_process.unseen_anywhere).Note(name.c_str());
  if (!context) return;
  if (name.contains("Free"))
    Writable(*context).FreeAllocation(reinterpret_cast<const void*>(words[1]), {name.c_str()});
  if (HasAny(name, {"Alloc", "Import", "Register", "Map"})) {
    Writable(*context).unseen_allocator = name.c_str();
    Writable(*context).reveals_addresses = true;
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
  const LookupScope scope;
  try {
    NoteCall(function, words);
  } catch (const std::exception&) {
    Writable(this_process).unseen_anywhere.Note(function.name.c_str());
  }
  const uintptr_t result = CallWithWords(function.target, words);
  // What it made may have the address of an object that another thread released meanwhile.
  Writable(this_process).unseen_creations.Note(function.name.c_str());
  return result;
}

void NoteUnwatchedFunction(std::string_view name) {
  Writable(this_process).unseen_creations.Note("an extension function");
  CountGap({fmt::format("the program fetched too many extension functions for clsan to watch {}", name),
            "fetch fewer of them, or from fewer platforms"},
           "function");
}

void NoteUnknownFunction(std::string_view name) {
  const bool is_harmless = name.starts_with("clCreateProgram") || name.starts_with("clGetKernel") ||
                           name.starts_with("clGetProgram");
  if (is_harmless || !HasAny(name, {"Kernel", "Program", "Variable", "FunctionPointer", "HostPipe"})) return;
  WholeTwin::NoteUnroutedFunction(name);
}

}  // namespace clsan
