#include "layer/launch/capture/elements.h"

#include <CL/cl_half.h>

#include <bit>

namespace clsan {
namespace {

uint64_t BitsIn(std::span<const std::byte> bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  return bits;
}

Number NumberOfChannel(const cl_image_format& format) {
  const cl_channel_type type = format.image_channel_data_type;
  if (type == CL_FLOAT || type == CL_HALF_FLOAT) return Number::kFloat;
  return ClassOf(format) == kPixelSigned || type == CL_SNORM_INT8 || type == CL_SNORM_INT16
             ? Number::kSigned
             : Number::kUnsigned;
}

}  // namespace

long double RealIn(std::span<const std::byte> bytes) {
  const uint64_t bits = BitsIn(bytes);
  if (bytes.size() == sizeof(double)) return std::bit_cast<double>(bits);
  if (bytes.size() == sizeof(float)) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return cl_half_to_float(static_cast<cl_half>(bits));
}

Elements::Elements(const Launch& launch, size_t index, const Placement& placement)
    : argument(index), parameter(launch.info->parameters[index]), place(placement) {
  const Memory* memory = launch.MemoryAt(index);
  image_ = memory ? memory->image.get() : nullptr;
  if (image_) {
    const size_t channels = ChannelCount(image_->format.image_channel_order);
    size_ = image_->pixel_size;
    lane_size_ = channels && size_ % channels == 0 ? size_ / channels : size_;
    number_ = NumberOfChannel(image_->format);
  } else if (parameter.size) {
    size_ = parameter.size;
    number_ = parameter.number;
    lane_size_ = is_struct() ? std::min(parameter.alignment, 4U) : size_ / std::bit_ceil(parameter.lanes);
  }
  lane_size_ = std::clamp<size_t>(lane_size_, 1, sizeof(uint64_t));
}

long double Elements::ValueAt(std::span<const std::byte> region, size_t offset) const {
  const auto lane = region.subspan(offset, lane_size_);
  if (is_real()) return RealIn(lane);
  const size_t spare_bits = 64 - 8 * lane_size_;
  if (number_ == Number::kSigned) return static_cast<int64_t>(BitsIn(lane) << spare_bits) >> spare_bits;
  return BitsIn(lane);
}

std::string Elements::TextAt(std::span<const std::byte> region, size_t offset) const {
  const long double value = ValueAt(region, offset);
  if (is_struct()) return fmt::format("0x{:0{}x}", static_cast<uint64_t>(value), 2 * lane_size_);
  if (number_ == Number::kSigned) return std::to_string(static_cast<int64_t>(value));
  if (number_ == Number::kUnsigned) return std::to_string(static_cast<uint64_t>(value));
  return lane_size_ == sizeof(double) ? fmt::to_string(static_cast<double>(value))
                                      : fmt::to_string(static_cast<float>(value));
}

std::string Elements::NameAt(size_t offset) const {
  const size_t within = Within(offset);
  if (image_) {
    const size_t row = (offset - place.offset) / image_->row_pitch;
    const Triple at{(offset - place.offset) % image_->row_pitch / size_, row % image_->size[1],
                    row / image_->size[1]};
    const auto axes =
        std::ranges::count_if(image_->type->axes, [](const auto& axis) { return axis.size != nullptr; });
    return fmt::format("channel {} of pixel ({}) of {}", within / lane_size_,
                       fmt::join(at.begin(), at.begin() + axes, ", "), parameter.name);
  }
  const auto index = static_cast<int64_t>(offset - within - place.offset) / static_cast<int64_t>(size_);
  const std::string element = fmt::format("{}[{}]", parameter.name, index);
  if (is_struct()) return fmt::format("{} at byte {}", element, within);
  return parameter.lanes > 1 ? fmt::format("{}.s{:x}", element, within / lane_size_) : element;
}

bool Elements::IsUnused(size_t offset) const {
  if (image_) return (offset - place.offset) % image_->row_pitch >= image_->size[0] * size_;
  return parameter.lanes == 3 && Within(offset) >= 3 * lane_size_;
}

}  // namespace clsan
