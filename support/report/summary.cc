#include "support/report/summary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/text.h"

namespace clsan {
namespace {

std::string GapText(const std::string& reason, const Gap& gap) {
  constexpr size_t kShown = 8;
  std::vector<std::string> kernels(gap.kernels.begin(), gap.kernels.end());
  if (kernels.size() > kShown) {
    kernels.resize(kShown);
    kernels.push_back(fmt::format("and {} more", gap.kernels.size() - kShown));
  }
  std::string text = "clsan: not checked: " + Count(gap.count, gap.unit);
  if (!kernels.empty()) text += fmt::format(" of {}", fmt::join(kernels, ", "));
  return fmt::format("{}: {}\n  remedy     {}\n", Printable(text), Printable(reason), Printable(gap.remedy));
}

}  // namespace

void RunSummary::Add(const RunSummary& other) {
  for (const auto& [name, counter] : kCounters) this->*counter += other.*counter;
  for (const auto& [reason, gap] : other.gaps) {
    Gap& sum = gaps[reason];
    sum.count += gap.count;
    sum.unit = gap.unit;
    sum.remedy = gap.remedy;
    sum.kernels.insert(gap.kernels.begin(), gap.kernels.end());
  }
}

std::string RunSummary::ToText() const {
  std::string text;
  for (const auto& [reason, gap] : gaps) text += GapText(reason, gap);
  text += fmt::format("clsan: {}, {}; {} checked, {} unchecked", Count(errors, "error"),
                      Count(warnings, "warning"),
                      Count(launches - std::min(launches, launches_unchecked), "launch"), launches_unchecked);
  if (launches_proved) text += fmt::format("; {} proved at launch", launches_proved);
  if (launches_audited) text += fmt::format("; {} audited", launches_audited);
  if (repeats) text += "; " + Count(repeats, "repeat");
  if (suppressed) text += fmt::format("; {} suppressed", suppressed);
  if (notes) text += "; " + Count(notes, "note");
  return text + "\n";
}

std::string RunSummary::ToJson() const {
  using nlohmann::json;
  json fields = {{"unchecked", json::array()}};
  for (const auto& [name, counter] : kCounters) fields[name] = this->*counter;
  for (const auto& [reason, gap] : gaps) {
    fields["unchecked"].push_back({{"reason", reason},
                                   {"remedy", gap.remedy},
                                   {"count", gap.count},
                                   {"unit", gap.unit},
                                   {"kernels", gap.kernels}});
  }
  return json({{"summary", fields}}).dump(-1, ' ', false, json::error_handler_t::replace);
}

RunSummary RunSummary::FromJson(std::string_view line) {
  const auto fields = nlohmann::json::parse(line).at("summary");
  RunSummary summary;
  for (const auto& [name, counter] : kCounters) summary.*counter = fields.at(name);
  for (const auto& gap : fields.at("unchecked")) {
    summary.gaps[gap.at("reason")] = {gap.at("count"), gap.at("unit"), gap.at("remedy"), gap.at("kernels")};
  }
  return summary;
}

}  // namespace clsan
