#include "layer/launch/value_text.h"

#include <cstring>

#include "common/text.h"

namespace clsan {
namespace {

std::string OperandText(NumberType type, uint64_t bits) {
  const Number number = type.is_real ? Number::kFloat : type.is_signed ? Number::kSigned : Number::kUnsigned;
  return NumberText(number,
                    {reinterpret_cast<const char*>(&bits), std::min<size_t>(type.bits / 8, sizeof bits)});
}

// As "2147483647 + 1", with letters for the operands that are not known.
std::string OperationText(const Site& site, const std::vector<uint64_t>& known) {
  std::vector<std::string> texts = {"a", "b", "c"};
  for (size_t i = 0; i < std::min({known.size(), site.operands.size(), texts.size()}); ++i)
    texts[i] = OperandText(site.operands[i], known[i]);
  return FillShape(site.builtin, texts);
}

void DescribeIntegerFault(const Fault& fault, Finding& finding) {
  const Site& site = fault.site;
  std::vector<uint64_t> known;
  if (fault.record && !site.lane_size)
    known = {static_cast<uint64_t>(fault.record->offset), fault.record->bytes};
  const char* where = site.lane_size ? "a lane of " : "";
  if (site.kind == SiteKind::kOverflow) {
    finding.rule = &kKernelOverflow;
    finding.message +=
        fmt::format("computes {}, which overflows {}{}", OperationText(site, known), where, site.through);
    finding.hint = "compute in a wider type, or in an unsigned one if it is meant to wrap around";
  } else if (site.kind == SiteKind::k24Bits) {
    finding.rule = &kKernel24Bits;
    finding.message +=
        fmt::format("calls {}, but {}a factor does not fit in 24 bits", OperationText(site, known), where);
    finding.hint = "some devices drop the upper bits; use *";
  } else {
    const NumberType real{
        static_cast<uint8_t>(!site.operands.empty() && site.operands[0].bits == 64 ? 64 : 32), true, true};
    finding.rule = &kKernelConversion;
    finding.message +=
        fmt::format("converts {} to {}{}, which cannot hold it",
                    known.empty() ? "a real" : OperandText(real, known[0]), where, site.through);
    finding.hint = "the result differs between devices; convert with _sat, or clamp first";
  }
}

void DescribeOrigin(const Fault& fault, Finding& finding) {
  const Site& site = fault.site;
  finding.rule = &kKernelNan;
  finding.result = "the value was stored";
  const FaultRecord* record = fault.record;
  if (!record) {
    finding.message +=
        fmt::format("makes a NaN or an infinity by {}, and stores it", OperationText(site, {}));
    return;
  }
  const uint32_t line = record->object % (1U << kOriginLaneAt),
                 lane = record->object % kOriginIsNan >> kOriginLaneAt;
  finding.message +=
      fmt::format("makes {} from finite values by {}{}, and stores it at line {}",
                  record->object & kOriginIsNan ? "a NaN" : "an infinity",
                  OperationText(site, {static_cast<uint64_t>(record->offset), record->bytes, record->third}),
                  site.lane_size ? fmt::format(" (lane {})", lane) : "", line);
}

void DescribeUnsetUse(const Fault& fault, Finding& finding) {
  std::vector<std::string> names;
  for (const UnsetVariable& variable : fault.launch.info->unset_variables) {
    if (fault.record && variable.tag == fault.record->object)
      names.push_back(fmt::format("{} (line {})", variable.name, variable.line));
  }
  finding.rule = &kUnsetVariable;
  finding.message +=
      fmt::format("{} a value that comes from {}, which nothing had written", fault.site.builtin,
                  names.empty() ? "a private variable" : fmt::format("{}", fmt::join(names, " or ")));
  finding.hint = "private variables and arrays do not start as zeros";
}

}  // namespace

std::string NumberText(Number number, std::string_view bytes) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
    return value;
  };
  if (number == Number::kFloat && bytes.size() < sizeof(float))
    return fmt::format("{}", static_cast<float>(as(_Float16{})));
  if (number == Number::kFloat)
    return bytes.size() == sizeof(float) ? fmt::format("{}", as(0.0F)) : fmt::format("{}", as(0.0));
  const size_t unused_bits = 64 - 8 * std::clamp<size_t>(bytes.size(), 1, 8);
  if (number == Number::kSigned)
    return std::to_string(static_cast<int64_t>(as(uint64_t{}) << unused_bits) >> unused_bits);
  return std::to_string(as(uint64_t{}));
}

void DescribeValueFault(const Fault& fault, Finding& finding) {
  if (fault.site.kind == SiteKind::kRealResult) return DescribeOrigin(fault, finding);
  if (fault.site.kind == SiteKind::kUse) return DescribeUnsetUse(fault, finding);
  DescribeIntegerFault(fault, finding);
}

}  // namespace clsan
