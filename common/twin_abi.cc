// The table from which both sides of the ABI come: the layer sets a twin's arguments by it, and the analyzer
// declares them, the records and the constants by it.
#include "common/twin_abi.h"

#include <fmt/format.h>

#include <cstddef>
#include <span>
#include <utility>

namespace clsan {
namespace {

struct AbiField {
  const char* name;
  size_t offset, size;
};
struct AbiRecord {
  const char* name;
  size_t size;
  size_t count;
  AbiField listed[7];

  constexpr std::span<const AbiField> fields() const { return {listed, count}; }
};

#define FIELD(field) \
  AbiField { #field, offsetof(Record, field), sizeof(Record::field) }
#define RECORD(Type, ...)                                                                         \
  [] {                                                                                            \
    using Record = Type;                                                                          \
    return AbiRecord{                                                                             \
        #Type, sizeof(Type), std::initializer_list<AbiField>{__VA_ARGS__}.size(), {__VA_ARGS__}}; \
  }()
constexpr AbiRecord kLaunchRecord = RECORD(TwinLaunch, FIELD(log_offset), FIELD(flags));
constexpr AbiRecord kExtentRecord = RECORD(TwinExtent, FIELD(before), FIELD(size));
constexpr AbiRecord kImageRecord = RECORD(TwinImage, FIELD(pixel_class), FIELD(width));
constexpr AbiRecord kSamplerRecord = RECORD(TwinSampler, FIELD(bits), FIELD(padding));
constexpr AbiRecord kGroupCellsRecord =
    RECORD(GroupCells, FIELD(first), FIELD(granules), FIELD(groups), FIELD(group_items));
constexpr AbiRecord kPlaceRecord = RECORD(ShadowPlace, FIELD(cells), FIELD(defined_offset));
constexpr AbiRecord kHeaderRecord = RECORD(LogHeader, FIELD(records), FIELD(flags));
constexpr AbiRecord kFaultRecord = RECORD(FaultRecord, FIELD(counter), FIELD(object), FIELD(offset),
                                          FIELD(bytes), FIELD(third), FIELD(item), FIELD(group_size));
#undef RECORD
#undef FIELD

constexpr std::pair<const char*, uint64_t> kAbiConstants[] = {
    {"FOREIGN_POINTERS", kLaunchHasForeignPointers},
    {"FINDS_RACES", kLaunchFindsRaces},
    {"FINDS_UNINITIALIZED", kLaunchFindsUninitialized},
    {"READ_ONLY", kExtentReadOnly},
    {"WRITE_ONLY", kExtentWriteOnly},
    {"MAX_EXTENT", kMaxExtent},
    {"MAX_PLAIN_SIZE", kMaxPlainSize},
    {"UNBOUNDED", kSamplerUnbounded},
    {"NORMALIZED", kSamplerNormalized},
    {"LINEAR", kSamplerLinear},
    {"REPEATS_PIXELS", kSamplerRepeatsPixels},
    {"NULL_OBJECT", kNullObject},
    {"LOST_OBJECT", kLostObject},
    {"NEAREST", kObjectIsNearest},
    {"OUTSIDE", kFaultOutside},
    {"PARTIAL", kFaultPartial},
    {"MISALIGNED", kFaultMisaligned},
    {"FORBIDDEN", kFaultForbidden},
    {"IMAGE_COORDINATE", kFaultOfImageCoordinate},
    {"SAMPLER", kFaultOfSampler},
    {"IMAGE_FORMAT", kFaultOfImageFormat},
    {"RACE", kFaultRace},
    {"SAME_VALUE", kFaultSameValue},
    {"FENCE", kFaultFence},
    {"UNINITIALIZED", kFaultUninitialized},
    {"LOOP_CUT", kLogLoopCut},
    {"LET_THROUGH", kLogLetThrough},
    {"SHADOW_OVERFLOW", kLogShadowOverflow},
    {"MAX_COUNTED", kMaxCountedItems},
    {"CELL_WORDS", kCellWords},
    {"ITEM_BITS", kTagItemBits},
    {"FIRST_ORIGIN", kFirstOriginTag},
    {"ORIGINS", kOriginTags},
    {"LANE_AT", kOriginLaneAt},
    {"IS_NAN", kOriginIsNan},
    {"NO_CELLS", ShadowPlace::kNone},
};

bool IsPointer(ParameterKind kind) {
  return kind == ParameterKind::kGlobal || kind == ParameterKind::kConstant || kind == ParameterKind::kLocal;
}

struct HiddenRow {
  const char* name;
  const char* pointee;  // Of a buffer; otherwise it is a record.
  const AbiRecord* record;
  bool (*is_for)(ParameterKind);  // Null where a kernel has just one.
  bool needs_checks_all;
};

// In the order of Hidden, which is that of the arguments.
constexpr HiddenRow kHiddenRows[] = {
    {.name = "log", .pointee = "uint"},
    {.name = "launch", .record = &kLaunchRecord},
    {.name = "extent", .record = &kExtentRecord, .is_for = IsPointer},
    {.name = "image",
     .record = &kImageRecord,
     .is_for = [](ParameterKind kind) { return kind == ParameterKind::kImage; }},
    {.name = "sampler",
     .record = &kSamplerRecord,
     .is_for = [](ParameterKind kind) { return kind == ParameterKind::kSampler; }},
    {.name = "cells", .pointee = "ulong", .needs_checks_all = true},
    {.name = "group_cells", .record = &kGroupCellsRecord, .needs_checks_all = true},
    {.name = "defined", .pointee = "uchar", .is_for = IsPointer, .needs_checks_all = true},
    {.name = "place", .record = &kPlaceRecord, .is_for = IsPointer, .needs_checks_all = true},
};

const HiddenRow& RowOf(Hidden what) { return kHiddenRows[static_cast<size_t>(what)]; }
const char* WordType(const AbiField& field) { return field.size == sizeof(uint32_t) ? "uint" : "ulong"; }
// Drivers pass a vector more cheaply than a struct.
std::string CarrierType(const AbiRecord& record) {
  return WordType(record.fields()[0]) + std::to_string(record.fields().size());
}
std::string NameOf(const HiddenArgument& hidden) {
  return fmt::format("__clsan_hidden_{}{}", RowOf(hidden.what).name, hidden.parameter);
}

std::string Declare(const AbiRecord& record) {
  std::string text = "typedef struct {";
  size_t offset = 0;
  for (const AbiField& field : record.fields()) {
    if (field.offset != std::exchange(offset, offset + field.size)) break;
    text += fmt::format(" {} {};", WordType(field), field.name);
  }
  if (offset != record.size)
    throw std::logic_error(fmt::format("the table of {} lacks a field", record.name));
  return text + fmt::format(" }} __clsan_{};\n", record.name);
}

std::string Unpacker(const AbiRecord& record) {
  std::string lanes;
  for (size_t lane = 0; lane < record.fields().size(); ++lane) lanes += fmt::format("packed.s{}, ", lane);
  return fmt::format(
      "CLSAN_HOT __clsan_{0} __clsan_unpack_{0}({1} packed) {{ const __clsan_{0} record = {{{2}}}; return "
      "record; }}\n",
      record.name, CarrierType(record), lanes);
}

}  // namespace

std::string HiddenArgument::Declaration() const {
  const HiddenRow& row = RowOf(what);
  return row.record ? CarrierType(*row.record) + " " + NameOf(*this)
                    : fmt::format("__global {}* {}", row.pointee, NameOf(*this));
}

std::string HiddenArgument::Value() const {
  const AbiRecord* record = RowOf(what).record;
  return record ? fmt::format("__clsan_unpack_{}({})", record->name, NameOf(*this)) : NameOf(*this);
}

std::vector<HiddenArgument> HiddenArguments(const std::vector<Parameter>& parameters, bool checks_all) {
  std::vector<HiddenArgument> arguments;
  for (const HiddenRow& row : kHiddenRows) {
    const auto what = static_cast<Hidden>(&row - kHiddenRows);
    if (row.needs_checks_all && !checks_all) continue;
    if (!row.is_for) arguments.push_back({what});
    for (uint32_t i = 0; row.is_for && i < parameters.size(); ++i) {
      if (row.is_for(parameters[i].kind)) arguments.push_back({what, i});
    }
  }
  return arguments;
}

std::string AbiDeclarations() {
  std::string text = Declare(kHeaderRecord) + Declare(kFaultRecord);
  for (const HiddenRow& row : kHiddenRows) {
    if (row.record) text += Declare(*row.record) + Unpacker(*row.record);
  }
  for (const auto& [name, value] : kAbiConstants) text += fmt::format("#define CLSAN_{} {}u\n", name, value);
  return text;
}

}  // namespace clsan
