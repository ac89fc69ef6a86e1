// Random calls, valid and not: the layer must find fault with exactly those that PoCL rejects, but for
// the places where PoCL departs from the specification.
#include "tests/properties/generator.h"
#include "tests/support/fixture.h"

namespace clsan {
namespace {

class RandomCalls : public LayerTest, protected Generator {
 protected:
  RandomCalls() : Generator(1) {}

  size_t Near(size_t limit) {
    return OneIn(4) ? limit + Between(-1, 1) : Between(0, static_cast<int>(limit));
  }
  Triple Corner(const Triple& limits) { return {Near(limits[0]), Near(limits[1]), Near(limits[2])}; }
  cl_mem AnyBuffer() { return buffers[Between(0, 3)]; }
  cl_mem_flags AnyFlags() {
    cl_mem_flags flags = 0;
    for (const int bit : {0, 1, 2, 3, 4, 5, 7, 8, 9}) flags |= OneIn(6) ? 1 << bit : 0;
    return flags;
  }

  cl_int CreateSomething() {
    const cl_mem_flags flags = AnyFlags();
    void* data = OneIn(3) ? host.data() : nullptr;
    cl_mem made = nullptr;
    if (OneIn(3)) {
      made = clCreateBuffer(context, flags, Near(8), data, &error);
    } else if (OneIn(2)) {
      const cl_buffer_region region{Pick<size_t>({0, 0, 4, 128, 256}), Near(128)};
      made = clCreateSubBuffer(AnyBuffer(), flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    } else {
      const cl_image_desc desc{
          Pick<cl_uint>({CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D,
                         CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D}),
          Near(4),
          Near(4),
          Near(4),
          Near(4),
          Pick<size_t>({0, 0, 0, 8, 32}),
          Pick<size_t>({0, 0, 0, 32, 256})};
      made = clCreateImage(context, data ? CL_MEM_COPY_HOST_PTR : 0, &kRgba8, &desc, data, &error);
    }
    if (made) clReleaseMemObject(made);
    return error;
  }

  cl_int TransferSomething() {
    const size_t offset = Near(256);
    const size_t size = std::max<size_t>(Near(64), 1);
    const Triple from = Corner({8, 2, 1});
    const Triple to = Corner({8, 2, 1});
    const Triple region = {Near(8) + 1, Near(3), OneIn(9) ? 0U : Pick({1U, 2U})};
    const size_t row = Pick<size_t>({0, 4, 16, 32});
    const size_t slice = Pick<size_t>({0, 0, 64, 72, 128});
    cl_mem buffer = AnyBuffer();
    switch (Between(0, 4)) {
      case 0:
        return clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, host.data(), NO_EVENTS);
      case 1:
        return clEnqueueCopyBuffer(queue, buffer, buffers[0], offset, Near(256), size, NO_EVENTS);
      case 2:
        return clEnqueueFillBuffer(queue, buffer, host.data(), Pick<size_t>({1, 2, 3, 4}), offset, size,
                                   NO_EVENTS);
      case 3:
        return clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, from.data(), to.data(), region.data(), row,
                                        slice, 0, 0, host.data(), NO_EVENTS);
      default:
        return clEnqueueCopyBufferRect(queue, buffer, buffers[0], from.data(), to.data(), region.data(), row,
                                       slice, row, slice, NO_EVENTS);
    }
  }

  cl_int UseAnImage() {
    const Triple origin = Corner({2, 1, 0});
    const Triple region = {Near(4), Pick({1U, 1U, 2U, 4U}), Pick({1U, 1U, 1U, 2U})};
    cl_mem image = images[Between(0, 3)];
    if (OneIn(2))
      return clEnqueueFillImage(queue, image, host.data(), origin.data(), region.data(), NO_EVENTS);
    return clEnqueueCopyImageToBuffer(queue, image, buffers[0], origin.data(), region.data(), Near(256),
                                      NO_EVENTS);
  }

  cl_int LaunchSomething() {
    if (OneIn(2))
      return clSetKernelArg(kernel, Between(0, 2), Pick<size_t>({0, 4, 8}), OneIn(3) ? nullptr : host.data());
    return Launch(kernel, {Near(8) + 1, 2}, {Pick<size_t>({1, 2, 3, 1 << 20}), Pick<size_t>({1, 2})});
  }

  const cl_mem buffers[4] = {Buffer(256), Buffer(256, CL_MEM_READ_ONLY), Buffer(256, CL_MEM_HOST_READ_ONLY),
                             Buffer(256, CL_MEM_HOST_NO_ACCESS)};
  const cl_mem images[4] = {
      Image({CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, 0, 0, 3}), Image({CL_MEM_OBJECT_IMAGE2D, 4, 3}),
      Image({CL_MEM_OBJECT_IMAGE2D_ARRAY, 4, 3, 0, 2}), Image({CL_MEM_OBJECT_IMAGE3D, 4, 3, 2})};
  cl_kernel kernel = Set(Kernel("kernel void k(int n, local int* l) {}"), 1, Local{4});
};

// What the specification forbids and PoCL lets pass, by a part of our message.
constexpr const char* kPoclAccepts[] = {
    "must not be 0",
    "must be 0 when host_ptr is NULL",
    "image-region-out-of-bounds",
    "needs at least one",
    "they must be 0 and 1",
    "image_row_pitch",
    "image_slice_pitch",
    "exclude each other",
};

TEST_F(RandomCalls, AgreeWithPocl) {
  char name[256] = "";
  clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof name, name, nullptr);
  if (!std::strstr(name, "PoCL 3."))
    GTEST_SKIP() << "other drivers depart from the specification in other places";
  std::map<bool, int> verdicts;
  for (int i = 0; i < SeedCount(4000); ++i) {
    const int kind = i % 4;
    const cl_int status = kind == 0   ? CreateSomething()
                          : kind == 1 ? TransferSomething()
                          : kind == 2 ? UseAnImage()
                                      : LaunchSomething();
    clFinish(queue);
    const std::vector<Seen> findings = Take();
    ++verdicts[status == CL_SUCCESS];
    // PoCL also takes some rectangles that only interleave for overlapping.
    if (status == CL_MEM_COPY_OVERLAP &&
        testing::Value(findings, testing::ElementsAre(Breaks(kDriverError, "CopyBufferRect"))))
      continue;
    if (status != CL_SUCCESS) {
      EXPECT_THAT(findings, testing::AllOf(testing::Not(testing::IsEmpty()),
                                           testing::Not(testing::Contains(Breaks(kDriverError)))))
          << "call " << i;
      continue;
    }
    for (const Seen& finding : findings) {
      EXPECT_TRUE(std::ranges::any_of(kPoclAccepts, [&](const char* words) { return finding.Says(words); }))
          << "PoCL accepts " << finding;
    }
  }
  EXPECT_GT(std::min(verdicts[true], verdicts[false]), SeedCount(4000) / 5);
}

}  // namespace
}  // namespace clsan
