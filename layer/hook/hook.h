// The one template that every call goes through: check, forward, record.
#pragma once

#include <CL/cl_icd.h>

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "layer/hook/call.h"
#include "layer/hook/thunks.h"
#include "support/driver/driver.h"

namespace clsan {

using Api = cl_icd_dispatch;
using Extension = ExtensionTable;

template <auto Slot, class = decltype(Slot)>
struct Hook;

template <auto Slot, class Table, class R, class... A>
struct Hook<Slot, R (*Table::*)(A...)> {
  // Set before the first call, and never destroyed.
  static inline Signature* signature = nullptr;
  static inline R (*stand_in)(Call&, A...) = nullptr;

  template <size_t NameCount>
  static void Describe(const char* name, int version, std::string_view names) {
    static_assert(NameCount == sizeof...(A), "entry_points.inc must name each parameter");
    const std::array<Param, sizeof...(A)> types = {ParamOf<A>()...};
    signature = new Signature(name, version, names, types, KindOfHandle<R>());
  }

  // Whether the first argument may fail to say which driver, or which loader, is meant.
  static constexpr bool kMayBeBound = [] {
    using First = std::tuple_element_t<0, std::tuple<A..., int>>;
    return !std::is_same_v<Table, Api> || KindOfHandle<First>().value_or(Kind::kPlatform) == Kind::kPlatform;
  }();

  static R Forward(Call& call, A... args) {
    auto function = reinterpret_cast<R (*)(A...)>(call.bound_target);
    if constexpr (std::is_same_v<Table, Api>) {
      if (!kMayBeBound || !function) function = Next().*Slot;
    }
    call.progress = Call::Progress::kInDriver;
    if constexpr (std::is_void_v<R>) {
      function(args...);
      call.progress = Call::Progress::kTaken;
    } else {
      const R result = function(args...);
      const bool is_taken = std::is_pointer_v<R> ? result != R{} : result == R{};
      call.progress = is_taken ? Call::Progress::kTaken : Call::Progress::kNotTaken;
      call.driver_result = Word(result);
      return result;
    }
  }

  static R CL_API_CALL Run(A... args) {
    const uintptr_t words[] = {Word(args)..., 0};
    Call call(*signature, words, __builtin_dwarf_cfa());
    if constexpr (kMayBeBound) call.bound_target = TakeBoundTarget();
    call.RunBeforeDriver();
    cl_int* const error = ErrorSlot(call, args...);
    if constexpr (std::is_void_v<R>) {
      if (!call.refusal) ForwardSafely(call, args...);
      call.RunAfterDriver();
    } else {
      R result{};
      if (!call.refusal) result = ForwardSafely(call, args...);
      if constexpr (std::is_same_v<R, cl_int>) {
        call.status = result = call.refusal ? call.refusal : result;
      } else {
        if (call.refusal) *error = call.refusal;
        call.status = result && *error > 0 ? CL_SUCCESS : *error;
        call.result_word = Word(result);
      }
      call.RunAfterDriver();
      return result;
    }
  }

  // A step takes the call, and either all of its arguments or none. The check of a command returns its Usage.
  template <class Function>
  static void Add(Phase phase, Function function) {
    Step step{phase, [](Call& call, [[maybe_unused]] Step::Function erased) {
                if constexpr (std::is_pointer_v<Function>) {
                  Invoke(call, reinterpret_cast<Function>(erased), std::index_sequence_for<A...>());
                } else {
                  Invoke(call, Function(), std::index_sequence_for<A...>());
                }
              }};
    if constexpr (std::is_pointer_v<Function>) step.function = reinterpret_cast<Step::Function>(function);
    signature->Add(step);
  }

 private:
  template <class Function, size_t... Positions>
  static void Invoke(Call& call, Function function, std::index_sequence<Positions...>) {
    if constexpr (!std::is_invocable_v<Function, Call&, A...>) {
      function(call);
    } else if constexpr (std::is_void_v<std::invoke_result_t<Function, Call&, A...>>) {
      function(call, call.ArgumentAt<A>(Positions)...);
    } else {
      call.usage_.emplace(function(call, call.ArgumentAt<A>(Positions)...));
    }
  }

  template <class T>
  static uintptr_t Word(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<uintptr_t>(value);
    } else {
      return static_cast<uintptr_t>(value);
    }
  }

  // If a stand-in fails, the driver still takes the call once.
  static R ForwardSafely(Call& call, A... args) {
    if (!stand_in) return Forward(call, args...);
    try {
      return stand_in(call, args...);
    } catch (const std::exception&) {
      // It is the program's own, from a callback.
      if (call.progress == Call::Progress::kInDriver) throw;
      call.GiveUp();
    }
    if (call.progress == Call::Progress::kNotTaken) return Forward(call, args...);
    if constexpr (std::is_pointer_v<R>) return reinterpret_cast<R>(call.driver_result);
    return R();
  }

  // Supplies an errcode_ret where the program has none.
  static cl_int* ErrorSlot(Call& call, [[maybe_unused]] A&... args) {
    if constexpr (std::is_pointer_v<R>) {
      auto& last = std::get<sizeof...(A) - 1>(std::tie(args...));
      if constexpr (std::is_same_v<decltype(last), cl_int*&>) return last ? last : last = &call.status;
    }
    return &call.status;
  }
};

// Adds a step to these functions. One with the wrong parameters fails to compile.
template <Phase ThePhase, auto... Slots>
void On(auto step) {
  (Hook<Slots>::Add(ThePhase, step), ...);
}

// Adds a step to each function whose signature fits.
template <Phase ThePhase>
void OnEvery(const std::predicate<const Signature&> auto& fits, void (*step)(Call&)) {
  for (Signature* signature : AllSignatures()) {
    if (std::invoke(fits, *signature))
      signature->Add({ThePhase, nullptr, reinterpret_cast<Step::Function>(step)});
  }
}
inline bool AnyFunction(const Signature&) { return true; }

// Stands in for the driver's function, which it must reach through Forward. It also gets the calls whose
// checks were stopped.
template <auto... Slots>
void Replace(auto forward) {
  ((Hook<Slots>::stand_in = forward), ...);
}

}  // namespace clsan
