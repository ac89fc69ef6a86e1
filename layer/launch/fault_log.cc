#include "layer/launch/fault_log.h"

#include <cstring>

#include "common/text.h"
#include "layer/launch/fault_text.h"

namespace clsan {
namespace {

template <class T>
T ReadAt(std::span<const std::byte> log, size_t offset) {
  T value{};
  if (offset + sizeof value <= log.size()) std::memcpy(&value, log.data() + offset, sizeof value);
  return value;
}

// A race is followed by lesser forms of itself, and a skipped barrier by races that are none.
// An index that leaves its whole object also leaves its member.
bool IsConsequence(const Fault& fault, const std::vector<Fault>& all) {
  if (fault.site.kind == SiteKind::kMember || fault.site.kind == SiteKind::kRow) {
    return std::ranges::any_of(all, [&](const Fault& other) {
      return other.site.kind == SiteKind::kMemory && other.kind == kFaultOutside &&
             other.site.place.line == fault.site.place.line &&
             other.site.place.file == fault.site.place.file && other.items >= fault.items;
    });
  }
  // The first use speaks for an unset variable.
  if (fault.site.kind == SiteKind::kUse && fault.record) {
    return std::ranges::any_of(all, [&](const Fault& other) {
      return other.site.kind == SiteKind::kUse && other.record &&
             other.record->object == fault.record->object && &other < &fault;
    });
  }
  // The launch has been reported for its host pointer.
  if (fault.site.kind == SiteKind::kMemory && fault.kind == kFaultMisaligned && fault.record)
    return fault.record->object < fault.launch.arguments.size() &&
           fault.launch.HostMisalignment(fault.record->object) != 0;
  return fault.kind >= kFaultRace && std::ranges::any_of(all, [&](const Fault& other) {
           const bool same_site = &other.site == &fault.site || &other.site == fault.other_site ||
                                  other.other_site == &fault.site;
           return other.site.kind == SiteKind::kBarrier ||
                  (same_site && other.kind == kFaultRace && fault.kind > kFaultRace);
         });
}

// Where the tag of the other access in a race leads.
void DecodeTag(uint64_t tag, const TwinChecks& checks, Fault& fault) {
  const uint32_t site_bits = TagSiteBits(checks.sites.size());
  const uint64_t position = (tag & ((uint64_t{1} << site_bits) - 1)) - 1;
  if (position < checks.sites.size())
    fault.other_site = &fault.launch.analysis->sites[checks.sites[position]];
  fault.other_item = tag >> site_bits & ((1U << kTagItemBits) - 1);
}

}  // namespace

std::vector<Finding> ReadFaultLog(std::span<const std::byte> log, const Launch& launch,
                                  const TwinChecks& checks, bool (*is_wanted)(SiteKind)) {
  const LogLayout layout = checks.layout();
  const auto header = ReadAt<LogHeader>(log, 0);
  std::map<uint32_t, FaultRecord> records;
  for (size_t i = 0; i < std::min<size_t>(header.records, layout.records); ++i) {
    const auto record = ReadAt<FaultRecord>(log, sizeof header + i * sizeof(FaultRecord));
    records.emplace(record.counter, record);
  }
  std::vector<Fault> faults;
  for (uint32_t counter = 0; counter < layout.counters && header.records; ++counter) {
    const auto items = ReadAt<uint32_t>(log, layout.counters_offset() + counter * sizeof(uint32_t));
    if (items == 0) continue;
    const auto record = records.find(counter);
    Fault& fault = faults.emplace_back(launch, launch.analysis->sites[checks.sites[counter / layout.kinds]],
                                       static_cast<FaultKind>(counter % layout.kinds), items,
                                       record == records.end() ? nullptr : &record->second);
    if (fault.record && fault.kind >= kFaultRace && fault.kind != kFaultUninitialized)
      DecodeTag(fault.record->bytes, checks, fault);
  }

  std::vector<Finding> findings;
  for (const Fault& fault : faults) {
    if ((is_wanted && !is_wanted(fault.site.kind)) || IsConsequence(fault, faults)) continue;
    Finding& finding = findings.emplace_back(DescribeFault(fault));
    if (header.flags & kLogLoopCut) finding.result += "; a loop that might never have ended was cut short";
    const bool provable =
        fault.kind < kFaultRace && fault.site.kind != SiteKind::kBarrier && !(header.flags & kLogLoopCut);
    if (provable &&
        !std::ranges::binary_search(launch.verdict->unproved, &fault.site - launch.analysis->sites.data())) {
      finding.values["proved_safe"] = 1;
      finding.Add(
          {"proof", "clsan's proof would have let this access pass unchecked; please report that as a bug"});
    }
  }
  return findings;
}

}  // namespace clsan
