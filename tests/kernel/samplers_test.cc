#include <fmt/format.h>

#include "tests/support/fixture.h"

namespace clsan {
namespace {

void ReadWith(Session& session, const std::string& sampler, const char* read, cl_image_format format) {
  session.Run(fmt::format("constant sampler_t s = {};\n"
                          "kernel void k(image2d_t p, global float* out) {{ *out = {}.x; }}",
                          sampler, read),
              {1}, {}, session.Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, format), session.Buffer(4));
}

BOUNDARY(Samplers, LinearOnIntegerPixels, kKernelSampler, "undefined for integer pixels") {
  ReadWith(*this, fmt::format("CLK_ADDRESS_CLAMP | CLK_FILTER_{}", bad ? "LINEAR" : "NEAREST"),
           "read_imageui(p, s, (float2)(1))", kRgba8);
}
BOUNDARY(Samplers, LinearWithIntegerCoordinates, kKernelSampler, "undefined for integer coordinates") {
  ReadWith(*this, "CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR",
           bad ? "read_imagef(p, s, (int2)(1))" : "read_imagef(p, s, (float2)(1))", kRgbaFloat);
}
BOUNDARY(Samplers, RepeatingPixels, kKernelSampler, "repeats") {
  ReadWith(*this,
           fmt::format("CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_{}",
                       bad ? "FALSE" : "TRUE"),
           "read_imagef(p, s, (float2)(0.5f))", kRgbaFloat);
}
BOUNDARY(Samplers, ArgumentThroughAHelper, kKernelSampler, "has normalized ones") {
  Run("float get(image2d_t p, sampler_t s) { return read_imagef(p, s, (int2)(0)).x; }\n"
      "kernel void k(image2d_t p, sampler_t s, global float* out) { *out = get(p, s); }",
      {1}, {}, Image({CL_MEM_OBJECT_IMAGE2D, 4, 4}, kRgbaFloat),
      Keep(clCreateSampler(context, bad, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &error)), Buffer(4));
}

}  // namespace
}  // namespace clsan
