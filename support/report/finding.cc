#include "support/report/finding.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/text.h"
#include "support/os/self.h"

namespace clsan {
namespace {

std::string SpecLink(const Finding& finding) {
  constexpr std::string_view kRoot = "https://registry.khronos.org/OpenCL/specs/3.0-unified/html/";
  if (finding.source) return fmt::format("{}OpenCL_C.html", kRoot);
  return finding.api.empty() ? "" : fmt::format("{}OpenCL_API.html#{}", kRoot, finding.api);
}

std::string DetailLine(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("  {:<9}  {}\n", Printable(label), Printable(text));
}

std::string StackLines(std::string_view label, const std::string& lead, const Stack* stack, size_t most) {
  std::vector<Frame> frames = FramesOf(stack);
  if (frames.empty()) return DetailLine(label, lead);
  frames.resize(std::min(frames.size(), most));
  std::string lines = DetailLine(label, (lead.empty() ? "" : lead + " at ") + Describe(frames[0]));
  for (size_t i = 1; i < frames.size(); ++i) lines += DetailLine("", "  from " + Describe(frames[i]));
  return lines;
}

size_t Columns(std::string_view bytes) {
  return std::ranges::count_if(Printable(bytes), [](char c) { return (c & 0xc0) != 0x80; });
}

std::string Excerpt(const SourcePlace& place) {
  const std::string_view text = place.text;
  const size_t start = std::min<size_t>(place.column - 1, text.size());
  const size_t width = std::max<size_t>(Columns(text.substr(start, place.length)), 1);
  return DetailLine("source", place.file.empty() ? "" : fmt::format("{}:{}", place.file, place.line)) +
         fmt::format("{:>5} | {}\n      | {}^{}\n", place.line, Printable(text),
                     std::string(Columns(text.substr(0, start)), ' '), std::string(width - 1, '~'));
}

nlohmann::json StackJson(const Stack* stack) {
  auto frames = nlohmann::json::array();
  for (const Frame& frame : FramesOf(stack)) {
    frames.push_back({{"function", frame.function},
                      {"file", frame.file},
                      {"line", frame.line},
                      {"library", frame.library}});
  }
  return frames;
}

}  // namespace

std::string ToText(const Finding& finding, bool color) {
  std::string title = fmt::format("{}[{}]", Name(finding.rule->severity), finding.rule->name);
  if (color) {
    constexpr int kColors[] = {31, 35, 36};
    title = fmt::format("\x1b[1;{}m{}\x1b[0m", kColors[static_cast<int>(finding.rule->severity)], title);
  }
  const std::string call = finding.api.empty() || finding.source ? "" : finding.api + ": ";
  std::string text = fmt::format("clsan: {} {}{}\n", title, call, Printable(finding.message));
  if (finding.source) text += Excerpt(*finding.source);
  for (const auto& detail : finding.details) {
    if (!detail.stack) text += DetailLine(detail.label, detail.text);
  }
  text += StackLines(finding.stack_label, "", finding.stack, 6);
  for (const auto& detail : finding.details) {
    if (detail.stack) text += StackLines(detail.label, detail.text, detail.stack, 3);
  }
  return text + DetailLine("hint", finding.hint) + DetailLine("result", finding.result) +
         DetailLine("spec", SpecLink(finding));
}

std::string ToJson(const Finding& finding) {
  using nlohmann::json;
  json record = {{"rule", finding.rule->name}, {"severity", Name(finding.rule->severity)},
                 {"message", finding.message}, {"stack", StackJson(finding.stack)},
                 {"pid", ProcessId()},         {"text", ToText(finding, false)}};
  const auto put = [&](const char* key, const std::string& value) {
    if (!value.empty()) record[key] = value;
  };
  put("api", finding.api);
  put("kernel", finding.kernel);
  put("hint", finding.hint);
  put("result", finding.result);
  put("spec", SpecLink(finding));
  if (const auto& place = finding.source) {
    record["source"] = {
        {"file", place->file}, {"line", place->line}, {"column", place->column}, {"text", place->text}};
  }
  if (!finding.values.empty()) record["values"] = finding.values;
  for (const auto& detail : finding.details) {
    record["details"].push_back(
        {{"label", detail.label}, {"text", detail.text}, {"stack", StackJson(detail.stack)}});
  }
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace clsan
