#include "layer/state/image_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/report/cl_names.h"

namespace clsan {
namespace {

constexpr ImageType::Axis kWidth = {&cl_image_desc::image_width, "image_width", "column"};
constexpr ImageType::Axis kHeight = {&cl_image_desc::image_height, "image_height", "row"};
constexpr ImageType::Axis kDepth = {&cl_image_desc::image_depth, "image_depth", "slice"};
constexpr ImageType::Axis kLayers = {&cl_image_desc::image_array_size, "image_array_size", "layer"};

constexpr ImageType kImageTypes[] = {
    {CL_MEM_OBJECT_IMAGE1D, ImageShape::k1D, "1D image", "image1d_t", {kWidth}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::k1DBuffer, "1D buffer image", "image1d_buffer_t", {kWidth}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY,
     ImageShape::k1DArray,
     "1D image array",
     "image1d_array_t",
     {kWidth, kLayers}},
    {CL_MEM_OBJECT_IMAGE2D, ImageShape::k2D, "2D image", "image2d_t", {kWidth, kHeight}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY,
     ImageShape::k2DArray,
     "2D image array",
     "image2d_array_t",
     {kWidth, kHeight, kLayers}},
    {CL_MEM_OBJECT_IMAGE3D, ImageShape::k3D, "3D image", "image3d_t", {kWidth, kHeight, kDepth}},
};

bool IsAnyOf(cl_uint value, std::initializer_list<cl_uint> values) {
  return std::ranges::contains(values, value);
}

size_t PackedSize(cl_channel_type type) {
  if (IsAnyOf(type, {CL_UNORM_SHORT_565, CL_UNORM_SHORT_555})) return 2;
  return IsAnyOf(type, {CL_UNORM_INT_101010, CL_UNORM_INT_101010_2}) ? 4 : 0;
}

size_t ChannelSize(cl_channel_type type) {
  if (IsAnyOf(type, {CL_SNORM_INT8, CL_UNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8})) return 1;
  if (IsAnyOf(type, {CL_SNORM_INT16, CL_UNORM_INT16, CL_SIGNED_INT16, CL_UNSIGNED_INT16, CL_HALF_FLOAT}))
    return 2;
  return IsAnyOf(type, {CL_SIGNED_INT32, CL_UNSIGNED_INT32, CL_FLOAT}) ? 4 : 0;
}

}  // namespace

Triple ImageType::SizeOf(const cl_image_desc& desc) const {
  Triple size;
  for (size_t i = 0; i < 3; ++i) size[i] = axes[i].size ? desc.*axes[i].size : 1;
  return size;
}

const ImageType* FindImageType(cl_mem_object_type type) {
  const auto* found = std::ranges::find(kImageTypes, type, &ImageType::type);
  return found == std::end(kImageTypes) ? nullptr : found;
}

const ImageType& ImageTypeOf(ImageShape shape) {
  return kImageTypes[static_cast<size_t>(shape) % std::size(kImageTypes)];
}

size_t ChannelCount(cl_channel_order order) {
  if (IsAnyOf(order, {CL_R, CL_A, CL_INTENSITY, CL_LUMINANCE, CL_DEPTH})) return 1;
  if (IsAnyOf(order, {CL_RG, CL_RA, CL_Rx})) return 2;
  if (IsAnyOf(order, {CL_RGB, CL_sRGB, CL_RGx})) return 3;
  return IsAnyOf(order, {CL_RGBA, CL_BGRA, CL_ARGB, CL_ABGR, CL_RGBx, CL_sRGBA, CL_sBGRA, CL_sRGBx}) ? 4 : 0;
}

bool IsCoreFormat(const cl_image_format& format) {
  const auto [order, type] = format;
  return ChannelCount(order) && (ChannelSize(type) || PackedSize(type));
}

size_t PixelSize(const cl_image_format& format) {
  // Drivers disagree on the padding of these.
  if (IsAnyOf(format.image_channel_order, {CL_Rx, CL_RGx, CL_sRGB})) return 0;
  if (const size_t packed = PackedSize(format.image_channel_data_type)) return packed;
  return ChannelCount(format.image_channel_order) * ChannelSize(format.image_channel_data_type);
}

std::optional<std::string> FormatConflict(const cl_image_format& format) {
  const auto [order, type] = format;
  if (!IsCoreFormat(format)) return std::nullopt;
  if (type == CL_UNORM_INT_101010_2) {
    if (order != CL_RGBA) return "CL_UNORM_INT_101010_2 goes only with CL_RGBA";
  } else if (PackedSize(type)) {
    if (!IsAnyOf(order, {CL_RGB, CL_RGBx})) return "a packed channel type goes only with CL_RGB or CL_RGBx";
  } else if (order == CL_RGB) {
    return "CL_RGB goes only with CL_UNORM_SHORT_565, CL_UNORM_SHORT_555 or CL_UNORM_INT_101010";
  }
  return std::nullopt;
}

PixelClass ClassOf(const cl_image_format& format) {
  const cl_channel_type type = format.image_channel_data_type;
  if (IsAnyOf(type, {CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32})) return kPixelSigned;
  if (IsAnyOf(type, {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32})) return kPixelUnsigned;
  return ChannelSize(type) || PackedSize(type) ? kPixelFloat : kPixelAny;
}

std::string FormatName(const cl_image_format& format) {
  return fmt::format("{} with {}", ConstantName(format.image_channel_order),
                     ConstantName(format.image_channel_data_type));
}

}  // namespace clsan
