// Reading, writing, copying, filling and mapping images.
#include "common/text.h"
#include "layer/checks/pitches.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

struct Region {
  std::string_view origin_name;
  Triple origin, extent;
};

bool Fits(const Image& image, const Triple& origin, const Triple& extent) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (Sum(origin[axis], extent[axis]) > image.size[axis]) return false;
  }
  return true;
}

bool CheckShape(Call& call, const Memory& memory, const Region& region) {
  const Image& image = *memory.image;
  for (size_t axis = 0; axis < 3; ++axis) {
    const bool absent = !image.type->axes[axis].size;
    if (region.extent[axis] == 0) {
      call.Report(kRegionShape, "region is {{{}}}, but region[{}] must not be 0",
                  fmt::join(region.extent, ", "), axis)
          .Hint("{}", absent ? fmt::format("a {} needs region[{}] = 1", image.type->description, axis) : "");
    } else if (absent && (region.extent[axis] != 1 || (region.origin[axis] != 0 && !image.has_mipmaps))) {
      call.Report(kRegionShape, "{}[{}] is {} and region[{}] is {}, but for {}, a {}, they must be 0 and 1",
                  region.origin_name, axis, region.origin[axis], axis, region.extent[axis], memory,
                  image.type->description)
          .Add(History(memory))
          .Hint("{}", image.type->shape == ImageShape::k1DArray
                          ? "the layers of a 1D array go in element 1, not 2"
                          : "");
    } else {
      continue;
    }
    return false;
  }
  return true;
}

std::string RangeHint(const Image& image, const Region& region, size_t axis) {
  const auto& [name, origin, extent] = region;
  const char* unit = image.type->axes[axis].unit;
  if (origin[axis] == image.size[axis])
    return fmt::format("{}s count from 0, so the last is {}", unit, image.size[axis] - 1);
  if (axis == 0 && extent[0] % image.pixel_size == 0 &&
      Fits(image, origin, {extent[0] / image.pixel_size, extent[1], extent[2]})) {
    return fmt::format("a region counts pixels, not bytes; a pixel here has {} bytes", image.pixel_size);
  }
  if (Fits(image, {origin[1], origin[0], origin[2]}, {extent[1], extent[0], extent[2]})) {
    return "it would fit with the first two elements swapped: the width comes first, unlike in an array's "
           "shape";
  }
  if (extent[axis] <= image.size[axis] && extent[axis] > origin[axis])
    return "a region is a size, not the coordinates of the far corner";
  return "";
}

bool CheckInside(Call& call, const Memory& memory, const Region& region) {
  const Image& image = *memory.image;
  for (size_t axis = 0; axis < 3 && image.type->axes[axis].size; ++axis) {
    const size_t end = Sum(region.origin[axis], region.extent[axis]);
    if (end <= image.size[axis]) continue;
    Finding& finding =
        call.Report(kImageRange, "{}[{}] ({}) + region[{}] ({}) exceeds the {} of {}, a {} of {}",
                    region.origin_name, axis, region.origin[axis], axis, region.extent[axis],
                    Count(image.size[axis], image.type->axes[axis].unit), memory, image.type->description,
                    image.Dimensions())
            .Add(History(memory));
    finding.hint = RangeHint(image, region, axis);
    finding.subject = region.origin_name;
    if (end == SIZE_MAX) call.Refuse(CL_INVALID_VALUE);
    return false;
  }
  return true;
}

std::optional<Touch> UseRegion(Call& call, const Memory& memory, const Region& region, bool reads,
                               bool writes) {
  CheckUsableOnQueue(call, memory);
  if (!IsCoreFormat(memory.image->format)) call.MeetUnknown("format");
  if (!CheckShape(call, memory, region) || !CheckInside(call, memory, region)) return std::nullopt;
  // The levels of a mipmap share no bytes, and are not told apart.
  const Box box = memory.image->has_mipmaps ? Box() : memory.image->BoxOf(region.origin, region.extent);
  return memory.Use(box, reads, writes);
}

Box HostBox(const Image& image, const Triple& extent, size_t row_pitch, size_t slice_pitch) {
  if (image.type->shape == ImageShape::k1DArray && slice_pitch) row_pitch = std::exchange(slice_pitch, 0);
  return Box::At({}, {extent[0] * image.pixel_size, extent[1], extent[2]}, row_pitch, slice_pitch);
}

Usage CheckTransfer(Call& call, const Memory& memory, const Region& region, Pitch row, Pitch slice,
                    const void* host, bool writes) {
  const Image& image = *memory.image;
  CheckHostAccess(call, memory, !writes, writes);
  const auto touch = UseRegion(call, memory, region, !writes, writes);
  if (!touch) return {};
  if (slice.bytes && !image.type->has_slices()) {
    call.Report(kSlicePitch, "{} ({}) must be 0 for a {}", slice.name, slice.bytes, image.type->description);
    slice.bytes = 0;
  }
  const size_t rows = image.type->shape == ImageShape::k1DArray ? 1 : region.extent[1];
  if (!CheckPitches(call, {region.extent[0], image.pixel_size, rows, false, false}, row, slice))
    return Usage::Of(touch);
  return Usage::Of(touch, UseHostMemory(call, "ptr", host,
                                        HostBox(image, region.extent, row.bytes, slice.bytes), !writes));
}

template <bool Writes>
constexpr auto kCheckImageTransfer = [](Call& call, auto, cl_mem image, auto, const size_t* origin,
                                        const size_t* region, size_t row_pitch, size_t slice_pitch,
                                        auto* host, auto...) {
  return CheckTransfer(call, call.Get<Memory>(image), {"origin", TripleAt(origin), TripleAt(region)},
                       {Writes ? "input_row_pitch" : "row_pitch", row_pitch},
                       {Writes ? "input_slice_pitch" : "slice_pitch", slice_pitch}, host, Writes);
};

Usage CheckCopy(Call& call, const Memory& source, const Memory& destination, const Triple& from,
                const Triple& to, const Triple& extent) {
  if (std::memcmp(&source.image->format, &destination.image->format, sizeof(cl_image_format)) != 0) {
    call.Report(kCopyFormat, "{} is {}, but {} is {}", source, FormatName(source.image->format), destination,
                FormatName(destination.image->format))
        .Add(History(source))
        .Add(History(destination))
        .Hint("a copy does not convert; use a kernel for that");
  }
  const auto read = UseRegion(call, source, {"src_origin", from, extent}, true, false);
  if (!read && std::ranges::contains(extent, 0)) return {};
  const auto written = UseRegion(call, destination, {"dst_origin", to, extent}, false, true);
  if (read && written) CheckCopyOverlap(call, *read, *written);
  return Usage::Of(read, written);
}

Usage CheckBufferCopy(Call& call, const Memory& image, const Region& region, const Memory& buffer,
                      size_t offset, bool to_image) {
  if (image.parent == &buffer && image.image->type->shape == ImageShape::k1DBuffer) {
    call.Report(kCopyOverlap, "{} is a view of {}, so one cannot be copied to the other", image, buffer);
  }
  const auto touch = UseRegion(call, image, region, !to_image, to_image);
  if (!touch) return {};
  CheckUsableOnQueue(call, buffer);
  const size_t size = HostBox(*image.image, region.extent, 0, 0).end();
  const std::string pixels =
      fmt::format("region {{{}}} of {}-byte pixels", fmt::join(region.extent, ", "), image.image->pixel_size);
  if (CheckRange(call, buffer, to_image ? "src_offset" : "dst_offset", offset, pixels, size))
    return Usage::Of(touch);
  return Usage::Of(touch, buffer.Use(Box::Line(offset, size), to_image, !to_image));
}

Usage CheckMap(Call& call, const Memory& memory, cl_map_flags flags, const Region& region,
               const size_t* slice_pitch) {
  const bool writes = flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);
  CheckMapFlags(call, flags);
  CheckHostAccess(call, memory, flags & CL_MAP_READ, writes);
  if (!slice_pitch && memory.image->type->has_slices()) {
    call.Report(kNullPointer, "image_slice_pitch is NULL, but a {} has slices",
                memory.image->type->description);
  }
  return Usage::Of(UseRegion(call, memory, region, flags & CL_MAP_READ, writes));
}

}  // namespace

void AddImageTransferChecks() {
  On<Phase::kCheck, &Api::clEnqueueReadImage>(kCheckImageTransfer<false>);
  On<Phase::kCheck, &Api::clEnqueueWriteImage>(kCheckImageTransfer<true>);
  On<Phase::kCheck, &Api::clEnqueueCopyImage>([](Call& call, auto, cl_mem source, cl_mem destination,
                                                 const size_t* from, const size_t* to, const size_t* region,
                                                 auto...) {
    return CheckCopy(call, call.Get<Memory>(source), call.Get<Memory>(destination), TripleAt(from),
                     TripleAt(to), TripleAt(region));
  });
  On<Phase::kCheck, &Api::clEnqueueCopyImageToBuffer>([](Call& call, auto, cl_mem image, cl_mem buffer,
                                                         const size_t* origin, const size_t* region,
                                                         size_t offset, auto...) {
    return CheckBufferCopy(call, call.Get<Memory>(image), {"src_origin", TripleAt(origin), TripleAt(region)},
                           call.Get<Memory>(buffer), offset, false);
  });
  On<Phase::kCheck, &Api::clEnqueueCopyBufferToImage>([](Call& call, auto, cl_mem buffer, cl_mem image,
                                                         size_t offset, const size_t* origin,
                                                         const size_t* region, auto...) {
    return CheckBufferCopy(call, call.Get<Memory>(image), {"dst_origin", TripleAt(origin), TripleAt(region)},
                           call.Get<Memory>(buffer), offset, true);
  });
  On<Phase::kCheck, &Api::clEnqueueFillImage>(
      [](Call& call, auto, cl_mem image, auto, const size_t* origin, const size_t* region, auto...) {
        return Usage::Of(UseRegion(call, call.Get<Memory>(image),
                                   {"origin", TripleAt(origin), TripleAt(region)}, false, true));
      });
  On<Phase::kCheck, &Api::clEnqueueMapImage>([](Call& call, auto, cl_mem image, auto, cl_map_flags flags,
                                                const size_t* origin, const size_t* region, auto,
                                                size_t* slice_pitch, auto...) {
    return CheckMap(call, call.Get<Memory>(image), flags, {"origin", TripleAt(origin), TripleAt(region)},
                    slice_pitch);
  });
}

}  // namespace clsan
