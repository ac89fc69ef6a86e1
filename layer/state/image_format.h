// What the specification says about image types and formats.
#pragma once

#include <CL/cl.h>

#include <array>
#include <optional>
#include <string>

#include "common/analysis.h"
#include "layer/state/box.h"

namespace clsan {

struct ImageType {
  struct Axis {
    size_t cl_image_desc::* size;  // Null where the type lacks the axis.
    const char* field;
    const char* unit;
  };
  cl_mem_object_type type;
  ImageShape shape;
  const char* description;
  const char* kernel_type;
  std::array<Axis, 3> axes;

  bool has_slices() const { return shape == ImageShape::k1DArray || axes[2].size; }
  Triple SizeOf(const cl_image_desc& desc) const;
};

const ImageType* FindImageType(cl_mem_object_type type);
const ImageType& ImageTypeOf(ImageShape shape);

bool IsCoreFormat(const cl_image_format& format);
// Zero for the formats of extensions.
size_t PixelSize(const cl_image_format& format);
size_t ChannelCount(cl_channel_order order);
// Why the core specification forbids a pair of values that it knows, if it does.
std::optional<std::string> FormatConflict(const cl_image_format& format);
PixelClass ClassOf(const cl_image_format& format);
std::string FormatName(const cl_image_format& format);

}  // namespace clsan
