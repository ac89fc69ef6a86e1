// The one template that every call goes through: check, forward, record.
#pragma once

#include <CL/cl_icd.h>

#include <tuple>
#include <type_traits>
#include <vector>

#include "layer/intercept/call.h"
#include "layer/state/driver.h"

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

  static R Forward([[maybe_unused]] Call& call, A... args) {
    if constexpr (std::is_same_v<Table, Api>) {
      return (Next().*Slot)(args...);
    } else {
      const auto own = call.platform ? call.platform->extensions.*Slot : nullptr;
      return (own ? own : any_platform_extensions.*Slot)(args...);
    }
  }

  static R CL_API_CALL Run(A... args) {
    const uintptr_t words[] = {Word(args)..., 0};
    Call call(*steps->signature, words, __builtin_dwarf_cfa());
    Check(call, args...);
    cl_int* const error = ErrorSlot(call, args...);
    if constexpr (std::is_void_v<R>) {
      if (call.refusal) return;
      steps->forward(call, args...);
      Record(call, args...);
    } else {
      R result{};
      if (!call.refusal) result = steps->forward(call, args...);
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
        }
        call.ExplainFailure();
        return;
      }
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
// Stands in for the driver's function. It also gets the calls whose checks were stopped.
template <auto... Slots>
void Replace(auto forward) {
  ((Hook<Slots>::steps->forward = forward), ...);
}
template <auto Slot>
Signature& SignatureOf() {
  return *Hook<Slot>::steps->signature;
}

}  // namespace clsan
