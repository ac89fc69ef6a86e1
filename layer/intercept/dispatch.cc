#include "layer/intercept/dispatch.h"

#include <algorithm>
#include <cstring>

#include "layer/intercept/hook.h"
#include "layer/intercept/public_api.h"
#include "layer/intercept/unknown_functions.h"

#define CLSAN_QUOTE(...) #__VA_ARGS__

namespace clsan {
namespace {

cl_icd_dispatch own_dispatch{};

consteval size_t CountNames(std::string_view names) {
  return names.empty() ? 0 : std::ranges::count(names, ',') + 1;
}

void* WrapExtension(ExtensionTable& table, std::string_view name, void* function) {
  if (!function) return nullptr;
#define CLSAN_API(slot, ...) \
  if (name == #slot) return function;
#define CLSAN_EXTENSION(slot, ...)                                                \
  if (name == #slot) {                                                            \
    table.slot = reinterpret_cast<decltype(table.slot)>(function);                \
    if (!any_platform_extensions.slot) any_platform_extensions.slot = table.slot; \
    return reinterpret_cast<void*>(&Hook<&Extension::slot>::Run);                 \
  }
#include "layer/intercept/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  NoteUnknownExtension(name);
  return function;
}

void* ExtensionForPlatform(Call& call, cl_platform_id platform, const char* name) {
  if (void* own = name ? FindOwnFunction(name) : nullptr) return own;
  void* function = Next().clGetExtensionFunctionAddressForPlatform(platform, name);
  return WrapExtension(call.platform ? call.platform->extensions : any_platform_extensions, name ? name : "",
                       function);
}

void* ExtensionForAnyPlatform(Call&, const char* name) {
  return WrapExtension(any_platform_extensions, name ? name : "", Next().clGetExtensionFunctionAddress(name));
}

}  // namespace

void DescribeEntryPoints() {
#define CLSAN_DESCRIBE(slot, name, version, names) \
  Hook<slot>::Describe<CountNames(names)>(name, version, names);
#define CLSAN_API(slot, version, ...) CLSAN_DESCRIBE(&Api::slot, #slot, version, CLSAN_QUOTE(__VA_ARGS__))
#define CLSAN_EXTENSION(slot, ...) CLSAN_DESCRIBE(&Extension::slot, #slot, 10, CLSAN_QUOTE(__VA_ARGS__))
#include "layer/intercept/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
}

void WrapExtensions() {
  Replace<&Api::clGetExtensionFunctionAddressForPlatform>(ExtensionForPlatform);
  Replace<&Api::clGetExtensionFunctionAddress>(ExtensionForAnyPlatform);
}

const cl_icd_dispatch& ConnectDispatch(const cl_icd_dispatch& target, size_t target_entries) {
  next_dispatch = {};
  std::memcpy(&next_dispatch, &target, std::min(sizeof next_dispatch, target_entries * sizeof(void*)));
  own_dispatch = next_dispatch;
#define CLSAN_API(slot, ...) \
  if (next_dispatch.slot) own_dispatch.slot = &Hook<&Api::slot>::Run;
#define CLSAN_EXTENSION(...)
#include "layer/intercept/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  return own_dispatch;
}

const cl_icd_dispatch& OwnDispatch() { return own_dispatch; }

}  // namespace clsan
