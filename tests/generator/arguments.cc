#include "tests/generator/arguments.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "common/text.h"

namespace clsan::generator {
namespace {

// Each buffer lies inside a larger one, so that a stray access does no harm and a stray store shows.
constexpr size_t kPaddingBytes = 16384;
constexpr char kPaddingByte = 0x5a;
constexpr size_t kImageSide = 8;

struct BufferShape {
  size_t bytes, bytes_for_each_item;
  bool is_output, holds_floats;
};

const std::map<std::string, BufferShape>& BufferShapes() {
  static const std::map<std::string, BufferShape> shapes = {
      {"all_u", {.bytes_for_each_item = 64, .is_output = true}},
      {"all_f", {.bytes_for_each_item = 64, .is_output = true, .holds_floats = true}},
      {"items", {.bytes_for_each_item = 64, .is_output = true}},
      {"packets", {.bytes_for_each_item = 11, .is_output = true}},
      {"puns", {.bytes_for_each_item = 32, .is_output = true}},
      {"copies", {.bytes = 256, .is_output = true}},
      {"totals", {.bytes = 64, .is_output = true}},
      {"in", {.bytes = kInputWords * sizeof(cl_uint)}},
      {"weights", {.bytes = 64}},
      {"bodies", {.bytes = 256, .holds_floats = true}},
  };
  return shapes;
}

size_t Product(const std::vector<size_t>& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), size_t{1}, std::multiplies());
}

std::vector<std::string> ParameterNames(const Trial& trial) {
  const std::string_view source = trial.source;
  const size_t begin = source.find('(', source.find("void " + trial.name)) + 1;
  std::vector<std::string> names;
  for (const std::string_view parameter : Split(source.substr(begin, source.find(')', begin) - begin), ','))
    names.emplace_back(parameter.substr(parameter.find_last_of(" *") + 1));
  return names;
}

}  // namespace

Arguments::Arguments(cl_context context, cl_kernel kernel, const Trial& trial, Arming arming)
    : context_(context), kernel_(kernel), trial_(trial), arming_(arming) {
  for (const std::string& name : ParameterNames(trial)) Set(name);
}

void Arguments::Set(const std::string& name) {
  std::mt19937 random(std::accumulate(name.begin(), name.end(), trial_.seed * 1000));
  const auto words = [&](size_t bytes, bool floats = false) {
    std::vector<cl_uint> values((bytes + 3) / 4);
    for (cl_uint& value : values) value = floats ? std::bit_cast<cl_uint>(float(random() % 64)) : random();
    return values;
  };
  const size_t items = Product(trial_.range.global);
  const cl_uint armed = arming_ == Arming::kPlanted;
  if (const auto found = BufferShapes().find(name); found != BufferShapes().end()) {
    const BufferShape& shape = found->second;
    const size_t bytes = shape.bytes + shape.bytes_for_each_item * items;
    std::vector<cl_uint> content = words(bytes, shape.holds_floats);
    if (name == "in") {
      std::fill(content.begin() + kCanaryWord, content.end(), 0);
      content[kCanaryWord] = arming_ == Arming::kCanary ? kInputWords : 0;
      content[kArmedWord] = armed;
    }
    SetBuffer(name, content, bytes, shape.is_output);
  } else if (name == "fresh") {
    cl_mem unwritten = Keep(Make("clCreateBuffer", clCreateBuffer, clReleaseMemObject, context_,
                                 CL_MEM_READ_WRITE, items * sizeof(cl_uint), nullptr));
    SetBytes(sizeof unwritten, &unwritten);
  } else if (name == "picture" || name == "canvas") {
    SetImage(name, words(kImageSide * kImageSide * sizeof(cl_uint4)),
             name == "canvas" ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY);
  } else if (name == "edge") {
    cl_sampler sampler = Keep(Make("clCreateSampler", clCreateSampler, clReleaseSampler, context_, CL_FALSE,
                                   CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
    SetBytes(sizeof sampler, &sampler);
  } else if (name == "all_l" || name == "tile") {
    SetBytes(Product(trial_.range.local) * (name == "tile" ? 1 : 16) * sizeof(cl_uint), nullptr);
  } else if (name == "k" || name == "arm") {
    const cl_uint value = name == "k" ? random() : armed;
    SetBytes(sizeof value, &value);
  } else {
    throw CallFailed{"clSetKernelArg", "has no value for " + name};
  }
}

void Arguments::SetBytes(size_t size, const void* value) {
  Check(clSetKernelArg(kernel_, next_index_++, size, value), "clSetKernelArg");
}

void Arguments::SetBuffer(const std::string& name, const std::vector<cl_uint>& words, size_t bytes,
                          bool is_output) {
  std::string padded(bytes + 2 * kPaddingBytes, kPaddingByte);
  std::memcpy(&padded[kPaddingBytes], words.data(), bytes);
  cl_mem whole = Keep(Make("clCreateBuffer", clCreateBuffer, clReleaseMemObject, context_,
                           CL_MEM_COPY_HOST_PTR, padded.size(), padded.data()));
  const cl_buffer_region region{kPaddingBytes, bytes};
  cl_mem part = Keep(Make("clCreateSubBuffer", clCreateSubBuffer, clReleaseMemObject, whole, 0,
                          CL_BUFFER_CREATE_TYPE_REGION, &region));
  SetBytes(sizeof part, &part);
  if (is_output) outputs_.push_back({name, whole, padded.size(), false});
}

void Arguments::SetImage(const std::string& name, std::vector<cl_uint> words, cl_mem_flags access) {
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT32};
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, kImageSide, kImageSide};
  cl_mem image = Keep(Make("clCreateImage", clCreateImage, clReleaseMemObject, context_,
                           access | CL_MEM_COPY_HOST_PTR, &format, &description, words.data()));
  SetBytes(sizeof image, &image);
  outputs_.push_back({name, image, words.size() * sizeof(cl_uint), true});
}

Memory Arguments::Read(cl_command_queue queue) const {
  Memory memory;
  for (const Output& output : outputs_) {
    std::string bytes(output.bytes, '\0');
    if (output.is_image) {
      const size_t origin[3] = {};
      const size_t region[3] = {kImageSide, kImageSide, 1};
      Check(clEnqueueReadImage(queue, output.object, CL_TRUE, origin, region, 0, 0, bytes.data(), 0, nullptr,
                               nullptr),
            "clEnqueueReadImage");
      memory[output.name] = bytes;
      continue;
    }
    Check(clEnqueueReadBuffer(queue, output.object, CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
    memory[output.name] = bytes.substr(kPaddingBytes, bytes.size() - 2 * kPaddingBytes);
    bytes.erase(kPaddingBytes, bytes.size() - 2 * kPaddingBytes);
    if (bytes.find_first_not_of(kPaddingByte) != std::string::npos)
      memory["the padding of " + output.name] = bytes;
  }
  return memory;
}

}  // namespace clsan::generator
