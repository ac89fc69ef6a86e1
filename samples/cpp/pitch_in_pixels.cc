// row-pitch-invalid: the pitch counts pixels, where OpenCL wants bytes.
#include <vector>

#include "samples/cpp/sample.h"

int main(int argc, char** argv) {
  const Sample sample(argc, argv);
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 640, 480};
  desc.image_row_pitch = sample.fixed ? desc.image_width * 4 : desc.image_width;
  std::vector<cl_uint> pixels(desc.image_width * desc.image_height);
  cl_mem image = clCreateImage(sample.context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels.data(), nullptr);
  clReleaseMemObject(image);
}
