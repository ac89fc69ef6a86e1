#include "tests/support/scenario.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <fstream>

#include "common/text.h"
#include "support/os/files.h"

namespace clsan {

std::map<std::string, void (*)(Session&)>& Scenarios() {
  static std::map<std::string, void (*)(Session&)> scenarios;
  return scenarios;
}

std::vector<std::string> Outcome::rules() const {
  std::vector<std::string> names;
  names.reserve(findings.size());
  for (const auto& finding : findings) names.push_back(finding["rule"]);
  return names;
}

int64_t Outcome::Count(const char* field) const {
  int64_t count = 0;
  for (const auto& summary : summaries) count += summary[field].get<int64_t>();
  return count;
}

ProcessTest::ProcessTest() {
  std::string name = std::filesystem::temp_directory_path() / "clsan-test-XXXXXX";
  folder = mkdtemp(name.data());
}

ProcessTest::~ProcessTest() { std::filesystem::remove_all(folder); }

void ProcessTest::Write(const std::string& name, const std::string& content) const {
  std::ofstream(folder / name, std::ios::binary) << content;
}

std::string ProcessTest::Content(const std::string& name) const {
  return ReadFile(folder / name).value_or("");
}

Outcome ProcessTest::Shell(const std::string& command) const {
  std::filesystem::remove(folder / "log.json");
  Write("command.sh",
        fmt::format("unset OPENCL_LAYERS CLSAN_OPTIONS\nexport SELF='{}' BUILD='{}'\nexport "
                    "LAYER=$BUILD/lib/libclsan.so\n{}\n",
                    std::filesystem::canonical("/proc/self/exe").string(), CLSAN_BUILD_DIR, command));
  const int status = std::system(
      fmt::format("cd '{}' && timeout 120 bash command.sh >output 2>&1", folder.string()).c_str());
  Outcome outcome{WEXITSTATUS(status), Content("output")};
  const std::string log = Content("log.json");
  for (const std::string_view line : Split(log, '\n')) {
    if (line.empty()) continue;
    const auto record = nlohmann::json::parse(line);
    record.contains("summary") ? outcome.summaries.push_back(record["summary"])
                               : outcome.findings.push_back(record);
  }
  return outcome;
}

Outcome ProcessTest::Run(const std::string& scenario, const std::string& options,
                         const std::string& prefix) const {
  return Shell(
      fmt::format("export OPENCL_LAYERS=$LAYER CLSAN_OPTIONS='json=log.json:{}'\n{} $SELF --scenario {}",
                  options, prefix, scenario));
}

}  // namespace clsan
