// Creating images.
#include "layer/checks/handles.h"
#include "layer/checks/pitches.h"
#include "layer/checks/shared.h"

namespace clsan {
namespace {

struct Request {
  cl_mem_flags flags;
  const cl_image_format& format;
  const cl_image_desc& desc;
  const ImageType& type;
  const void* host_pointer;
  Triple size = type.SizeOf(desc);
  size_t pixel_size = PixelSize(format);
};

struct Limit {
  size_t value;
  const char* name;
};

Limit LimitOf(const DeviceInfo& device, const ImageType& type, size_t axis) {
  constexpr const char* k2D[] = {"CL_DEVICE_IMAGE2D_MAX_WIDTH", "CL_DEVICE_IMAGE2D_MAX_HEIGHT"};
  constexpr const char* k3D[] = {"CL_DEVICE_IMAGE3D_MAX_WIDTH", "CL_DEVICE_IMAGE3D_MAX_HEIGHT",
                                 "CL_DEVICE_IMAGE3D_MAX_DEPTH"};
  if (!type.axes[axis].size) return {1, ""};
  if (type.axes[axis].size == &cl_image_desc::image_array_size)
    return {device.max_layers, "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE"};
  if (type.shape == ImageShape::k1DBuffer)
    return {device.max_buffer_pixels, "CL_DEVICE_IMAGE_MAX_BUFFER_SIZE"};
  return type.shape == ImageShape::k3D ? Limit{device.max_3d[axis], k3D[axis]}
                                       : Limit{device.max_2d[axis], k2D[axis]};
}

std::optional<size_t> AxisOverLimit(const DeviceInfo& device, const ImageType& type, const Triple& size) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (size[axis] > LimitOf(device, type, axis).value) return axis;
  }
  return std::nullopt;
}

bool CheckLimits(Call& call, const DeviceInfo& device, const ImageType& type, const Triple& size) {
  const auto axis = AxisOverLimit(device, type, size);
  if (!axis) return true;
  const Limit limit = LimitOf(device, type, *axis);
  Finding& finding = call.Report(kImageTooLarge, "{} ({}) of this {} exceeds {} ({})", type.axes[*axis].field,
                                 size[*axis], type.description, limit.name, limit.value);
  if (type.axes[1].size && *axis < 2 && size[1 - *axis] <= 4) {
    finding.Hint(
        "the image is {} x {}: if that is a long array shaped as one {}, fold it into rows or use a buffer",
        size[0], size[1], *axis == 1 ? "column" : "row");
  } else if (type.axes[1].size && !AxisOverLimit(device, type, {size[1], size[0], size[2]})) {
    finding.Hint("it would fit with {} and {} swapped", type.axes[0].field, type.axes[1].field);
  }
  return false;
}

bool CheckSize(Call& call, const Request& image) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (image.size[axis] != 0) continue;
    const ImageType::Axis& field = image.type.axes[axis];
    Finding& finding = call.Report(kImageDescriptor, "{} is 0, but a {} needs at least one {}", field.field,
                                   image.type.description, field.unit);
    if (field.size == &cl_image_desc::image_array_size && image.desc.image_depth > 0) {
      finding.Hint("image_depth ({}) is only for 3D images; the number of layers goes in image_array_size",
                   image.desc.image_depth);
    } else if (field.size == &cl_image_desc::image_depth && image.desc.image_array_size > 0) {
      finding.Hint("image_array_size ({}) is only for arrays; the depth goes in image_depth",
                   image.desc.image_array_size);
    }
    return false;
  }
  const auto fits = [&](const DeviceInfo& device) {
    return device.images && !AxisOverLimit(device, image.type, image.size);
  };
  if (call.context->AnyDevice(fits)) return true;
  return call.context->AnyDevice([&](const DeviceInfo& device) {
    return device.images && !call.has_findings() && CheckLimits(call, device, image.type, image.size);
  });
}

void CheckFormat(Call& call, const cl_image_format& format) {
  if (const auto conflict = FormatConflict(format)) {
    const bool three_channels = format.image_channel_order == CL_RGB;
    call.Report(kImageFormat, "{} is no valid format: {}", FormatName(format), *conflict).hint =
        three_channels ? "there are no three-channel images of plain types; use CL_RGBA and pad each pixel"
                       : "";
  }
}

bool HasFormat(const std::vector<cl_image_format>& formats, const cl_image_format& wanted) {
  return std::ranges::any_of(formats, [&](const cl_image_format& format) {
    return std::memcmp(&format, &wanted, sizeof format) == 0;
  });
}

void ExplainFormat(Call& call, const Request& image) {
  const auto [order, type] = image.format;
  if (!IsCoreFormat(image.format)) {
    Finding& finding =
        call.Suspect(kImageFormat, "{} is no channel order and channel type that the driver knows",
                     FormatName(image.format));
    if (ChannelCount(type)) finding.Hint("the order comes first in cl_image_format, then the type");
    return;
  }
  const cl_mem_flags access = image.flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
  cl_uint count = 0;
  Next().clGetSupportedImageFormats(call.context->cl(), access, image.type.type, 0, nullptr, &count);
  std::vector<cl_image_format> formats(count);
  if (count)
    Next().clGetSupportedImageFormats(call.context->cl(), access, image.type.type, count, formats.data(),
                                      nullptr);
  if (HasFormat(formats, image.format)) return;
  Finding& finding = call.Suspect(kImageFormatUnsupported, "the device has no {} of {} for flags {}",
                                  image.type.description, FormatName(image.format), MemFlagNames(access));
  if (HasFormat(formats, {CL_RGBA, type})) finding.Hint("it does have {}", FormatName({CL_RGBA, type}));
}

bool CheckImagePitches(Call& call, const Request& image) {
  const size_t rows = image.type.shape == ImageShape::k1DArray ? 1 : image.size[1];
  const size_t row_pitch = image.desc.image_row_pitch;
  const size_t slice_pitch = image.type.has_slices() ? image.desc.image_slice_pitch : 0;
  if (CheckPitches(call, {image.size[0], image.pixel_size, rows, true, true}, {"image_row_pitch", row_pitch},
                   {"image_slice_pitch", slice_pitch}))
    return true;
  // PoCL sizes the image by a short pitch, and later commands then run past its end.
  const size_t row = Product(image.size[0], image.pixel_size);
  if ((row_pitch && row_pitch < row) ||
      (slice_pitch && slice_pitch < Product(std::max(row_pitch, row), rows)))
    call.Refuse(call.signature.FindParam("image_desc") ? CL_INVALID_IMAGE_DESCRIPTOR : CL_INVALID_IMAGE_SIZE);
  return false;
}

void CheckBackingBuffer(Call& call, const Request& image, const Memory& buffer) {
  if (!image.pixel_size || !CheckImagePitches(call, image)) return;
  const size_t row = Product(image.size[0], image.pixel_size);
  const bool is_2d = image.type.shape == ImageShape::k2D;
  const size_t pitch = is_2d && image.desc.image_row_pitch ? image.desc.image_row_pitch : row;
  if (const size_t needed = Product(pitch, image.size[1]); needed > buffer.size) {
    Finding& finding =
        call.Report(kImageBacking, "{} x {} pixels of {} bytes need {} bytes, but {} has {}", image.size[0],
                    image.size[1], image.pixel_size, needed, buffer, buffer.size)
            .Add(History(buffer));
    if (needed / buffer.size == ChannelCount(image.format.image_channel_order) ||
        needed / buffer.size == image.pixel_size) {
      finding.Hint("image_width counts pixels, not channels or bytes");
    }
  }
  if (!is_2d) return;
  const size_t pitch_alignment = call.context->Largest(&DeviceInfo::pitch_alignment) * image.pixel_size;
  const size_t base_alignment = call.context->Largest(&DeviceInfo::image_base_alignment) * image.pixel_size;
  const auto host = reinterpret_cast<uintptr_t>(buffer.storage->host_pointer);
  if (pitch_alignment == 0) {
    call.Suspect(kUnsupportedFeature, "no device of {} can make a 2D image from a buffer", *call.context);
  } else if (pitch % pitch_alignment) {
    // With this extension, each format has an alignment of its own.
    if (call.context->AnyDevice(
            [](const DeviceInfo& device) { return device.Has("cl_ext_image_requirements_info"); }))
      call.MeetUnknown("format's own alignment");
    call.Report(
        kRowPitch,
        "the row pitch ({}) is not a multiple of CL_DEVICE_IMAGE_PITCH_ALIGNMENT ({} pixels, {} bytes)",
        pitch, pitch_alignment / image.pixel_size, pitch_alignment);
  } else if (host && base_alignment && (host + buffer.storage_offset) % base_alignment) {
    call.Suspect(kImageBacking,
                 "the host memory of {} is not aligned to CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT ({} bytes)",
                 buffer, base_alignment);
  }
}

void CheckBackingImage(Call& call, const Request& image, const Memory& other) {
  const Image& base = *other.image;
  if (base.type != &image.type || base.size != image.size ||
      base.format.image_channel_data_type != image.format.image_channel_data_type ||
      ChannelCount(base.format.image_channel_order) != ChannelCount(image.format.image_channel_order)) {
    // Extensions make planes of planar images this way.
    call.Suspect(kImageBacking, "a view of {} x {} pixels of {} does not match {} ({})", image.size[0],
                 image.size[1], FormatName(image.format), other, other.Traits());
  } else if (base.format.image_channel_order != image.format.image_channel_order) {
    call.Suspect(kImageBacking, "the driver has no {} view of a {} image",
                 ConstantName(image.format.image_channel_order),
                 ConstantName(base.format.image_channel_order));
  }
}

void CheckBacking(Call& call, const Request& image) {
  const Object* object = call.FindAny(image.desc.buffer);
  if (!IsPlainlyValid(call, object, Kind::kMemory)) {
    object = CheckDoubtfulHandle(call, "image_desc->mem_object", image.desc.buffer, Kind::kMemory,
                                 CL_INVALID_IMAGE_DESCRIPTOR);
  }
  if (!object) return call.Stop();
  const auto& backing = static_cast<const Memory&>(*object);
  const ImageShape shape = image.type.shape;
  CheckInheritedFlags(call, image.flags, backing);
  if (backing.is_buffer() && (shape == ImageShape::k1DBuffer || shape == ImageShape::k2D)) {
    CheckBackingBuffer(call, image, backing);
  } else if (backing.image && shape == ImageShape::k2D) {
    CheckBackingImage(call, image, backing);
  } else {
    call.Suspect(kImageBacking, "a {} cannot be made from {}", image.type.description, backing);
  }
}

void CheckHostData(Call& call, const Request& image) {
  const cl_image_desc& desc = image.desc;
  if (!image.host_pointer) {
    if (desc.image_row_pitch)
      call.Report(kRowPitch, "image_row_pitch ({}) must be 0 when host_ptr is NULL", desc.image_row_pitch);
    // Most drivers ignore the field in an image that has no slices.
    constexpr auto kNeedsHost = "image_slice_pitch ({}) must be 0 when host_ptr is NULL";
    if (desc.image_slice_pitch && image.type.has_slices())
      call.Report(kSlicePitch, kNeedsHost, desc.image_slice_pitch);
    if (desc.image_slice_pitch && !image.type.has_slices())
      call.Suspect(kSlicePitch, kNeedsHost, desc.image_slice_pitch);
  } else if (image.pixel_size && CheckImagePitches(call, image)) {
    const bool rows_are_slices = image.type.shape == ImageShape::k1DArray && desc.image_slice_pitch;
    const Box box =
        Box::At({}, {image.size[0] * image.pixel_size, image.size[1], image.size[2]},
                rows_are_slices ? desc.image_slice_pitch : desc.image_row_pitch, desc.image_slice_pitch);
    CheckHostRange(call, "host_ptr", image.host_pointer, box.end());
  }
}

void CheckImage(Call& call, cl_mem_flags flags, const cl_image_format& format, const cl_image_desc& desc,
                const void* host_pointer, bool imported) {
  const ImageType* type = FindImageType(desc.image_type);
  if (!call.context->AnyDevice(std::mem_fn(&DeviceInfo::images))) {
    call.Report(kUnsupportedFeature, "no device of {} supports images", *call.context);
    return;
  }
  if (!type) {
    call.Report(kImageDescriptor, "image_type ({}) is none of the six CL_MEM_OBJECT_IMAGE types",
                ConstantName(desc.image_type));
    return;
  }
  const Request image{flags, format, desc, *type, host_pointer};
  if (call.forwarded) return ExplainFormat(call, image);
  const Memory* parent = desc.buffer ? call.Find<Memory>(desc.buffer) : nullptr;
  if (parent && parent->has_unknown_part) call.MeetUnknown("trait of its parent");
  if (!IsCoreFormat(format)) call.MeetUnknown("format");
  if (!CheckMemFlags(call, flags) || !CheckHostPointerFlags(call, flags, host_pointer)) return;
  CheckFormat(call, format);
  if (imported || call.has_findings() || !CheckSize(call, image)) return;
  if (desc.num_samples) call.Report(kImageDescriptor, "num_samples ({}) must be 0", desc.num_samples);
  if (desc.num_mip_levels &&
      !call.context->AnyDevice([](const DeviceInfo& device) { return device.Has("cl_khr_mipmap_image"); })) {
    call.Report(kImageDescriptor, "num_mip_levels ({}) must be 0 without cl_khr_mipmap_image",
                desc.num_mip_levels);
  }
  if (desc.buffer) return CheckBacking(call, image);
  if (type->shape == ImageShape::k1DBuffer)
    call.Report(kImageDescriptor, "a 1D buffer image needs its buffer in image_desc->mem_object");
  CheckHostData(call, image);
  CheckAllocationSize(
      call, Product(Product(image.size[0], image.size[1]), Product(image.size[2], image.pixel_size)));
}

// Whether the device has a format is only looked up once the driver has refused it.
template <auto Slot>
void CheckCreation(auto check) {
  On<Phase::kCheck, Slot>(check);
  On<Phase::kFailure, Slot>([](Call& call, auto... args) {
    if (!call.has_findings()) decltype(check)()(call, args...);
  });
}

}  // namespace

void CheckImageOnDevice(Call& call, const Memory& image, const DeviceInfo& device) {
  if (device.images) {
    CheckLimits(call, device, *image.image->type, image.image->size);
  } else {
    call.Report(kUnsupportedFeature, "{} does not support images", device.name);
  }
}

void AddImageChecks() {
  CheckCreation<&Api::clCreateImage>([](Call& call, auto, cl_mem_flags flags, auto* format, auto* desc,
                                        void* host,
                                        auto) { CheckImage(call, flags, *format, *desc, host, false); });
  CheckCreation<&Api::clCreateImageWithProperties>(
      [](Call& call, auto, auto* properties, cl_mem_flags flags, auto* format, auto* desc, void* host, auto) {
        CheckNoKnownProperties(call, properties);
        CheckImage(call, flags, *format, *desc, host, properties && *properties);
      });
  CheckCreation<&Api::clCreateImage2D>([](Call& call, auto, cl_mem_flags flags, auto* format, size_t width,
                                          size_t height, size_t pitch, void* host, auto) {
    CheckImage(call, flags, *format, {CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, pitch}, host, false);
  });
  CheckCreation<&Api::clCreateImage3D>([](Call& call, auto, cl_mem_flags flags, auto* format, size_t width,
                                          size_t height, size_t depth, size_t row_pitch, size_t slice_pitch,
                                          void* host, auto) {
    if (depth == 1) call.Suspect(kImageDescriptor, "image_depth is 1, but clCreateImage3D needs at least 2");
    CheckImage(call, flags, *format, {CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch},
               host, false);
  });
  On<Phase::kCheck, &Api::clGetSupportedImageFormats>(
      [](Call& call, auto, cl_mem_flags flags, cl_mem_object_type type, cl_uint room, auto* formats, auto) {
        CheckMemFlags(call, flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
        CheckOutputList(call, "image_formats", room, formats, true);
        if (!FindImageType(type))
          call.Report(kInvalidValue, "image_type ({}) is no CL_MEM_OBJECT_IMAGE type", ConstantName(type));
      });
}

}  // namespace clsan
