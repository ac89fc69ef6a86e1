#include "layer/programs/twin_compiler.h"

#include <climits>

#include "common/text.h"
#include "layer/programs/builder_client.h"
#include "layer/programs/cache.h"
#include "layer/programs/macro_probe.h"
#include "support/report/cl_names.h"

namespace clsan {
namespace {

// What the cache says of a trial. That of a crash goes on with its cause, and that of a stall with the limit.
constexpr std::string_view kTrialPassed = "passed", kTrialCrashed = "crashed ", kTrialStalled = "stalled ";

constexpr std::string_view kReportTwin =
    "dump_twins=FOLDER shows that form; please report this as a bug in clsan";

Unchecked CrashObstacle(std::string_view cause) {
  return {fmt::format("the driver's compiler crashed on its checked form ({})", cause),
          std::string(kReportTwin)};
}

Unchecked StallObstacle(int seconds) {
  return {fmt::format("the driver's compiler did not finish its checked form in {} s", seconds),
          "raise build_seconds"};
}

std::optional<Unchecked> RememberedObstacle(const std::string& record, int seconds) {
  if (record.starts_with(kTrialCrashed)) return CrashObstacle(record.substr(kTrialCrashed.size()));
  if (record.starts_with(kTrialStalled) && seconds > 0 &&
      std::stoi(record.substr(kTrialStalled.size())) >= seconds)
    return StallObstacle(seconds);
  return std::nullopt;
}

std::string DeathsKey(const std::string& key) { return CacheKey("twin-deaths", {key}); }

// Nothing tells a crash from a kill afterwards, so one death costs one run its check, and only two are final.
std::optional<Unchecked> ObstacleFromDeaths(const std::string& key) {
  constexpr size_t kFinalDeaths = 2;
  const std::string tally_key = DeathsKey(key);
  std::string tally = CacheLoad(tally_key).value_or("");
  const bool has_died = CacheMark::TakeAbandoned(key);
  if (has_died) CacheStore(tally_key, tally += '|');
  if (tally.size() >= kFinalDeaths) {
    return Unchecked{"two earlier runs ended while the driver compiled its checked form",
                     fmt::format("if they were only interrupted, delete {}; otherwise {}",
                                 CachePath(tally_key), kReportTwin)};
  }
  if (!has_died) return std::nullopt;
  return Unchecked{
      "an earlier run ended while the driver compiled its checked form",
      "if that run was only interrupted, run again; otherwise kernels=-NAME leaves the kernel out"};
}

std::string FirstError(const Compiled& failed, cl_device_id device) {
  const std::string log = failed.program ? QueryText(Next().clGetProgramBuildInfo, failed.program.get(),
                                                     device, CL_PROGRAM_BUILD_LOG)
                                         : "";
  for (const std::string_view line : Split(log, '\n')) {
    if (line.contains("rror")) return std::string(line.substr(0, 300));
  }
  return ConstantName(failed.status);
}

Rehearsal RehearsalOf(const TwinCompiler::Use& use) {
  const Range& range = use.range;
  const auto list = [&](const Triple& sizes) {
    return std::vector(sizes.begin(), sizes.begin() + range.dimensions);
  };
  Rehearsal rehearsal{.kernel = use.kernel.name, .offset = list(range.offset), .global = list(range.global)};
  if (range.has_local) rehearsal.local = list(range.local);
  for (const Parameter& parameter : use.kernel.parameters) rehearsal.parameters.push_back(parameter.kind);
  return rehearsal;
}

}  // namespace

Unchecked UnbuiltTwin(const std::string& error) {
  return {"its checked form could not be built: " + error, std::string(kReportTwin)};
}

TwinCompiler::TwinCompiler(cl_context context, const Device& device, CompileJob job, int seconds)
    : context_(context),
      device_(device),
      job_(std::move(job)),
      seconds_(seconds),
      key_(
          CacheKey("twin-binary", {CompilerIdentity(device), fmt::format("{}", fmt::join(job_.options, "\n")),
                                   job_.link_options, fmt::format("{}", fmt::join(job_.units, "\f"))})) {}

TwinCompiler::Shape TwinCompiler::ShapeOf(const Range& range) {
  return {range.has_local ? range.local : range.global, range.has_local, range.offset != Triple{},
          std::ranges::max(range.global) >= USHRT_MAX};
}

std::string TwinCompiler::TrialKey(const std::optional<Use>& use) const {
  if (!use) return CacheKey("twin-trial", {key_});
  const auto [size, is_local, has_offset, is_large] = ShapeOf(use->range);
  return CacheKey("twin-trial",
                  {key_, fmt::format("{} {} {} {}", fmt::join(size, " "), is_local, has_offset, is_large)});
}

// A trial whose outcome the cache knows is not repeated, and gives no binary.
Trial TwinCompiler::TryInBuilder(const std::optional<Use>& use, bool wants_binary,
                                 std::optional<Unchecked>& obstacle) const {
  using End = Trial::End;
  const std::string key = TrialKey(use);
  const std::string record = CacheLoad(key).value_or("");
  obstacle = RememberedObstacle(record, seconds_);
  if (record == kTrialPassed && !wants_binary) return {End::kBuilt};
  if (obstacle || !device_.info().is_cpu() || seconds_ == 0) return {};
  Trial trial = RunBuilder(
      {device_.info().identity, job_, wants_binary, use ? std::optional(RehearsalOf(*use)) : std::nullopt},
      std::chrono::seconds(seconds_));
  if (trial.end == End::kBuilt) {
    CacheStore(key, kTrialPassed);
  } else if (trial.end == End::kCrashed) {
    CacheStore(key, std::string(kTrialCrashed) + trial.cause);
    obstacle = CrashObstacle(trial.cause);
  } else if (trial.end == End::kStalled) {
    CacheStore(key, fmt::format("{}{}", kTrialStalled, seconds_));
    obstacle = StallObstacle(seconds_);
  } else if (trial.end == End::kKilled) {
    obstacle = {fmt::format("the process that compiled its checked form was killed ({})", trial.cause),
                "run again, with more free memory if that ran out"};
  }
  return trial;
}

Owned<cl_program> TwinCompiler::FromBinary(const std::string& binary) const {
  if (binary.empty()) return nullptr;
  cl_device_id device = device_.cl();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      Next().clCreateProgramWithBinary(context_, 1, &device, &size, &bytes, nullptr, nullptr));
  if (program && Next().clBuildProgram(program.get(), 1, &device, job_.options.at(0).c_str(), nullptr,
                                       nullptr) != CL_SUCCESS)
    program.reset();
  return program;
}

Owned<cl_program> TwinCompiler::FromSource(Unchecked& obstacle) const {
  Compiled twin = Compile(context_, device_.cl(), job_);
  if (twin.status == CL_SUCCESS) return std::move(twin.program);
  obstacle = UnbuiltTwin(FirstError(twin, device_.cl()));
  return nullptr;
}

Owned<cl_program> TwinCompiler::Build(const std::optional<Use>& use, bool may_keep_binary,
                                      Unchecked& obstacle) {
  if (auto kept = may_keep_binary ? FromBinary(CacheLoad(key_).value_or("")) : nullptr) return kept;
  const std::optional<Use> rehearsed = device_.info().compiles_at_launch ? use : std::nullopt;
  std::optional<Unchecked> danger;
  const Trial trial = TryInBuilder(rehearsed, may_keep_binary, danger);
  const bool is_untried = trial.end == Trial::End::kUnavailable;
  if (!danger && is_untried) danger = ObstacleFromDeaths(key_);
  if (danger) {
    obstacle = *danger;
    return nullptr;
  }
  if (rehearsed) shapes_.try_emplace(ShapeOf(rehearsed->range));
  if (auto program = may_keep_binary ? FromBinary(trial.binary) : nullptr) {
    CacheStore(key_, trial.binary);
    return program;
  }
  std::optional<CacheMark> mark;
  if (is_untried) mark.emplace(key_);
  auto program = FromSource(obstacle);
  if (const std::string binary = program && may_keep_binary ? BinaryOfTwin(program.get()) : "";
      !binary.empty())
    CacheStore(key_, binary);
  if (is_untried && CacheLoad(DeathsKey(key_))) CacheStore(DeathsKey(key_), "");
  return program;
}

std::optional<Unchecked> TwinCompiler::ObstacleTo(const Use& use) {
  // Without a local size each range is a new shape, and a twin that has passed so many is trusted.
  constexpr size_t kMaxShapes = 8;
  if (!device_.info().compiles_at_launch) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const Shape shape = ShapeOf(use.range);
  if (const auto known = shapes_.find(shape); known != shapes_.end()) return known->second;
  if (shapes_.size() >= kMaxShapes) {
    const auto failed =
        std::ranges::find_if(shapes_, [](const auto& tried) { return tried.second.has_value(); });
    return failed == shapes_.end() ? std::nullopt : failed->second;
  }
  std::optional<Unchecked>& obstacle = shapes_[shape];
  TryInBuilder(use, false, obstacle);
  return obstacle;
}

}  // namespace clsan
