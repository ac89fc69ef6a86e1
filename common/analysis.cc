#include "common/analysis.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    if (!in.is_null()) value = in.get<T>();
  }
};

// Instructions are most of an analysis, so they travel as their own bytes.
template <>
struct nlohmann::adl_serializer<std::vector<clsan::Instruction>> {
  static_assert(std::has_unique_object_representations_v<clsan::Instruction>);
  static void to_json(json& out, const std::vector<clsan::Instruction>& code) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    out = json::binary({bytes, bytes + std::span(code).size_bytes()});
  }
  static void from_json(const json& in, std::vector<clsan::Instruction>& code) {
    const auto& bytes = in.get_binary();
    code.resize(bytes.size() / sizeof(clsan::Instruction));
    std::copy_n(bytes.data(), std::span(code).size_bytes(), reinterpret_cast<uint8_t*>(code.data()));
  }
};

// Records are arrays without field names: large programs have tens of thousands of them.
#define CLSAN_PUT(field) json.push_back(record.field);
#define CLSAN_GET(field) json.at(next++).get_to(record.field);
#define CLSAN_RECORD(Type, ...)                                                                       \
  static void to_json(nlohmann::json& json, const Type& record) {                                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLSAN_PUT, __VA_ARGS__))                                 \
  }                                                                                                   \
  static void from_json(const nlohmann::json& json, Type& record) { /* NOLINT(*-macro-parentheses) */ \
    size_t next = 0;                                                                                  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CLSAN_GET, __VA_ARGS__))                                 \
  }

namespace clsan {

CLSAN_RECORD(SourcePlace, file, line, column, length, text)
CLSAN_RECORD(NumberType, bits, is_signed, is_real)
CLSAN_RECORD(LoopSummary, end, modified, scales, is_read_later)
CLSAN_RECORD(KernelSummary, code, loops, variable_count, label_count)
CLSAN_RECORD(Parameter, name, type, kind, size, alignment, number, lanes, layout, shape, depth_image,
             is_restrict, readable, writable)
CLSAN_RECORD(DeclaredObject, name, space, size, element_type, element_size, is_unnamed)
CLSAN_RECORD(Site, kind, place, through, builtin, space, reads, writes, atomic, size, alignment, lane_size,
             used_begin, used_end, pixel_class, operands, unfit_samplers, granule)
CLSAN_RECORD(SourceFinding, fault, kernel, message, hint, place)
CLSAN_RECORD(UnsetVariable, name, line, tag)
CLSAN_RECORD(KernelInfo, name, parameters, required_group, sites, summary, obstacle, blind_spot, barriers,
             local_bytes, may_split, conditional_barriers, race_obstacle, divergence_obstacle, sees_groups,
             sees_sub_groups, sees_private_addresses, prints, computes_reals, uses_reals, is_summary_put_off,
             findings, unset_variables, unfollowed_variable)
CLSAN_RECORD(Scope, values, nans)
CLSAN_RECORD(Analysis, scope, failure, remedy, unknown_macros, files, units, kernels, sites, objects,
             printf_findings, has_mutable_globals)
CLSAN_RECORD(IncludeFolder, path, form)
CLSAN_RECORD(AnalysisRequest, source, options, include_folders, working_folder, added_macros, headers, macros,
             address_bits, units, scope, only_kernel)
CLSAN_RECORD(TwinRequest, units, scope, kernels, sites, checks_all, divergence, plain_extents,
             forbidden_reads, sub_group_size)
CLSAN_RECORD(TwinSource, failure, units)

template <class Message>
std::string Encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(message), bytes);
  return bytes;
}

template <class Message>
Message Decode(std::string_view bytes) {
  return nlohmann::json::from_msgpack(bytes).get<Message>();
}

#define CLSAN_MESSAGE(Type)                 \
  template std::string Encode(const Type&); \
  template Type Decode<Type>(std::string_view);
CLSAN_MESSAGE(Analysis)
CLSAN_MESSAGE(AnalysisRequest)
CLSAN_MESSAGE(TwinRequest)
CLSAN_MESSAGE(TwinSource)
CLSAN_MESSAGE(MacroValues)

}  // namespace clsan
