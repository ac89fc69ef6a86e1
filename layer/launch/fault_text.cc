#include "layer/launch/fault_text.h"

#include "common/text.h"
#include "layer/launch/value_text.h"
#include "support/report/cl_names.h"

namespace clsan {
namespace {

// The object that an access went wrong in.
struct Target {
  std::string name;
  std::string what;  // "buffer #1", "a local array"
  std::string element_type;
  uint64_t element_size = 1, size = 0, before = 0;
  const Memory* memory = nullptr;
  bool known = false, is_null = false, is_local = false, is_write_only = false;

  std::string Whole() const {
    const std::string count =
        element_size > 1 && size % element_size == 0 && !element_type.empty()
            ? fmt::format(" ({})", element_type.ends_with("s") || !std::isalpha(element_type.back())
                                       ? fmt::format("{} x {}", size / element_size, element_type)
                                       : Count(size / element_size, element_type))
            : "";
    return fmt::format("{} is {} of {}{}", name, what, Count(size, "byte"), count);
  }
  std::string At(int64_t offset) const {
    const auto step = static_cast<int64_t>(std::max<uint64_t>(element_size, 1));
    const auto from_pointer = static_cast<int64_t>(offset - before);
    const int64_t rest = (from_pointer % step + step) % step;
    const std::string element = fmt::format("{}[{}]", name, from_pointer / step - (from_pointer % step < 0));
    return rest ? fmt::format("{} + {}", element, Count(rest, "byte")) : element;
  }
};

const char* SpaceName(Space space) {
  constexpr const char* kNames[] = {"private", "global", "constant", "local", "generic"};
  return kNames[static_cast<size_t>(space)];
}

Target TargetOf(const Fault& fault) {
  const Launch& launch = fault.launch;
  const uint32_t object = fault.record ? fault.record->object & ~kObjectIsNearest : kLostObject;
  if (const size_t index = object - kFirstDeclaredObject;
      object >= kFirstDeclaredObject && index < launch.analysis->objects.size()) {
    const DeclaredObject& declared = launch.analysis->objects[index];
    // A literal or a temporary goes by the pointer that reached it.
    const std::string pointer = fault.site.through.empty() ? "(unnamed)" : fault.site.through;
    const char* shape = declared.size > declared.element_size ? "array" : "variable";
    return {.name = declared.is_unnamed ? pointer : declared.name,
            .what = declared.is_unnamed ? declared.name
                                        : fmt::format("a {} {}", SpaceName(declared.space), shape),
            .element_type = declared.element_type,
            .element_size = declared.element_size,
            .size = declared.size,
            .known = true,
            .is_local = declared.space == Space::kLocal};
  }
  if (object >= launch.arguments.size()) {
    return {.name = fault.site.through.empty() ? "a pointer" : fault.site.through,
            .is_null =
                object == kNullObject && !(fault.record->object & kObjectIsNearest && fault.record->offset)};
  }
  const Parameter& parameter = launch.info->parameters[object];
  const ArgumentFacts& facts = launch.verdict->facts.arguments[object];
  const Memory* memory = launch.MemoryAt(object);
  std::string what = parameter.kind == ParameterKind::kLocal ? "local memory" : "an SVM allocation";
  if (memory) what = (memory->used_size < memory->size ? "the used part of " : "") + memory->Name();
  return {.name = parameter.name,
          .what = what,
          .element_type = parameter.type,
          .element_size = parameter.size,
          .size = facts.extent.bytes(),
          .before = facts.extent.before,
          .memory = memory,
          .known = true,
          .is_null = facts.is_null,
          .is_local = parameter.kind == ParameterKind::kLocal,
          .is_write_only = (facts.extent.size & kExtentWriteOnly) != 0};
}

std::string Coordinates(const Triple& values, size_t count) {
  return fmt::format("({})", fmt::join(values.begin(), values.begin() + count, ", "));
}

size_t GroupExtent(const Range& range, uint64_t group_size, size_t axis) {
  return std::max<size_t>(range.has_local ? range.local[axis] : group_size >> (20 * axis) & 0xfffff, 1);
}

// From a number that counts group by group to the linear global id.
uint64_t Ungrouped(const Range& range, uint64_t group_size, uint64_t number) {
  const size_t items = GroupExtent(range, group_size, 0) * GroupExtent(range, group_size, 1) *
                       GroupExtent(range, group_size, 2);
  uint64_t group = number / items;
  uint64_t local = number % items;
  uint64_t item = 0;
  for (size_t axis = 0, stride = 1; axis < 3; stride *= range.global[axis++]) {
    const size_t extent = GroupExtent(range, group_size, axis);
    const size_t groups = std::max<size_t>((range.global[axis] + extent - 1) / extent, 1);
    item += (group % groups * extent + local % extent) * stride;
    group /= groups;
    local /= extent;
  }
  return item;
}

std::string WorkItemText(const Launch& launch, uint64_t item, uint64_t group_size) {
  const Range& range = launch.range;
  Triple global{};
  Triple group{};
  for (size_t i = 0; i < 3; ++i) {
    const size_t size = std::max<size_t>(range.global[i], 1);
    global[i] = item % size + range.offset[i];
    group[i] = item % size / GroupExtent(range, group_size, i);
    item /= size;
  }
  return fmt::format("global {}, group {}", Coordinates(global, range.dimensions),
                     Coordinates(group, range.dimensions));
}

std::string ScalarArguments(const Launch& launch) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Parameter& parameter = launch.info->parameters[i];
    const std::string_view bytes = launch.arguments[i].bytes;
    if (parameter.kind != ParameterKind::kValue || parameter.number == Number::kNone ||
        bytes.size() != parameter.size)
      continue;
    const size_t lane_size = parameter.size / (parameter.lanes == 3 ? 4 : parameter.lanes);
    std::vector<std::string> lanes;
    for (size_t lane = 0; lane < parameter.lanes && lane_size; ++lane)
      lanes.push_back(NumberText(parameter.number, bytes.substr(lane * lane_size, lane_size)));
    texts.push_back(fmt::format(fmt::runtime(lanes.size() > 1 ? "{} = ({})" : "{} = {}"), parameter.name,
                                fmt::join(lanes, ", ")));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string Verb(const Site& site) {
  if (site.atomic) return "atomically accesses";
  return site.writes ? (site.reads ? "updates" : "writes") : "reads";
}

std::string OutsideHint(const Fault& fault, const Target& target) {
  const Range& range = fault.launch.range;
  const size_t items = Product(range.global[0], Product(range.global[1], range.global[2]));
  const size_t elements = target.size / std::max<uint64_t>(target.element_size, 1);
  if (!target.memory || fault.record->offset < 0) return "";
  if (target.size == items && target.element_size > 1)
    return "its size in bytes equals the number of work-items: was it created with a count of elements?";
  if (target.element_size > 1 && target.size % target.element_size)
    return fmt::format("its size is no multiple of the {} bytes of a {}", target.element_size,
                       target.element_type);
  const bool at_surplus_item = fault.items < items &&
                               fault.record->item + fault.items >= items - range.local[0] &&
                               range.has_local && fault.items < range.local[0];
  if (range.dimensions == 1 && at_surplus_item && elements % range.local[0])
    return "if the global size was rounded up, let the surplus work-items return first";
  return "";
}

void DescribeMemoryFault(const Fault& fault, const Target& target, Finding& finding) {
  const Site& site = fault.site;
  const FaultRecord* record = fault.record;
  const std::string access =
      fmt::format("{} {}{}", Verb(site), Count(record ? record->bytes : site.size, "byte"),
                  site.builtin.empty() ? "" : " with " + site.builtin);
  const std::string place = record && target.known
                                ? fmt::format("{} at {}", access, target.At(record->offset))
                                : fmt::format("{} through {}", access, target.name);
  const bool nearest = record && (record->object & kObjectIsNearest);
  // Lanes that a swizzle selects are no longer "unused".
  const bool uses_missing_lane =
      record && site.used_end - site.used_begin < site.size &&
      (record->offset + site.used_begin > target.size || record->offset + site.used_end > target.size);
  finding.result = fmt::format("the {}{}", site.writes ? "store was dropped" : "load gave zero",
                               site.lane_size || !site.size ? ", except for any part in range" : "");
  if (record) finding.values = {{"offset", record->offset}, {"bytes", record->bytes}, {"size", target.size}};

  if (fault.kind == kFaultMisaligned) {
    finding.rule = &kKernelMisaligned;
    finding.message +=
        fmt::format("{}, byte {} of {}, which is not aligned to the {} bytes that the access needs", place,
                    record ? record->offset : 0, target.what, site.alignment);
    finding.hint = "a cast does not align a pointer; vloadn and vstoren need only the element's alignment";
    finding.result =
        site.atomic || site.size == 0 ? "the access was dropped" : "the access got its right bytes";
  } else if (fault.kind == kFaultForbidden && (target.is_write_only || !site.writes)) {
    finding.rule = &kKernelWriteOnly;
    finding.message +=
        fmt::format("{}, but {} is {}, which is CL_MEM_WRITE_ONLY", place, target.name, target.what);
    finding.hint = "the flag says what kernels may do, not what the host does; use CL_MEM_READ_WRITE";
    finding.result = "the access went through";
  } else if (fault.kind == kFaultForbidden) {
    const bool is_immutable = target.memory && (target.memory->flags & kMemImmutable);
    finding.rule = &kKernelReadOnly;
    finding.message += fmt::format("{}, but {} is {}, which is {}", place, target.name, target.what,
                                   is_immutable ? "CL_MEM_IMMUTABLE_EXT" : "CL_MEM_READ_ONLY");
    finding.hint = "the flag says what kernels may do; use CL_MEM_READ_WRITE";
    finding.result = "the store went through";
  } else if (target.is_null) {
    finding.rule = &kKernelNull;
    finding.message += fmt::format("{}, but {} is NULL", place, target.name);
  } else if (!target.known || nearest) {
    finding.rule = &kKernelBounds;
    finding.message +=
        fmt::format("{} through {}, outside all of the kernel's {}objects", access,
                    site.through.empty() ? "a pointer" : site.through,
                    site.space == Space::kGeneric ? "" : fmt::format("{} ", SpaceName(site.space)));
    if (target.known)
      finding.message +=
          fmt::format("; the nearest place is {}, and {}", target.At(record->offset), target.Whole());
  } else if (fault.kind == kFaultPartial && !uses_missing_lane) {
    finding.rule = &kKernelPartialLoad;
    finding.message += fmt::format("{}, of which some lanes lie outside: {}", place, target.Whole());
    finding.hint = "load only the lanes that exist, or pad the buffer";
  } else {
    finding.rule = &kKernelBounds;
    finding.message += fmt::format("{}, but {}", place, target.Whole());
    finding.hint = OutsideHint(fault, target);
  }
}

// The other parameter through which the rival in a race came, if the two are one buffer.
std::optional<uint32_t> AliasInRace(const Fault& fault) {
  const Launch& launch = fault.launch;
  const uint32_t own = fault.record ? fault.record->object : kLostObject;
  const Memory* memory = own < launch.arguments.size() ? launch.PlacementOf(own).memory : nullptr;
  if (!memory || !fault.other_site) return std::nullopt;
  std::optional<uint32_t> alias;
  for (const Touch& touch : launch.touches) {
    const SiteReach reach{static_cast<uint32_t>(fault.other_site - launch.analysis->sites.data()),
                          touch.parameter.value_or(0)};
    const bool is_reached = launch.verdict->knows_uses
                                ? std::ranges::binary_search(launch.verdict->reaches, reach)
                                : launch.info->parameters[reach.parameter].name == fault.other_site->through;
    if (!is_reached || touch.memory->storage != memory->storage) continue;
    if (reach.parameter == own) return std::nullopt;
    alias = reach.parameter;
  }
  return alias;
}

void DescribeRace(const Fault& fault, const Target& target, Finding& finding) {
  const Site* other = fault.other_site;
  const std::string place = fault.record && target.known ? target.At(fault.record->offset) : target.name;
  const std::string rival =
      other ? fmt::format("another work-item {} at line {}", Verb(*other), other->place.line)
            : "another work-item accesses";
  finding.message +=
      fmt::format("{} {} at line {}, which {}", Verb(fault.site), place, fault.site.place.line, rival);
  const bool is_local = fault.site.space == Space::kLocal || target.is_local;
  if (fault.kind == kFaultFence) {
    finding.rule = &kFenceMissing;
    finding.message +=
        fmt::format(", and the barrier between them lacks CLK_{}_MEM_FENCE", is_local ? "LOCAL" : "GLOBAL");
  } else if (fault.kind == kFaultSameValue) {
    finding.rule = &kSameValueRace;
    finding.message += " too, with the same value and no barrier between them";
    finding.hint = "let one work-item do the store";
  } else if (const auto alias = AliasInRace(fault)) {
    const std::string& name = fault.launch.info->parameters[*alias].name;
    finding.rule = &kDataRace;
    finding.message += fmt::format(" through {0}, since {1} and {0} are both {2}", name, target.name,
                                   *fault.launch.PlacementOf(*alias).memory->storage);
    finding.hint = "this kernel cannot work in place; pass a second buffer";
  } else {
    finding.rule = &kDataRace;
    finding.message += ", with nothing to order the two";
    finding.hint =
        is_local ? "put a barrier between them; work-items do not run in lockstep"
                 : "use atomics, or a barrier if both are in one group; groups cannot wait for each other";
  }
  if (!other) return;
  const Launch& launch = fault.launch;
  const uint64_t group_size = fault.record->group_size;
  finding.Add({"other", fmt::format("{}line {}: {}", other->place.file.empty() ? "" : other->place.file + " ",
                                    other->place.line, Trim(other->place.text))});
  finding.Add(
      {"", "by " + WorkItemText(launch, Ungrouped(launch.range, group_size, fault.other_item), group_size)});
}

void DescribeUninitializedRead(const Fault& fault, const Target& target, Finding& finding) {
  finding.rule = &kKernelUninitialized;
  finding.message +=
      fmt::format("{} {}, which nothing has written", Verb(fault.site),
                  fault.record && target.known ? target.At(fault.record->offset) : target.name);
  if (target.known) finding.message += "; " + target.Whole();
  finding.hint = target.memory ? "a new buffer does not hold zeros, and even 0 times its content may be NaN"
                               : "local memory starts undefined in every work-group";
}

void DescribeDivergence(const Fault& fault, Finding& finding) {
  finding.rule = &kBarrierDivergence;
  finding.message += fmt::format("reaches the {} at line {} with only a part of a work-group",
                                 fault.site.builtin, fault.site.place.line);
  if (fault.record)
    finding.message += fmt::format(", which went different ways at line {}", fault.record->offset);
  finding.hint = "let every work-item reach the barrier, and guard only the work around it";
  finding.result = "the group skipped the barrier, so its results may be wrong";
}

void DescribeIndexFault(const Fault& fault, Finding& finding) {
  const Site& site = fault.site;
  const std::string name = site.through.empty() ? "a vector" : site.through;
  const std::string index = fault.record ? std::to_string(fault.record->offset) : "an index out of range";
  finding.rule = &kKernelBounds;
  finding.message +=
      site.builtin.empty()
          ? fmt::format("subscripts {} with {}, but only 0 to {} are valid there", name, index, site.size - 1)
          : fmt::format("passes {} a count of {}, but {} has room for {}", site.builtin, index, name,
                        Count(site.size - 1, "event"));
  finding.result = "it used 0 instead";
}

void DescribeInnerIndex(const Fault& fault, Finding& finding) {
  const Site& site = fault.site;
  finding.rule = &kKernelMemberBounds;
  finding.message += fmt::format(
      "subscripts {} {} with {}, but it has only the elements 0 to {}",
      site.kind == SiteKind::kRow ? "a row of" : "the member", site.through,
      fault.record ? std::to_string(fault.record->offset) : "an index out of range", site.size - 1);
  if (site.kind == SiteKind::kRow)
    finding.hint = "to run through all rows, use a pointer to the first element";
  finding.result = "the access went through, to the memory beside it";
}

void DescribeConversion(const Fault& fault, Finding& finding) {
  finding.rule = &kKernelConversion;
  finding.message +=
      fmt::format("makes an index by converting {} to {}, which cannot hold it",
                  fault.record && fault.record->bytes ? std::to_string(fault.record->offset) : "a real",
                  fault.site.through);
  finding.hint =
      "compilers may keep all 32 bits, which leads out of bounds; convert with _sat, or clamp first";
  finding.result = "the value wrapped around";
}

void DescribeSamplerFault(const Fault& fault, const std::string& call, Finding& finding) {
  const int64_t unfit = fault.record ? fault.record->offset : 0;
  const char* integers =
      fault.site.unfit_samplers & kSamplerNormalized ? "integer coordinates" : "integer pixels";
  finding.rule = &kKernelSampler;
  finding.message += call;
  if (unfit & kSamplerNormalized) {
    finding.message += " with integer coordinates, but the sampler has normalized ones";
    finding.hint =
        "use CLK_NORMALIZED_COORDS_FALSE and an addressing mode that does not repeat, or pass floats from 0 "
        "to 1";
  } else if (unfit & kSamplerLinear) {
    finding.message += fmt::format(" with a linear filter, which is undefined for {}", integers);
    finding.hint = "use CLK_FILTER_NEAREST";
  } else if (unfit) {
    finding.message += " with a sampler that repeats, although its coordinates are not normalized";
    finding.hint = "use CLK_NORMALIZED_COORDS_TRUE and floats from 0 to 1, or an addressing mode that clamps";
  } else {
    finding.message += " with a sampler that does not fit";
  }
  finding.result = "what the call returned is undefined";
}

void DescribeImageFault(const Fault& fault, const Target& target, Finding& finding) {
  const Image* image = target.memory ? target.memory->image.get() : nullptr;
  const std::string call = fmt::format("calls {} on {}", fault.site.builtin, target.name);
  if (fault.kind == kFaultOfSampler) return DescribeSamplerFault(fault, call, finding);
  if (fault.kind == kFaultOfImageFormat) {
    finding.rule = &kKernelImageFormat;
    finding.message += fmt::format("{}, but {} is {}", call, image ? target.what : "it",
                                   image ? FormatName(image->format) : "of another channel type");
    const PixelClass pixels = image ? ClassOf(image->format) : kPixelAny;
    if (image)
      finding.Hint("this format takes {}_image{}", fault.site.writes ? "write" : "read",
                   pixels == kPixelFloat    ? "f"
                   : pixels == kPixelSigned ? "i"
                                            : "ui");
    finding.result = "the call went through, with an undefined result";
    return;
  }
  finding.rule = &kKernelImageRange;
  finding.result = fault.site.writes ? "the store was dropped" : "the load gave zero";
  if (!fault.site.writes) finding.hint = "a sampler with CLK_ADDRESS_CLAMP_TO_EDGE makes such reads valid";
  if (!image) {
    finding.message += call + " outside the image";
    return;
  }
  const int32_t at[] = {static_cast<int32_t>(fault.record->offset),
                        static_cast<int32_t>(fault.record->offset >> 32),
                        static_cast<int32_t>(fault.record->bytes)};
  const auto axes = std::ranges::count_if(image->type->axes,
                                          [](const ImageType::Axis& axis) { return axis.size != nullptr; });
  finding.message += fmt::format("{} at ({}), but {} is {} of {}", call, fmt::join(at, at + axes, ", "),
                                 target.name, target.what, image->Dimensions());
}

}  // namespace

Finding DescribeFault(const Fault& fault) {
  const Launch& launch = fault.launch;
  Finding finding{.message = fmt::format("kernel {} ", launch.kernel_name),
                  .kernel = launch.kernel_name,
                  .source = fault.site.place,
                  .stack_label = "launched"};
  Target target;
  if (fault.site.kind == SiteKind::kDivision) {
    finding.rule = &kKernelDivision;
    finding.message += "divides an integer by zero";
    finding.result = "it divided by 1 instead";
  } else if (fault.site.kind == SiteKind::kIndex) {
    DescribeIndexFault(fault, finding);
  } else if (fault.site.kind == SiteKind::kMember || fault.site.kind == SiteKind::kRow) {
    DescribeInnerIndex(fault, finding);
  } else if (fault.site.kind == SiteKind::kCopy || fault.site.kind == SiteKind::kLostCopy) {
    finding.rule = &kUnawaitedCopy;
    finding.message +=
        fmt::format(fmt::runtime(fault.site.kind == SiteKind::kCopy
                                     ? "ends without wait_group_events after this {}"
                                     : "never passes the event of this {} to wait_group_events"),
                    fault.site.builtin);
    finding.hint = "neither a barrier nor the end of the kernel completes the copy";
  } else if (NeedsScope(fault.site.kind)) {
    DescribeValueFault(fault, finding);
  } else if (fault.site.kind == SiteKind::kConversion) {
    DescribeConversion(fault, finding);
  } else if (fault.site.kind == SiteKind::kBarrier) {
    DescribeDivergence(fault, finding);
  } else {
    target = TargetOf(fault);
    auto* describe = fault.kind == kFaultUninitialized ? DescribeUninitializedRead
                     : fault.kind >= kFaultRace        ? DescribeRace
                                                       : DescribeMemoryFault;
    (fault.site.kind == SiteKind::kImage ? DescribeImageFault : describe)(fault, target, finding);
  }
  finding.subject = target.name;
  finding.values["work_items"] = fault.items;
  const std::string first = fault.record ? WorkItemText(launch, fault.record->item, fault.record->group_size)
                                         : "one that the log had no room to name";
  const std::string others =
      fmt::format(", and {}{} more", fault.items >= kMaxCountedItems ? "at least " : "", fault.items - 1);
  finding.details.insert(finding.details.begin(), {"work-item", first + (fault.items > 1 ? others : "")});
  if (const std::string scalars = ScalarArguments(launch); !scalars.empty())
    finding.Add({"arguments", scalars});
  if (const Memory* memory = target.memory) {
    finding.Add({fmt::format("{} #{}", memory->noun(), memory->serial),
                 fmt::format("({}) created", memory->Traits()), memory->created.stack});
  }
  return finding;
}

}  // namespace clsan
