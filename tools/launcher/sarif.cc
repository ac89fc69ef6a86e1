#include "tools/launcher/sarif.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/text.h"
#include "support/report/rules.h"

namespace clsan {
namespace {

using nlohmann::json;

// SARIF reads brackets as links and braces as placeholders.
json Message(const std::string& text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

std::string UriOf(const std::filesystem::path& file) {
  const std::filesystem::path relative =
      std::filesystem::absolute(file).lexically_normal().lexically_relative(std::filesystem::current_path());
  const bool inside = !relative.empty() && *relative.begin() != "..";
  std::string uri = inside ? "" : "file://";
  for (const char c : (inside ? relative : std::filesystem::absolute(file)).string()) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) || std::string_view("/-._~").contains(c);
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return uri;
}

// For a stack's frame or a kernel's source; both have a file and a line.
json Location(const json& place) {
  json location = json::object();
  if (const std::string file = place.value("file", ""); !file.empty() && !file.starts_with('<')) {
    location["physicalLocation"] = {{"artifactLocation", {{"uri", UriOf(file)}}},
                                    {"region", {{"startLine", std::max(place.value("line", 1), 1)}}}};
  }
  if (const std::string function = place.value("function", ""); !function.empty())
    location["logicalLocations"] = {{{"name", function}}};
  return location;
}

json Result(const json& finding) {
  std::string text = finding["message"];
  const json source = finding.value("source", json::object());
  if (source.empty() && finding.contains("api")) text = finding["api"].get<std::string>() + ": " + text;
  if (!source.empty())
    text += fmt::format(" (kernel line {}: {})", source.value("line", 0), Trim(source.value("text", "")));
  if (finding.contains("hint")) text += ". Hint: " + finding["hint"].get<std::string>();
  json result = {{"ruleId", finding["rule"]}, {"level", finding["severity"]}, {"message", Message(text)}};

  // A kernel that is a string in the program has no file, so its launch stands in.
  json best = Location(source);
  json frames = json::array();
  for (const json& frame : finding["stack"]) {
    frames.push_back({{"location", Location(frame)}});
    if (!best.contains("physicalLocation") && (best.empty() || Location(frame).contains("physicalLocation")))
      best = Location(frame);
  }
  if (!best.empty()) result["locations"] = json::array({best});
  if (!frames.empty()) result["stacks"] = {{{"frames", frames}}};
  return result;
}

}  // namespace

std::string ToSarif(const Journal& journal) {
  json rules = json::array();
  for (const Rule* rule : AllRules()) {
    rules.push_back({{"id", rule->name},
                     {"shortDescription", {{"text", rule->requirement}}},
                     {"defaultConfiguration", {{"level", Name(rule->severity)}}}});
  }
  json results = json::array();
  for (const json& finding : journal.findings) results.push_back(Result(finding));
  json gaps = json::array();
  for (const auto& [reason, gap] : journal.summary.gaps) {
    gaps.push_back(
        {{"level", "warning"},
         {"message", Message(fmt::format("Not checked: {}: {}", Count(gap.count, gap.unit), reason))}});
  }
  const json run = {{"tool", {{"driver", {{"name", "clsan"}, {"version", CLSAN_VERSION}, {"rules", rules}}}}},
                    {"invocations",
                     {{{"executionSuccessful", journal.layer_loaded}, {"toolExecutionNotifications", gaps}}}},
                    {"results", results}};
  const json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", json::array({run})}};
  return log.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

}  // namespace clsan
