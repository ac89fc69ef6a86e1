#include "tools/launcher/journal.h"

#include <absl/container/btree_set.h>
#include <absl/strings/str_join.h>

#include "common/text.h"
#include "support/os/files.h"
#include "support/report/suppressions.h"

namespace clsan {

Journal Journal::Read(const std::string& path, const RunSummary& unreported) {
  Journal journal;
  uint64_t damaged = 0;
  const std::string content = ReadFile(path).value_or("");
  for (const std::string_view line : Split(content, '\n')) {
    if (line.empty()) continue;
    try {
      const auto record = nlohmann::json::parse(line);
      if (record.contains("started")) {
        journal.layer_loaded = true;
      } else if (record.contains("loader")) {
        journal.saw_loader = true;
        journal.saw_loader_without_layers |= record["loader"] == 0;
        journal.saw_linked_loader |= record["loader"] == 2;
      } else if (record.contains("summary")) {
        journal.summary.Add(RunSummary::FromJson(line));
      } else if (record.at("rule").is_string()) {
        journal.findings.push_back(record);
      }
    } catch (const nlohmann::json::exception&) {
      ++damaged;
    }
  }
  journal.summary.Add(unreported);
  // A process that could not reach the ledger and then crashed has left only findings.
  const auto count = [&](std::string_view severity) {
    return std::ranges::count_if(journal.findings, [&](const nlohmann::json& finding) {
      return finding.value("severity", "") == severity;
    });
  };
  RunSummary& summary = journal.summary;
  summary.errors = std::max<uint64_t>(summary.errors, count("error"));
  summary.warnings = std::max<uint64_t>(summary.warnings, count("warning"));
  if (damaged)
    summary.gaps["it was cut short on its way to the launcher"] = {damaged, "record",
                                                                   "free some space in the temporary folder"};
  if (journal.layer_loaded && journal.saw_loader_without_layers) {
    summary.gaps["its OpenCL loader ignores layers, and there was no other"] = {
        1, "process", "install ocl-icd 2.3 or later"};
  }
  if (journal.saw_linked_loader)
    summary.gaps["one of its libraries has an old OpenCL loader linked in"] = {1, "process",
                                                                               kLinkedLoaderRemedy};
  return journal;
}

std::string Journal::Suppressions() const {
  absl::btree_set<std::string> lines;
  for (const nlohmann::json& finding : findings) {
    if (finding.value("severity", "") == "note") continue;
    FindingNames names;
    names[kByRule] = {finding["rule"]};
    names[kByKernel] = {finding.value("kernel", "")};
    // A fault inside a kernel is the same wherever that is launched from.
    if (const auto& stack = finding["stack"];
        !stack.empty() && (!finding.contains("source") || names[kByKernel][0].empty())) {
      names[kByFile] = {stack[0]["file"]};
      names[kByFunction] = {stack[0]["function"]};
      if (names[kByFile][0].empty()) names[kByLibrary] = {stack[0]["library"]};
    }
    lines.insert(clsan::Suppressions::LineFor(names) + "\n");
  }
  return absl::StrJoin(lines, "");
}

}  // namespace clsan
