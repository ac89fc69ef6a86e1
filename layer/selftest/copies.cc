// Round trips through every kind of copy, each mirrored on the host.
#include <numeric>

#include "layer/selftest/bench.h"
#include "layer/state/image_format.h"

namespace clsan {
namespace {

using Words = std::vector<cl_uint>;
constexpr size_t kWord = sizeof(cl_uint);

Words Counting(size_t count, cl_uint first) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

// Words or pixels, laid out as a block of `size`.
struct Block {
  Triple size;
  Words words;

  Block(const Triple& extent, cl_uint first)
      : size(extent), words(Counting(extent[0] * extent[1] * extent[2], first)) {}
  cl_uint& At(const Triple& origin, const Triple& step) {
    return words[origin[0] + step[0] + size[0] * (origin[1] + step[1] + size[1] * (origin[2] + step[2]))];
  }
  void CopyFrom(Block& source, const Triple& from, const Triple& to, const Triple& region) {
    for (size_t i = 0; i < region[0] * region[1] * region[2]; ++i) {
      const Triple step = {i % region[0], i / region[0] % region[1], i / region[0] / region[1]};
      At(to, step) = source.At(from, step);
    }
  }
  size_t row_pitch() const { return size[0] * kWord; }
  size_t slice_pitch() const { return size[1] * row_pitch(); }
};

Triple InBytes(const Triple& words) { return {words[0] * kWord, words[1], words[2]}; }

constexpr cl_image_format kFormat = {CL_RGBA, CL_UNSIGNED_INT8};
constexpr Triple kZero{};

class ImageTrip {
 public:
  ImageTrip(Bench& bench, const ImageType& type) : bench_(bench), type_(type) {
    const Triple wanted = {13, 5, 3};
    desc_.image_type = type.type;
    for (size_t axis = 0; axis < 3 && type.axes[axis].size; ++axis) {
      desc_.*type.axes[axis].size = size_[axis] = wanted[axis];
      region_[axis] = wanted[axis] - 1;
      shifted_[axis] = 1;
    }
  }

  void Run() {
    const cl_icd_dispatch& cl = bench_.cl;
    cl_command_queue queue = bench_.queue;
    Block first(size_, 1000);
    Block second(size_, 2000);
    cl_mem source = Create(first);
    cl_mem source_buffer = desc_.buffer;
    cl_mem destination = Create(second);
    // PoCL 3.1 rejects or crashes on the image copies of a buffer image, so that is copied as its buffer.
    if (source_buffer) {
      Must(cl.clEnqueueCopyBuffer(queue, source_buffer, desc_.buffer, 0, kWord, region_[0] * kWord, 0,
                                  nullptr, nullptr),
           "clEnqueueCopyBuffer");
      second.CopyFrom(first, kZero, shifted_, region_);
      return Verify(destination, second, "a copy");
    }
    Must(cl.clEnqueueCopyImage(queue, source, destination, kZero.data(), shifted_.data(), region_.data(), 0,
                               nullptr, nullptr),
         "clEnqueueCopyImage");
    second.CopyFrom(first, kZero, shifted_, region_);
    Verify(destination, second, "a copy");

    // NVIDIA's driver rejects copies between a buffer and the later layers of a 1D array.
    if (type_.shape == ImageShape::k1DArray) {
      region_[1] = 1;
      shifted_[1] = 0;
    }
    Block packed(region_, 0);
    cl_mem buffer = bench_.Buffer(packed.words);
    Must(cl.clEnqueueCopyImageToBuffer(queue, destination, buffer, kZero.data(), region_.data(), 0, 0,
                                       nullptr, nullptr),
         "clEnqueueCopyImageToBuffer");
    Must(cl.clEnqueueCopyBufferToImage(queue, buffer, source, 0, shifted_.data(), region_.data(), 0, nullptr,
                                       nullptr),
         "clEnqueueCopyBufferToImage");
    first.CopyFrom(second, kZero, shifted_, region_);
    Verify(source, first, "a copy by way of a buffer");

    const cl_uint color[4] = {1, 2, 3, 4};
    Must(cl.clEnqueueFillImage(queue, source, color, kZero.data(), region_.data(), 0, nullptr, nullptr),
         "clEnqueueFillImage");
    std::ranges::fill(packed.words, 0x04030201);
    first.CopyFrom(packed, kZero, kZero, region_);
    Verify(source, first, "a fill");

    const Triple one = {1, 1, 1};
    size_t pitches[2];
    cl_int status = CL_SUCCESS;
    void* pixel = cl.clEnqueueMapImage(queue, destination, CL_TRUE, CL_MAP_READ, shifted_.data(), one.data(),
                                       &pitches[0], &pitches[1], 0, nullptr, nullptr, &status);
    Must(status, "clEnqueueMapImage");
    const cl_uint mapped = *static_cast<cl_uint*>(pixel);
    Must(cl.clEnqueueUnmapMemObject(queue, destination, pixel, 0, nullptr, nullptr),
         "clEnqueueUnmapMemObject");
    Bench::Compare({mapped}, {second.At(shifted_, kZero)}, fmt::format("a map of a {}", type_.description));
  }

 private:
  cl_mem Create(const Block& content) {
    if (type_.shape == ImageShape::k1DBuffer) desc_.buffer = bench_.Buffer(Words(content.words.size()));
    cl_int status = CL_SUCCESS;
    cl_mem image =
        bench_.cl.clCreateImage(bench_.context, CL_MEM_READ_WRITE, &kFormat, &desc_, nullptr, &status);
    bench_.Keep(image, status, "clCreateImage");
    Must(bench_.cl.clEnqueueWriteImage(bench_.queue, image, CL_TRUE, kZero.data(), size_.data(), 0, 0,
                                       content.words.data(), 0, nullptr, nullptr),
         "clEnqueueWriteImage");
    return image;
  }

  void Verify(cl_mem image, const Block& wanted, const char* what) const {
    Words got(wanted.words.size());
    Must(bench_.cl.clEnqueueReadImage(bench_.queue, image, CL_TRUE, kZero.data(), size_.data(), 0, 0,
                                      got.data(), 0, nullptr, nullptr),
         "clEnqueueReadImage");
    Bench::Compare(got, wanted.words, fmt::format("{} of a {}", what, type_.description));
  }

  Bench& bench_;
  const ImageType& type_;
  cl_image_desc desc_{};
  Triple size_{1, 1, 1}, region_{1, 1, 1}, shifted_{};
};

bool HasImages(const Bench& bench) {
  cl_bool images = CL_FALSE;
  Must(bench.cl.clGetDeviceInfo(bench.device, CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images, nullptr),
       "clGetDeviceInfo");
  return images;
}

}  // namespace

void TestBufferCopies(Bench& bench) {
  const cl_icd_dispatch& cl = bench.cl;
  Block first({11, 7, 3}, 1000);
  Block second({9, 5, 4}, 2000);
  Block host({6, 4, 3}, 3000);
  cl_mem source = bench.Buffer(first.words);
  cl_mem destination = bench.Buffer(second.words);
  const Triple from = {3, 2, 1};
  const Triple to = {1, 1, 1};
  const Triple region = {5, 3, 2};
  const auto verify = [&](const char* what) {
    Bench::Compare(bench.Read(destination, second.words.size()), second.words, what);
  };

  Must(cl.clEnqueueWriteBuffer(bench.queue, destination, CL_TRUE, 3 * kWord, 7 * kWord, host.words.data(), 0,
                               nullptr, nullptr),
       "clEnqueueWriteBuffer");
  std::copy_n(host.words.begin(), 7, second.words.begin() + 3);
  verify("a write");
  Must(cl.clEnqueueCopyBuffer(bench.queue, source, destination, 5 * kWord, 11 * kWord, 13 * kWord, 0, nullptr,
                              nullptr),
       "clEnqueueCopyBuffer");
  std::copy_n(first.words.begin() + 5, 13, second.words.begin() + 11);
  verify("a copy");
  const cl_uint pattern = 77;
  Must(cl.clEnqueueFillBuffer(bench.queue, destination, &pattern, kWord, 29 * kWord, 5 * kWord, 0, nullptr,
                              nullptr),
       "clEnqueueFillBuffer");
  std::fill_n(second.words.begin() + 29, 5, pattern);
  verify("a fill");

  Must(cl.clEnqueueWriteBufferRect(bench.queue, source, CL_TRUE, InBytes(from).data(), kZero.data(),
                                   InBytes(region).data(), first.row_pitch(), first.slice_pitch(),
                                   host.row_pitch(), host.slice_pitch(), host.words.data(), 0, nullptr,
                                   nullptr),
       "clEnqueueWriteBufferRect");
  first.CopyFrom(host, kZero, from, region);
  Must(cl.clEnqueueCopyBufferRect(bench.queue, source, destination, InBytes(from).data(), InBytes(to).data(),
                                  InBytes(region).data(), first.row_pitch(), first.slice_pitch(),
                                  second.row_pitch(), second.slice_pitch(), 0, nullptr, nullptr),
       "clEnqueueCopyBufferRect");
  second.CopyFrom(first, from, to, region);
  verify("a rectangular write and copy");
  Words read = host.words;
  Must(cl.clEnqueueReadBufferRect(bench.queue, destination, CL_TRUE, kZero.data(), InBytes(to).data(),
                                  InBytes(region).data(), second.row_pitch(), second.slice_pitch(),
                                  host.row_pitch(), host.slice_pitch(), read.data(), 0, nullptr, nullptr),
       "clEnqueueReadBufferRect");
  host.CopyFrom(second, kZero, to, region);
  Bench::Compare(read, host.words, "a rectangular read");

  cl_int status = CL_SUCCESS;
  void* mapped = cl.clEnqueueMapBuffer(bench.queue, destination, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                       9 * kWord, kWord, 0, nullptr, nullptr, &status);
  Must(status, "clEnqueueMapBuffer");
  *static_cast<cl_uint*>(mapped) += 5;
  second.words[9] += 5;
  Must(cl.clEnqueueUnmapMemObject(bench.queue, destination, mapped, 0, nullptr, nullptr),
       "clEnqueueUnmapMemObject");
  verify("a map");
  bench.ExpectFindings(nullptr);
}

void TestImageCopies(Bench& bench) {
  if (!HasImages(bench)) return;
  for (int shape = 0; shape <= static_cast<int>(ImageShape::k3D); ++shape)
    ImageTrip(bench, ImageTypeOf(static_cast<ImageShape>(shape))).Run();
  bench.ExpectFindings(nullptr);
}

// Each is harmless even to a driver that lets it pass.
void TestHostMistakes(Bench& bench) {
  const cl_icd_dispatch& cl = bench.cl;
  Words host(64);
  const cl_buffer_region region{0, 16 * kWord};
  cl_int status = CL_SUCCESS;
  cl_mem part = cl.clCreateSubBuffer(bench.Buffer(host), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  cl.clEnqueueReadBuffer(bench.queue, bench.Keep(part, status, "clCreateSubBuffer"), CL_TRUE, 0, 17 * kWord,
                         host.data(), 0, nullptr, nullptr);
  bench.ExpectFindings(&kBufferRange);

  cl_kernel kernel =
      bench.Kernel(bench.Build("kernel void clsan_selftest_print(float x) { printf(\"%d\", x); }"),
                   "clsan_selftest_print");
  bench.ExpectFindings(&kPrintfType);
  const double wide = 1;
  cl.clSetKernelArg(kernel, 0, sizeof wide, &wide);
  bench.ExpectFindings(&kArgSize);

  if (!HasImages(bench)) return;
  const cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, 8, 4, 0, 0, 8};
  if (cl_mem image =
          cl.clCreateImage(bench.context, CL_MEM_COPY_HOST_PTR, &kFormat, &desc, host.data(), nullptr))
    cl.clReleaseMemObject(image);
  bench.ExpectFindings(&kRowPitch);
}

}  // namespace clsan
