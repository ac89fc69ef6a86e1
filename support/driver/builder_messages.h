// What the layer asks clsan-builder, and what it answers.
#pragma once

#include <optional>

#include "common/analysis.h"
#include "support/driver/compile.h"

namespace clsan {

// A launch that runs no code. It makes PoCL compile the kernel for this range, and keep that in its cache.
struct Rehearsal {
  std::string kernel;
  std::vector<ParameterKind> parameters;      // The original's.
  std::vector<size_t> offset, global, local;  // `local` is empty where the driver chooses.
};

struct BuilderRequest {
  std::string device;  // A DeviceIdentity.
  CompileJob job;
  bool wants_binary = false;
  std::optional<Rehearsal> rehearsal;
};

// A request gets kNoDevice, or kStarted and then kRejected or kBuilt. kEnded may come in place of any.
struct BuilderReply {
  enum class Stage : uint8_t { kNoDevice, kStarted, kRejected, kBuilt, kEnded };

  Stage stage = Stage::kNoDevice;
  std::string binary;
  int signal = 0;  // That which ended the process, or 0 if it exited.
};

std::string Pack(const BuilderRequest& request);
std::string Pack(const BuilderReply& reply);
// These throw on anything malformed.
BuilderRequest UnpackRequest(std::string_view bytes);
BuilderReply UnpackReply(std::string_view bytes);

}  // namespace clsan
