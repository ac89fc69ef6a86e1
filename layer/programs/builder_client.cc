#include "layer/programs/builder_client.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "common/text.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/os/symbols.h"

namespace clsan {
namespace {

// The program's, less clsan itself.
std::vector<std::string> BuilderEnvironment(const std::vector<std::string>& layers) {
  std::vector<std::string> variables = {fmt::format("OPENCL_LAYERS={}", fmt::join(layers, ":")),
                                        "LD_AUDIT=" + OwnFolder() + "/clsan/libclsan-rehearsal.so",
                                        // In case the loader finds clsan in a folder of layers.
                                        "CLSAN_OPTIONS=checks=api"};
  for (const std::string_view variable : WholeEnvironment()) {
    const auto begins = [&](std::string_view start) { return variable.starts_with(start); };
    if (!std::ranges::any_of(std::array{"OPENCL_LAYER", "LD_AUDIT=", "LD_PRELOAD=", "CLSAN_"}, begins))
      variables.emplace_back(variable);
  }
  std::string preloaded = Environment("LD_PRELOAD");
  std::ranges::replace(preloaded, ' ', ':');
  auto libraries = Split(preloaded, ':');
  std::erase_if(libraries, [](std::string_view path) { return path.contains("libclsan"); });
  variables.push_back(fmt::format("LD_PRELOAD={}", fmt::join(libraries, ":")));
  return variables;
}

std::unique_ptr<Channel> StartBuilder() {
  const LoaderChain chain = ChainBelow();
  if (chain.loader.empty()) return nullptr;
  return StartServer({OwnFolder() + "/clsan/clsan-builder", chain.loader, std::to_string(ProcessId())},
                     BuilderEnvironment(chain.layers));
}

Trial TrialEndedBy(int signal) {
  if (signal == 0) return {.end = Trial::End::kCrashed, .cause = "it exited"};
  return {.end = IsFaultSignal(signal) ? Trial::End::kCrashed : Trial::End::kKilled,
          .cause = SignalName(signal)};
}

// One process's builder. It takes one request at a time, as compilers mostly do.
class Builder {
 public:
  // A forked child starts its own, and leaves the parent's lock and channel alone.
  static Builder& OfThisProcess() {
    static std::atomic<Builder*> current = nullptr;
    Builder* seen = current;
    if (seen && seen->process_ == ProcessId()) return *seen;
    auto fresh = std::make_unique<Builder>();
    return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
  }

  Trial Run(const BuilderRequest& request, std::chrono::seconds limit) {
    const std::lock_guard lock(mutex_);
    if (unreachable_.contains(request.device)) return {};
    const std::string message = Pack(request);
    if (channel_) {
      // It may have left for want of work, or have been damaged by earlier twins: only a new one can accuse.
      Trial trial = Ask(message, limit);
      if (channel_ || trial.end == Trial::End::kStalled) return trial;
    }
    channel_ = StartBuilder();
    Trial trial = channel_ ? Ask(message, limit) : Trial();
    if (trial.end == Trial::End::kUnavailable) unreachable_.insert(request.device);
    return trial;
  }

 private:
  using Stage = BuilderReply::Stage;

  // Drops the channel unless the builder can take another request.
  Trial Ask(const std::string& message, std::chrono::seconds limit) {
    // The builder's own start does not count against a twin.
    constexpr std::chrono::seconds kStartLimit(30);
    Deadline deadline = std::chrono::steady_clock::now() + kStartLimit;
    auto channel = std::move(channel_);
    const auto receive = [&] {
      const auto bytes = channel->Receive(deadline);
      return bytes ? std::optional(UnpackReply(*bytes)) : std::nullopt;
    };
    auto reply = channel->Send(message, deadline) ? receive() : std::nullopt;
    Trial trial;
    if (reply && reply->stage == Stage::kStarted) {
      deadline = std::chrono::steady_clock::now() + limit;
      reply = receive();
      if (!reply) {
        trial = std::chrono::steady_clock::now() < deadline
                    ? Trial{.end = Trial::End::kKilled, .cause = "SIGKILL"}
                    : Trial{Trial::End::kStalled};
      } else if (reply->stage == Stage::kEnded) {
        trial = TrialEndedBy(reply->signal);
      } else {
        channel_ = std::move(channel);
        return {reply->stage == Stage::kBuilt ? Trial::End::kBuilt : Trial::End::kRejected,
                std::move(reply->binary)};
      }
    }
    channel->HangUp();
    return trial;
  }

  const int process_ = ProcessId();
  std::mutex mutex_;
  std::unique_ptr<Channel> channel_;
  std::set<std::string> unreachable_;  // Devices.
};

}  // namespace

Trial RunBuilder(const BuilderRequest& request, std::chrono::seconds limit) {
  return Builder::OfThisProcess().Run(request, limit);
}

}  // namespace clsan
