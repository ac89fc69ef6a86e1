#include "layer/kernel/fault_log.h"

#include <cstring>

#include "common/text.h"
#include "layer/kernel/fault_text.h"

namespace clsan {
namespace {

template <class T>
T ReadAt(std::span<const std::byte> log, size_t offset) {
  T value{};
  if (offset + sizeof value <= log.size()) std::memcpy(&value, log.data() + offset, sizeof value);
  return value;
}

}  // namespace

std::vector<Finding> ReadFaultLog(std::span<const std::byte> log, const Launch& launch, const std::vector<uint32_t>& sites) {
  const LogLayout layout(sites.size());
  const auto header = ReadAt<LogHeader>(log, 0);
  std::map<uint32_t, FaultRecord> records;
  for (size_t i = 0; i < std::min<size_t>(header.records, layout.records); ++i) {
    const auto record = ReadAt<FaultRecord>(log, sizeof header + i * sizeof(FaultRecord));
    records.emplace(record.counter, record);
  }
  std::vector<Finding> findings;
  for (uint32_t counter = 0; counter < layout.counters && header.records; ++counter) {
    const auto items = ReadAt<uint32_t>(log, layout.counters_offset() + counter * sizeof(uint32_t));
    if (items == 0) continue;
    const uint32_t site = sites[counter / kFaultKinds];
    const auto record = records.find(counter);
    const Fault fault{launch, launch.analysis->sites[site], static_cast<FaultKind>(counter % kFaultKinds), items,
                      record == records.end() ? nullptr : &record->second};
    Finding& finding = findings.emplace_back(DescribeFault(fault));
    if (header.flags & kLogLoopCut) finding.result += "; a loop that might never have ended was cut short";
    if (fault.kind <= kFaultReadOnly && !std::ranges::binary_search(launch.verdict->unproved, site)) {
      finding.values["proved_safe"] = 1;
      finding.Add({"proof", "clsan's proof would have let this access pass unchecked; please report that as a bug"});
    }
  }
  return findings;
}

}  // namespace clsan
