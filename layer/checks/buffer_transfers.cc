// Reading, writing, copying, filling and mapping buffers.
#include "layer/checks/pitches.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

enum Direction : uint8_t { kFromDevice, kToDevice };

std::optional<Touch> UseRange(Call& call, cl_mem handle, std::string_view offset_name, size_t offset,
                              size_t size, bool reads, bool writes) {
  const auto& buffer = call.Get<Memory>(handle);
  CheckUsableOnQueue(call, buffer);
  if (CheckRange(call, buffer, offset_name, offset, "size", size) && Sum(offset, size) > buffer.size)
    return std::nullopt;
  if (size == 0) call.Suspect(kZeroSize, "size is 0");
  return buffer.Use(Box::Line(offset, size), reads, writes);
}

// One side of a rectangular transfer; `name` is the prefix of its parameters.
struct RectSide {
  std::string name;
  const size_t* origin;
  size_t row_pitch, slice_pitch;
};

std::optional<Box> CheckRectSide(Call& call, const RectSide& side, const Triple& region) {
  if (!CheckPitches(call, {region[0], 1, region[1], false, true}, {side.name + "_row_pitch", side.row_pitch},
                    {side.name + "_slice_pitch", side.slice_pitch})) {
    return std::nullopt;
  }
  return Box::At(TripleAt(side.origin), region, side.row_pitch, side.slice_pitch);
}

std::string RectHint(const RectSide& side, const Triple& region, size_t limit) {
  const auto fits = [&](const Triple& origin, const Triple& other) {
    return other[0] <= std::max(side.row_pitch, region[0]) &&
           Box::At(origin, other, side.row_pitch, side.slice_pitch).end() <= limit;
  };
  const Triple origin = TripleAt(side.origin);
  for (const size_t element : {4, 8, 2, 16}) {
    const bool scaled_region =
        region[1] % element == 0 && fits(origin, {region[0], region[1] / element, region[2]});
    const bool scaled_origin =
        origin[1] % element == 0 && fits({origin[0], origin[1] / element, origin[2]}, region);
    if (region[0] % element == 0 && (scaled_region || scaled_origin)) {
      return fmt::format(
          "only the first element of an origin or a region counts bytes, the others rows and slices: was "
          "{}[1] multiplied by {} too?",
          scaled_region ? "region" : side.name + "_origin", element);
    }
  }
  return fits(origin, {region[1], region[0], region[2]}) ? "it would fit with region[0] and region[1] swapped"
                                                         : "an origin and a region are {bytes, rows, slices}";
}

std::optional<Touch> UseRect(Call& call, cl_mem handle, const RectSide& side, const Triple& region,
                             bool writes) {
  const auto& buffer = call.Get<Memory>(handle);
  CheckUsableOnQueue(call, buffer);
  const auto box = CheckRectSide(call, side, region);
  if (!box) return std::nullopt;
  if (const size_t limit = buffer.used_size; box->end() > limit) {
    Finding& finding = call.Report(kRectRange,
                                   "region {{{}}} at {}_origin {{{}}}, with row pitch {} and slice pitch {}, "
                                   "ends at byte {}, beyond the {} bytes of {}",
                                   fmt::join(region, ", "), side.name, fmt::join(TripleAt(side.origin), ", "),
                                   box->row_pitch, box->slice_pitch, box->end(), limit, buffer)
                           .Add(History(buffer));
    finding.hint = RectHint(side, region, limit);
    finding.subject = side.name;
    if (box->end() == SIZE_MAX) call.Refuse(CL_INVALID_VALUE);
    if (box->end() > buffer.size) return std::nullopt;
  }
  return buffer.Use(*box, !writes, writes);
}

bool CheckRectRegion(Call& call, const Triple& region) {
  const auto* zero = std::ranges::find(region, 0);
  if (zero == region.end()) return true;
  call.Report(kRegionShape, "region is {{{}}}, but region[{}] must not be 0", fmt::join(region, ", "),
              zero - region.begin())
      .Hint("an unused dimension has the extent 1");
  return false;
}

template <Direction TheDirection>
Usage CheckTransfer(Call& call, cl_mem buffer, size_t offset, size_t size, const void* host) {
  constexpr bool kWrites = TheDirection == kToDevice;
  CheckHostAccess(call, call.Get<Memory>(buffer), !kWrites, kWrites);
  const auto touch = UseRange(call, buffer, "offset", offset, size, !kWrites, kWrites);
  return touch ? Usage::Of(touch, UseHostMemory(call, "ptr", host, Box::Line(0, size), !kWrites)) : Usage();
}

template <Direction TheDirection>
constexpr auto kCheckTransfer =
    [](Call& call, auto, cl_mem buffer, auto, size_t offset, size_t size, auto* host, auto...) {
      return CheckTransfer<TheDirection>(call, buffer, offset, size, host);
    };

Usage CheckRectTransfer(Call& call, cl_mem buffer, const RectSide& device, const RectSide& host,
                        const Triple& region, const void* pointer, bool writes) {
  CheckHostAccess(call, call.Get<Memory>(buffer), !writes, writes);
  const auto touch =
      CheckRectRegion(call, region) ? UseRect(call, buffer, device, region, writes) : std::nullopt;
  const auto box = touch ? CheckRectSide(call, host, region) : std::nullopt;
  return Usage::Of(touch, box ? UseHostMemory(call, "ptr", pointer, *box, !writes) : std::nullopt);
}

template <Direction TheDirection>
constexpr auto kCheckRectTransfer = [](Call& call, auto, cl_mem buffer, auto, const size_t* origin,
                                       const size_t* host_origin, const size_t* region, size_t row_pitch,
                                       size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
                                       auto* pointer, auto...) {
  return CheckRectTransfer(call, buffer, {"buffer", origin, row_pitch, slice_pitch},
                           {"host", host_origin, host_row_pitch, host_slice_pitch}, TripleAt(region), pointer,
                           TheDirection == kToDevice);
};

Usage CheckRectCopy(Call& call, cl_mem source, cl_mem destination, const RectSide& from, const RectSide& to,
                    const Triple& region) {
  if (!CheckRectRegion(call, region)) return {};
  const auto read = UseRect(call, source, from, region, false);
  const auto written = UseRect(call, destination, to, region, true);
  if (!read || !written) return Usage::Of(read, written);
  const bool rows_differ = read->box.row_pitch != written->box.row_pitch;
  if (source == destination && (rows_differ || read->box.slice_pitch != written->box.slice_pitch)) {
    // Editions of the specification differ on whether one or both must differ for an error.
    call.Suspect(
        rows_differ ? kRowPitch : kSlicePitch,
        "within one buffer the pitches must agree, but they are {} and {} for rows, {} and {} for slices",
        read->box.row_pitch, written->box.row_pitch, read->box.slice_pitch, written->box.slice_pitch);
  }
  CheckCopyOverlap(call, *read, *written);
  return Usage::Of(read, written);
}

}  // namespace

void AddBufferTransferChecks() {
  On<Phase::kCheck, &Api::clEnqueueReadBuffer>(kCheckTransfer<kFromDevice>);
  On<Phase::kCheck, &Api::clEnqueueWriteBuffer>(kCheckTransfer<kToDevice>);
  On<Phase::kCheck, &Api::clEnqueueReadBufferRect>(kCheckRectTransfer<kFromDevice>);
  On<Phase::kCheck, &Api::clEnqueueWriteBufferRect>(kCheckRectTransfer<kToDevice>);
  On<Phase::kCheck, &Api::clEnqueueCopyBuffer>(
      [](Call& call, auto, cl_mem source, cl_mem destination, size_t from, size_t to, size_t size, auto...) {
        const auto read = UseRange(call, source, "src_offset", from, size, true, false);
        const auto written = UseRange(call, destination, "dst_offset", to, size, false, true);
        if (read && written) CheckCopyOverlap(call, *read, *written);
        return Usage::Of(read, written);
      });
  On<Phase::kCheck, &Api::clEnqueueCopyBufferRect>(
      [](Call& call, auto, cl_mem source, cl_mem destination, const size_t* from, const size_t* to,
         const size_t* region, size_t from_row, size_t from_slice, size_t to_row, size_t to_slice, auto...) {
        return CheckRectCopy(call, source, destination, {"src", from, from_row, from_slice},
                             {"dst", to, to_row, to_slice}, TripleAt(region));
      });
  On<Phase::kCheck, &Api::clEnqueueFillBuffer>(
      [](Call& call, auto, cl_mem buffer, auto, size_t pattern_size, size_t offset, size_t size, auto...) {
        CheckFillPattern(call, pattern_size, "offset", offset, size);
        return Usage::Of(UseRange(call, buffer, "offset", offset, size, false, true));
      });
  On<Phase::kCheck, &Api::clEnqueueMapBuffer>(
      [](Call& call, auto, cl_mem buffer, auto, cl_map_flags flags, size_t offset, size_t size, auto...) {
        const bool writes = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);
        CheckMapFlags(call, flags);
        CheckHostAccess(call, call.Get<Memory>(buffer), flags & CL_MAP_READ, writes);
        if (size == 0) call.Report(kZeroSize, "size is 0");
        return Usage::Of(UseRange(call, buffer, "offset", offset, size, flags & CL_MAP_READ, writes));
      });
}

}  // namespace clsan
