// The one template that every call goes through: check, forward, record.
#pragma once

#include <CL/cl_icd.h>

#include <tuple>
#include <type_traits>
#include <vector>

#include "layer/hook/call.h"
#include "layer/hook/thunks.h"
#include "support/driver/driver.h"

namespace clsan {

using Api = cl_icd_dispatch;
using Extension = ExtensionTable;

// Functions that were fetched without naming a platform.
inline ExtensionTable any_platform_extensions{};

template <auto Slot, class = decltype(Slot)>
struct Hook;

template <auto Slot, class Table, class R, class... A>
struct Hook<Slot, R (*Table::*)(A...)> {
  using Step = void (*)(Call&, A...);
  struct Steps {
    std::vector<Step> before, after, failed;
    R (*forward)(Call&, A...) = Forward;
    Signature* signature = nullptr;
  };
  // Filled before the first call, and never destroyed.
  static inline Steps* steps = nullptr;

  template <size_t NameCount>
  static void Describe(const char* name, int version, std::string_view names) {
    static_assert(NameCount == sizeof...(A), "entry_points.inc must name each parameter");
    const std::array<Param, sizeof...(A)> types = {ParamOf<A>()...};
    steps = new Steps{.signature = new Signature(name, version, names, types, KindOfHandle<R>())};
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
    Call call(*steps->signature, words, __builtin_dwarf_cfa());
    if constexpr (kMayBeBound) call.bound_target = TakeBoundTarget();
    Check(call, args...);
    cl_int* const error = ErrorSlot(call, args...);
    if constexpr (std::is_void_v<R>) {
      if (call.refusal) return;
      ForwardSafely(call, args...);
      Record(call, args...);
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
      if (!call.refusal) Record(call, args...);
      return result;
    }
  }

 private:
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
    try {
      return steps->forward(call, args...);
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

  static void Check(Call& call, A... args) {
    const auto run = [&](const auto& list, auto... own) {
      for (auto step = list.begin(); step != list.end() && !call.stopped; ++step) (*step)(call, own...);
    };
    try {
      run(call.signature.before);
      run(steps->before, args...);
      run(call.signature.checked);
      call.Flush();
    } catch (const std::exception&) {
      call.GiveUp();
    }
  }

  static void Record(Call& call, A... args) {
    call.forwarded = true;
    try {
      if (call.status != CL_SUCCESS) {
        if (!call.stopped) {
          for (const Step step : steps->failed) step(call, args...);
          for (const Observer observe : call.signature.failed) observe(call);
        }
        call.ExplainFailure();
        return;
      }
      if (call.unknown_part) call.CountUnjudged();
      if (call.stopped) return call.LoseTrack();
      for (const Step step : steps->after) step(call, args...);
      for (const Observer observe : call.signature.after) observe(call);
      call.Flush();
    } catch (const std::exception&) {
      call.GiveUp();
      call.LoseTrack();
    }
  }
};

// Each takes a function of the call and its arguments, so a wrong signature fails to compile.
template <auto... Slots>
void Before(auto step) {
  (Hook<Slots>::steps->before.push_back(step), ...);
}
template <auto... Slots>
void AfterSuccess(auto step) {
  (Hook<Slots>::steps->after.push_back(step), ...);
}
template <auto... Slots>
void AfterFailure(auto step) {
  (Hook<Slots>::steps->failed.push_back(step), ...);
}
// Stands in for the driver's function, which it must reach through Forward. It also gets the calls whose
// checks were stopped.
template <auto... Slots>
void Replace(auto forward) {
  ((Hook<Slots>::steps->forward = forward), ...);
}
template <auto Slot>
Signature& SignatureOf() {
  return *Hook<Slot>::steps->signature;
}

}  // namespace clsan
