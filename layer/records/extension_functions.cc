// The program gets our wrapper of each extension function that it fetches.
#include "layer/hook/hook.h"
#include "layer/records/records.h"
#include "layer/records/unknown_functions.h"
#include "layer/state/writable.h"

namespace clsan {
namespace {

FunctionFinder find_own_function = nullptr;

void* WrapExtension(const ExtensionTable& fetched, std::string_view name, void* function) {
  if (!function) return nullptr;
  ExtensionTable& table = Writable(fetched);
  ExtensionTable& first = Writable(this_process).extensions;
  void* wrapper = nullptr;
#define CLSAN_API(slot, ...) \
  if (name == #slot) return function;
#define CLSAN_EXTENSION(slot, ...)                                   \
  if (name == #slot) {                                               \
    table.slot = reinterpret_cast<decltype(table.slot)>(function);   \
    if (!first.slot) first.slot = table.slot;                        \
    wrapper = reinterpret_cast<void*>(&Hook<&Extension::slot>::Run); \
  }
#include "support/driver/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  if (!wrapper) NoteUnknownFunction(name);
  if (!wrapper && IsInert(name)) return function;
  if (void* bound = Bind({std::string(name), function, wrapper, CallUnknownFunction})) return bound;
  NoteUnwatchedFunction(name);
  return function;
}

void* ExtensionForPlatform(Call& call, cl_platform_id platform, const char* name) {
  if (void* own = name ? find_own_function(name) : nullptr) return own;
  void* function = Hook<&Api::clGetExtensionFunctionAddressForPlatform>::Forward(call, platform, name);
  return WrapExtension(call.platform ? call.platform->extensions : this_process.extensions, name ? name : "",
                       function);
}

void* ExtensionForAnyPlatform(Call& call, const char* name) {
  return WrapExtension(this_process.extensions, name ? name : "",
                       Hook<&Api::clGetExtensionFunctionAddress>::Forward(call, name));
}

}  // namespace

void AddExtensionFunctionRecords(FunctionFinder own_functions) {
  find_own_function = own_functions;
  Replace<&Api::clGetExtensionFunctionAddressForPlatform>(ExtensionForPlatform);
  Replace<&Api::clGetExtensionFunctionAddress>(ExtensionForAnyPlatform);
}

}  // namespace clsan
