#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Images, Format, kImageFormat, "CL_RGB with CL_UNORM_INT8") {
  Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, {static_cast<cl_uint>(bad ? CL_RGB : CL_RGBA), CL_UNORM_INT8});
}

BOUNDARY(Images, SwappedFormatFields, kImageFormat, "order comes first") {
  Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, bad ? cl_image_format{CL_FLOAT, CL_RGBA} : kRgbaFloat);
}

BOUNDARY(Images, FormatThatTheDeviceLacks, kImageFormatUnsupported, "CL_RGx") {
  Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, {static_cast<cl_uint>(bad ? CL_RGx : CL_RGBA), CL_FLOAT});
}

BOUNDARY(Images, LayersInDepth, kImageDescriptor, "goes in image_array_size") {
  Image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 4, bad ? 3U : 0U, bad ? 0U : 3U});
}

BOUNDARY(Images, Column, kImageTooLarge, "shaped as one column") {
  Image({CL_MEM_OBJECT_IMAGE2D, 1, DeviceInfo<size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT) + bad});
}

BOUNDARY(Images, PitchOfAnotherPixel, kRowPitch, "pixels of 4 bytes") {
  cl_mem image = Image({CL_MEM_OBJECT_IMAGE2D, 10, 3, 0, 0, bad ? 40U : 160U}, kRgbaFloat, 0, host.data());
  EXPECT_EQ(image == nullptr, bad);
}
BOUNDARY(Images, PitchWithoutData, kRowPitch, "host_ptr is NULL") {
  Image({CL_MEM_OBJECT_IMAGE2D, 10, 3, 0, 0, 40}, kRgba8, 0, bad ? nullptr : host.data());
}
BOUNDARY(Images, SlicePitch, kSlicePitch, "image_slice_pitch (80)") {
  cl_mem image = Image({CL_MEM_OBJECT_IMAGE3D, 10, 3, 2, 0, 40, bad ? 80U : 120U}, kRgba8, 0, host.data());
  EXPECT_EQ(image == nullptr, bad);
}

BOUNDARY(Images, BackingBuffer, kImageBacking, "need 68 bytes") {
  cl_image_desc desc{CL_MEM_OBJECT_IMAGE1D_BUFFER, bad ? 17U : 16U};
  desc.buffer = Buffer(64);
  Image(desc);
}

BOUNDARY(Images, OldEntryPoint, kRowPitch, "clCreateImage2D") {
  Keep(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &kRgba8, 8, 2, bad ? 8 : 32, host.data(), nullptr));
}

BOUNDARY(ImageRegions, DepthZero, kRegionShape, "region[2] = 1") {
  const Triple region = {4, 4, bad ? 0U : 1U};
  clEnqueueReadImage(queue, Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}), CL_TRUE, kZero.data(), region.data(), 0, 0,
                     host.data(), NO_EVENTS);
}

BOUNDARY(ImageRegions, LayerAxisOf1DArrays, kRegionShape, "element 1, not 2") {
  const Triple region = bad ? Triple{4, 1, 3} : Triple{4, 3, 1};
  clEnqueueReadImage(queue, Image({CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, 0, 0, 3}), CL_TRUE, kZero.data(),
                     region.data(), 0, 0, host.data(), NO_EVENTS);
}

BOUNDARY(ImageRegions, LastLayerIntoAnArrayOfOne, kImageRange, "the last is 2") {
  const Triple from = {0, 0, bad ? 3U : 2U};
  const Triple region = {4, 4, 1};
  clEnqueueCopyImage(queue, Image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 4, 0, 3}),
                     Image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 4, 0, 1}), from.data(), kZero.data(),
                     region.data(), NO_EVENTS);
}

BOUNDARY(ImageRegions, SwappedAxes, kImageRange, "swapped") {
  const Triple region = bad ? Triple{3, 7, 1} : Triple{7, 3, 1};
  clEnqueueFillImage(queue, Image({CL_MEM_OBJECT_IMAGE2D, 7, 3}), host.data(), kZero.data(), region.data(),
                     NO_EVENTS);
}

BOUNDARY(ImageRegions, Formats, kCopyFormat, "CL_FLOAT") {
  const Triple region = {4, 4, 1};
  clEnqueueCopyImage(queue, Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}),
                     Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, bad ? kRgbaFloat : kRgba8), kZero.data(),
                     kZero.data(), region.data(), NO_EVENTS);
}

BOUNDARY(ImageRegions, ShortBuffer, kBufferRange, "4-byte pixels") {
  const Triple region = {4, 4, 1};
  clEnqueueCopyImageToBuffer(queue, Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}), Buffer(bad ? 63 : 64), kZero.data(),
                             region.data(), 0, NO_EVENTS);
}

}  // namespace
}  // namespace clsan
