#include "support/driver/builder_messages.h"

#include <nlohmann/json.hpp>

namespace clsan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileJob, units, options, link_options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rehearsal, kernel, parameters, offset, global, local)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuilderRequest, device, job, wants_binary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuilderReply, stage, binary, signal)

namespace {

std::string ToMessagePack(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(message, bytes);
  return bytes;
}

}  // namespace

std::string Pack(const BuilderRequest& request) {
  nlohmann::json message = request;
  if (request.rehearsal) message["rehearsal"] = *request.rehearsal;
  return ToMessagePack(message);
}

std::string Pack(const BuilderReply& reply) { return ToMessagePack(reply); }

BuilderRequest UnpackRequest(std::string_view bytes) {
  const auto message = nlohmann::json::from_msgpack(bytes);
  auto request = message.get<BuilderRequest>();
  if (message.contains("rehearsal")) request.rehearsal = message["rehearsal"].get<Rehearsal>();
  return request;
}

BuilderReply UnpackReply(std::string_view bytes) {
  return nlohmann::json::from_msgpack(bytes).get<BuilderReply>();
}

}  // namespace clsan
