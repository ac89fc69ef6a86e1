#include "layer/hook/dispatch.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "layer/hook/hook.h"
#include "layer/public_api.h"
#include "layer/records/unknown_functions.h"
#include "support/os/symbols.h"

#define CLSAN_QUOTE(...) #__VA_ARGS__

namespace clsan {
namespace {

const cl_icd_dispatch* first_dispatch = nullptr;

consteval size_t CountNames(std::string_view names) {
  return names.empty() ? 0 : std::ranges::count(names, ',') + 1;
}

void* WrapExtension(ExtensionTable& table, std::string_view name, void* function) {
  if (!function) return nullptr;
  void* wrapper = nullptr;
#define CLSAN_API(slot, ...) \
  if (name == #slot) return function;
#define CLSAN_EXTENSION(slot, ...)                                                \
  if (name == #slot) {                                                            \
    table.slot = reinterpret_cast<decltype(table.slot)>(function);                \
    if (!any_platform_extensions.slot) any_platform_extensions.slot = table.slot; \
    wrapper = reinterpret_cast<void*>(&Hook<&Extension::slot>::Run);              \
  }
#include "layer/hook/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  if (!wrapper) NoteUnknownFunction(name);
  if (!wrapper && IsInert(name)) return function;
  if (void* bound = Bind({std::string(name), function, wrapper, CallUnknownFunction})) return bound;
  NoteUnwatchedFunction(name);
  return function;
}

void* ExtensionForPlatform(Call& call, cl_platform_id platform, const char* name) {
  if (void* own = name ? FindOwnFunction(name) : nullptr) return own;
  void* function = Hook<&Api::clGetExtensionFunctionAddressForPlatform>::Forward(call, platform, name);
  return WrapExtension(call.platform ? call.platform->extensions : any_platform_extensions, name ? name : "",
                       function);
}

void* ExtensionForAnyPlatform(Call& call, const char* name) {
  return WrapExtension(any_platform_extensions, name ? name : "",
                       Hook<&Api::clGetExtensionFunctionAddress>::Forward(call, name));
}

// Any loader can pass on a call that has a handle, so the first does. A later one keeps the others.
template <auto Slot>
void Connect(const char* name, cl_icd_dispatch& table, bool is_first) {
  if (!(table.*Slot)) return;
  if (!(next_dispatch.*Slot)) next_dispatch.*Slot = table.*Slot;
  void* wrapper = reinterpret_cast<void*>(&Hook<Slot>::Run);
  void* bound = is_first || !Hook<Slot>::kMayBeBound
                    ? nullptr
                    : Bind({name, reinterpret_cast<void*>(table.*Slot), wrapper});
  table.*Slot = reinterpret_cast<std::remove_reference_t<decltype(table.*Slot)>>(bound ? bound : wrapper);
}

}  // namespace

void DescribeEntryPoints() {
#define CLSAN_DESCRIBE(slot, name, version, names) \
  Hook<slot>::Describe<CountNames(names)>(name, version, names);
#define CLSAN_API(slot, version, ...) CLSAN_DESCRIBE(&Api::slot, #slot, version, CLSAN_QUOTE(__VA_ARGS__))
#define CLSAN_EXTENSION(slot, ...) CLSAN_DESCRIBE(&Extension::slot, #slot, 10, CLSAN_QUOTE(__VA_ARGS__))
#include "layer/hook/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
}

void WrapExtensions() {
  Replace<&Api::clGetExtensionFunctionAddressForPlatform>(ExtensionForPlatform);
  Replace<&Api::clGetExtensionFunctionAddress>(ExtensionForAnyPlatform);
}

const cl_icd_dispatch& ConnectDispatch(const cl_icd_dispatch& target, size_t target_entries) {
  static auto& mutex = *new std::mutex;
  // The loader keeps using it.
  auto& table = *new cl_icd_dispatch{};
  std::memcpy(&table, &target, std::min(sizeof table, target_entries * sizeof(void*)));
  // We go on calling through it, even if the program closes this loader and uses another.
  KeepLoaded(std::bit_cast<std::array<void*, sizeof table / sizeof(void*)>>(table));
  const std::lock_guard lock(mutex);
  const bool is_first = !first_dispatch;
  if (is_first) {
    next_dispatch = table;
    first_dispatch = &table;
  }
#define CLSAN_API(slot, ...) Connect<&Api::slot>(#slot, table, is_first);
#define CLSAN_EXTENSION(...)
#include "layer/hook/entry_points.inc"
#undef CLSAN_API
#undef CLSAN_EXTENSION
  return table;
}

const cl_icd_dispatch& OwnDispatch() { return *first_dispatch; }

}  // namespace clsan
