// libFuzzer targets for all that the layer parses. FUZZ_TARGET names one.
#include <map>

#include "layer/launch/fault_log.h"
#include "layer/launch/prove.h"
#include "layer/programs/analyzer_client.h"
#include "layer/programs/build_options.h"
#include "layer/programs/cache.h"
#include "layer/state/writable.h"
#include "support/os/files.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/report/suppressions.h"
#include "tests/fuzz/harness.h"

namespace clsan {
namespace {

void Expect(bool holds) {
  if (!holds) std::abort();
}

void FuzzOptions(FuzzedDataProvider& input) {
  const std::string text = input.ConsumeRemainingBytesAsString();
  Options options;
  ParseOptions(text, options);
  if (ParseOptions(FormatOption("kernels", text), options).empty()) Expect(options.kernels == text);
}

// A form with its pieces put back is the option again.
void FuzzBuildOptions(FuzzedDataProvider& input) {
  const std::string text = input.ConsumeRemainingBytesAsString();
  for (const BuildOption& option : SplitOptions(text.substr(0, text.find("clsan")))) {
    if (option.kind == BuildOption::Kind::kMacro) {
      Expect(option.Head().starts_with(option.Name()) && !OptionForm(option, "NAME").text.empty());
    } else if (option.kind == BuildOption::Kind::kFolder) {
      const OptionForm form(option);
      Expect(form.FillIn(form.text) == option.text);
    }
  }
}

void FuzzSuppressions(FuzzedDataProvider& input) {
  FindingNames names;
  names[kByRule] = {"data-race"};
  const std::string function = input.ConsumeRandomLengthString(40);
  names[kByFunction] = {function.substr(0, function.find('\0'))};
  Suppressions suppressions;
  suppressions.Parse(input.ConsumeRemainingBytesAsString(), "file");
  suppressions.Match(names);
  Suppressions written;
  Expect(written.Parse(Suppressions::LineFor(names), "file").empty() && written.Match(names));
}

const Launch& TheLaunch() {
  static const auto launch = [] {
    const Harness& harness = Harness::Get();
    const LookupScope scope;
    return PrepareLaunch(Writable(*scope.Find<Kernel>(harness.kernel)), *scope.Find<Device>(harness.device),
                         {.has_local = true, .global = {8, 1, 1}, .local = {4, 1, 1}});
  }();
  return *launch;
}

// Random bytes seldom get past the decoder, so the input is a list of changes to a true reply.
void FuzzReplies(FuzzedDataProvider& input) {
  static const std::string truth = [] {
    Analysis analysis = *TheLaunch().analysis;
    analysis.units.clear();
    return Encode(analysis);
  }();
  std::string reply = truth;
  while (input.remaining_bytes())
    reply[input.ConsumeIntegral<uint16_t>() % reply.size()] = input.ConsumeIntegral<char>();
  Analysis analysis;
  try {
    analysis = DecodeAnalysis(reply);
  } catch (const std::exception&) {
    return;
  }
  for (const KernelInfo& kernel : analysis.kernels) {
    LaunchFacts facts = TheLaunch().verdict->facts;
    facts.arguments.resize(kernel.parameters.size());
    Prove(analysis, kernel, facts)->Certain(analysis, kernel);
  }
}

void FuzzFaultLog(FuzzedDataProvider& input) {
  const Launch& launch = TheLaunch();
  TwinChecks checks{launch.info->sites, input.ConsumeBool()};
  if (checks.checks_all)
    checks.sites.insert(checks.sites.end(), launch.info->barriers.begin(), launch.info->barriers.end());
  std::vector<uint32_t> log(checks.layout().counters_offset() / sizeof(uint32_t) + checks.layout().counters);
  // The header and the first record, or a counter.
  while (input.remaining_bytes()) {
    const size_t position = input.ConsumeIntegral<uint8_t>();
    log[input.ConsumeBool() ? position % 32 : log.size() - 1 - position % checks.layout().counters] =
        input.ConsumeIntegral<uint32_t>() >> input.ConsumeIntegralInRange(0, 31);
  }
  for (const Finding& finding : ReadFaultLog(std::as_bytes(std::span(log)), launch, checks)) {
    Expect(ToText(finding, false).starts_with("clsan: ") && ToJson(finding).starts_with('{'));
  }
}

// A damaged entry is as good as none.
void FuzzCache(FuzzedDataProvider& input) {
  Harness::Get();
  const std::string content = input.ConsumeRandomLengthString();
  const std::string path = Config().cache + "/fuzzed.clsan";
  Expect(CacheStore("fuzzed", content) && CacheLoad("fuzzed") == content);
  std::string entry = ReadFile(path).value_or("");
  const auto position = input.ConsumeIntegralInRange<size_t>(0, entry.size());
  const size_t length = input.ConsumeIntegral<uint8_t>();
  // The fuzzer learns checksums from comparisons, so it must not write both one and the content behind it.
  if (position < entry.size() - content.size()) {
    entry[position] = input.ConsumeIntegral<char>();
  } else {
    entry.replace(position, length, input.ConsumeRemainingBytesAsString());
  }
  ReplaceFile(path, entry);
  Expect(CacheLoad("fuzzed").value_or(content) == content);
}

}  // namespace
}  // namespace clsan

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clsan;
  static const auto target = std::map<std::string, void (*)(FuzzedDataProvider&)>{
      {"options", FuzzOptions},
      {"suppressions", FuzzSuppressions},
      {"replies", FuzzReplies},
      {"fault-log", FuzzFaultLog},
      {"cache", FuzzCache},
      {"calls", FuzzCalls},
      {"build-options",
       FuzzBuildOptions}}.at(Environment("FUZZ_TARGET"));
  FuzzedDataProvider input(data, size);
  target(input);
  return 0;
}
