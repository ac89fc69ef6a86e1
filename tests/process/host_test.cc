// The program's files, descriptors and signals stay its own.
#include <fcntl.h>

#include <csignal>

#include "layer/os/files.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::HasSubstr;
using ProcessHost = ProcessTest;

TEST_F(ProcessHost, TrimsOnlyItsOwnFiles) {
  const std::string entry = "twin-" + std::string(32, '0') + ".clsan";
  const std::vector<std::string> users = {".clsan-suppressions", "results.clsan.json", "notes.clsan",
                                          entry + ".json"};
  Shell("mkdir -m 700 cache");
  for (const std::string& name : users) Write("cache/" + name, std::string(2 << 20, '#'));
  Write("cache/" + entry, std::string(2 << 20, '#'));
  Run("Clean", "cache=cache:cache_mb=1");
  for (const std::string& name : users) EXPECT_TRUE(std::filesystem::exists(folder / "cache" / name)) << name;
  EXPECT_FALSE(std::filesystem::exists(folder / "cache" / entry));
}

TEST_F(ProcessHost, TrustsNoCacheThatAGroupCanWrite) {
  Shell("mkdir -m 770 cache");
  const Outcome outcome = Run("Clean", "cache=cache");
  EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr("chmod go-w"), HasSubstr("1 launch checked")));
  EXPECT_TRUE(std::filesystem::is_empty(folder / "cache"));
}

}  // namespace
}  // namespace clsan
