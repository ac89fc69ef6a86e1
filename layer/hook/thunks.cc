#include "layer/hook/thunks.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/os/process.h"

namespace clsan {
namespace {

constexpr size_t kThunkCount = 256;
std::array<const Binding*, kThunkCount> bindings;
thread_local void* bound_target = nullptr;

[[gnu::noinline]] uintptr_t RunBinding(const Binding& binding, const ArgumentWords& words) {
  if (!binding.wrapper) return binding.handler(binding, words);
  bound_target = binding.target;
  return CallWithWords(binding.wrapper, words);
}

// A caller with fewer arguments leaves other bytes of its frame in the rest, which are passed on unread.
template <class = std::make_index_sequence<std::tuple_size_v<ArgumentWords>>>
struct Thunks;
template <size_t... Positions>
struct Thunks<std::index_sequence<Positions...>> {
  template <size_t>
  using Word = uintptr_t;
  using Function = uintptr_t (*)(Word<Positions>...);

  template <size_t Index>
  [[gnu::no_sanitize("undefined")]] static uintptr_t Run(Word<Positions>... words) {
    return RunBinding(*bindings[Index], {words...});
  }
  template <size_t... Indices>
  static constexpr std::array<Function, kThunkCount> All(std::index_sequence<Indices...>) {
    return {&Run<Indices>...};
  }
  [[gnu::no_sanitize("undefined")]] static uintptr_t Call(void* function, const ArgumentWords& words) {
    return reinterpret_cast<Function>(function)(words[Positions]...);
  }
};

}  // namespace

void* Bind(Binding binding) {
  static constexpr auto kThunks = Thunks<>::All(std::make_index_sequence<kThunkCount>());
  static auto& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  const auto place = std::ranges::find_if(bindings, [&](const Binding* known) {
    return !known || (known->target == binding.target && known->name == binding.name);
  });
  if (place == bindings.end()) return nullptr;
  if (!*place) *place = new Binding(std::move(binding));
  return reinterpret_cast<void*>(kThunks[place - bindings.begin()]);
}

void* TakeBoundTarget() { return std::exchange(bound_target, nullptr); }

uintptr_t CallWithWords(void* function, const ArgumentWords& words) {
  return Thunks<>::Call(function, words);
}

}  // namespace clsan
