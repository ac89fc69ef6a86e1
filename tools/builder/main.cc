// clsan-builder LOADER PID: builds twins for process PID, which talks to it over standard input.
#include <absl/container/flat_hash_map.h>

#include "support/os/files.h"
#include "support/os/supervisor.h"
#include "tools/builder/workshop.h"

namespace clsan {
namespace {

using Stage = BuilderReply::Stage;

// A compiler holds much memory, and most programs need their twins early.
Deadline IdleDeadline() { return std::chrono::steady_clock::now() + std::chrono::seconds(20); }

void Serve(const Channel& channel, const char* loader) {
  if (!OpenLoader(loader)) return;
  const auto answer = [&](const BuilderReply& reply) { channel.Send(Pack(reply), Deadline::max()); };
  absl::flat_hash_map<std::string, std::unique_ptr<Workshop>> workshops;
  while (const auto message = channel.Receive(IdleDeadline())) {
    const BuilderRequest request = UnpackRequest(*message);
    auto& workshop = workshops[request.device];
    if (!workshop) workshop = Workshop::Open(request.device);
    // Before the twin's time starts.
    if (workshop && request.rehearsal) workshop->CanRehearse();
    answer({workshop ? Stage::kStarted : Stage::kNoDevice});
    if (workshop) answer(workshop->Build(request));
  }
}

}  // namespace
}  // namespace clsan

int main(int argc, char** argv) {
  using namespace clsan;
  if (argc != 3) {
    WriteToStderr("clsan-builder is a helper of the clsan layer, and is not meant to be run by hand.\n");
    return 2;
  }
  ServeSupervised(
      static_cast<int>(std::strtol(argv[2], nullptr, 10)),
      [&](const Channel& channel) { Serve(channel, argv[1]); },
      [](const Channel& channel, int signal) {
        channel.Send(Pack({.stage = Stage::kEnded, .signal = signal}), IdleDeadline());
      });
}
