#include "layer/launch/capture/trial.h"

#include "common/text.h"
#include "layer/launch/capture/comparison.h"
#include "layer/launch/capture/replica.h"
#include "layer/programs/kernel_plan.h"
#include "layer/trackers/shadow.h"

namespace clsan {
namespace {

bool UsesAtomics(const Launch& launch) {
  return std::ranges::any_of(launch.info->sites,
                             [&](uint32_t site) { return launch.analysis->sites[site].atomic; });
}

bool PointsIntoAllocation(std::span<const std::byte> bytes, const MemoryLayout& layout) {
  return std::ranges::any_of(layout.regions, [&](const CopiedRegion& region) {
    for (size_t at = 0; region.is_allocation() && at + sizeof(uintptr_t) <= bytes.size();
         at += sizeof(uintptr_t)) {
      uintptr_t word = 0;
      std::memcpy(&word, &bytes[at], sizeof word);
      if (word - region.begin < region.size) return true;
    }
    return false;
  });
}

// Whether the same values lie in another order.
bool IsShuffle(const Difference& difference, const Contents& original, const Contents& twin) {
  const Placement& place = difference.elements->place;
  std::array<int64_t, 256> surplus{};
  for (size_t at = place.begin; at < place.end; ++at) {
    ++surplus[std::to_integer<uint8_t>(original[place.region][at])];
    --surplus[std::to_integer<uint8_t>(twin[place.region][at])];
  }
  return std::ranges::count(surplus, 0) == std::ssize(surplus);
}

class AuditTrial {
 public:
  explicit AuditTrial(const Audit& audit)
      : audit_(audit),
        launch_(audit.snapshot.launch()),
        queue_(audit.bench->queue()),
        input_(audit.snapshot.Read(queue_)),
        computes_reals_(launch_.info->computes_reals),
        comparison_(audit.snapshot, input_, computes_reals_),
        replica_(audit.snapshot, audit.bench->context(), queue_) {}

  // Returns why the runs prove nothing, if they do not.
  std::optional<Unchecked> Judge();
  std::vector<std::byte> LogOfTwin() {
    RunChecked(*audit_.twin, LocalSize(), {});
    return std::move(log_);
  }

 private:
  const size_t* LocalSize() const;
  Owned<cl_mem> Zeros(size_t bytes) const;
  Contents Run(cl_kernel kernel, const size_t* local);
  Contents RunOriginal(cl_kernel kernel);
  // Nothing if the twin logs a finding.
  std::optional<Contents> RunChecked(TwinProgram& twin, const size_t* local, const Shadow& shadow);
  Contents RunTwin(const size_t* local);
  bool MayRace();
  bool AtomicsMayDecide(const Contents& twin);
  bool Agree(const Contents& a, const Contents& b) const {
    return comparison_.Compare(a, b).unexplained.empty();
  }
  std::optional<Unchecked> Investigate(const Contents& original, const Contents& twin);
  void Accuse(const Difference& difference, const Contents& original, const Contents& twin,
              bool witnessed) const;

  const Audit& audit_;
  const Launch& launch_;
  cl_command_queue queue_;
  const Contents input_;
  const bool computes_reals_;
  const Comparison comparison_;
  const Replica replica_;
  std::vector<std::byte> log_;  // Of the last twin that ran.
};

const size_t* AuditTrial::LocalSize() const {
  if (launch_.range.has_local) return launch_.range.local.data();
  return audit_.groups ? audit_.groups->data() : nullptr;
}

Contents AuditTrial::Run(cl_kernel kernel, const size_t* local) {
  const Range& range = launch_.range;
  replica_.Write(input_);
  RequireCopied(Next().clEnqueueNDRangeKernel(queue_, kernel, range.dimensions, range.offset.data(),
                                              range.global.data(), local, 0, nullptr, nullptr));
  RequireCopied(Next().clFinish(queue_));
  return replica_.Read(comparison_.outputs());
}

Contents AuditTrial::RunOriginal(cl_kernel kernel) {
  replica_.SetArguments(kernel);
  return Run(kernel, LocalSize());
}

Owned<cl_mem> AuditTrial::Zeros(size_t bytes) const {
  std::vector<std::byte> zeros(bytes);
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(Next().clCreateBuffer(
      audit_.bench->context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, zeros.data(), &status));
  RequireCopied(status);
  return buffer;
}

// It is told that no memory but the copies is its to touch, so a pointer to the program's shows as a fault.
std::optional<Contents> AuditTrial::RunChecked(TwinProgram& twin, const size_t* local, const Shadow& shadow) {
  // It is not returned, since it would remember arguments that are about to be released.
  const auto kernel = twin.Borrow(launch_.kernel_name);
  RequireCopied(kernel ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
  const Owned<cl_mem> log = Zeros(twin.checks()->layout().bytes());
  RequireCopied(kernel->SetArguments(replica_.launch(), log.get(), {0, shadow.flags}));
  if (twin.checks()->checks_all) RequireCopied(kernel->SetShadow(*replica_.launch(), shadow));
  Contents results = Run(kernel->handle(), local);
  log_.resize(twin.checks()->layout().bytes());
  RequireCopied(Next().clEnqueueReadBuffer(queue_, log.get(), CL_TRUE, 0, log_.size(), log_.data(), 0,
                                           nullptr, nullptr));
  LogHeader header{};
  std::memcpy(&header, log_.data(), sizeof header);
  if (header.records || (header.flags & ~kLogShadowOverflow)) return std::nullopt;
  return results;
}

Contents AuditTrial::RunTwin(const size_t* local) {
  auto results =
      RunChecked(*audit_.twin, local, {.arguments = std::vector<Shadow::Argument>(launch_.arguments.size())});
  if (!results) throw CopyFailure(FollowsPointers());
  return std::move(*results);
}

// A compiler that runs work-items in step for one form and in turn for the other decides a race the same way
// every time, so repeating shows nothing.
bool AuditTrial::MayRace() {
  Unchecked obstacle;
  const auto checking_all = launch_.plan->TwinCheckingAll(launch_, launch_.info->sites, obstacle);
  if (!checking_all) return false;
  Shadow shadow = PlanShadow(*replica_.launch(), *checking_all->checks());
  if (!(shadow.flags & kLaunchFindsRaces)) return true;
  const Owned<cl_mem> cells = Zeros((shadow.cell_count + 1) * kCellWords * sizeof(uint64_t));
  shadow.cells = cells.get();
  return !RunChecked(*checking_all, LocalSize(), shadow);
}

// The same goes for the order of atomics. Groups of one work-item change it, where the kernel allows them.
bool AuditTrial::AtomicsMayDecide(const Contents& twin) {
  constexpr Triple kAlone{1, 1, 1};
  return launch_.info->sees_groups || launch_.info->sees_sub_groups || launch_.info->required_group[0] ||
         !Agree(twin, RunTwin(kAlone.data()));
}

Unchecked Excuse(const Differences& differences) {
  if (differences.has_rounding) {
    return {
        "its two forms differ, but no more than rounding that is left to the compiler explains",
        "for exact results, use #pragma OPENCL FP_CONTRACT OFF, and no fast math, mad or native functions"};
  }
  return {"its two forms differ only in what may be padding, in a struct or a 3-vector", "none is needed"};
}

std::optional<Unchecked> AuditTrial::Judge() {
  const auto holds_pointer = [&](std::span<const std::byte> bytes) {
    return PointsIntoAllocation(bytes, audit_.snapshot.layout());
  };
  if (std::ranges::any_of(input_, holds_pointer) ||
      std::ranges::any_of(launch_.arguments, [&](const Argument& own) {
        return own.form == Argument::Form::kBytes && holds_pointer(std::as_bytes(std::span(own.bytes)));
      }))
    return FollowsPointers();
  const Contents twin = RunTwin(LocalSize());
  const Contents original = RunOriginal(audit_.original.get());
  const Differences differences = comparison_.Compare(original, twin);
  if (!differences.unexplained.empty()) return Investigate(original, twin);
  return differences.has_rounding || differences.has_padding ? std::optional(Excuse(differences))
                                                             : std::nullopt;
}

// The twin is accused only as the odd one out: each form must repeat itself, a third must side with the
// original, and the order of work-items must not matter.
std::optional<Unchecked> AuditTrial::Investigate(const Contents& original, const Contents& twin) {
  Unchecked undecided = {
      "its two forms differ, but atomics, races or uninitialized values may decide its results",
      "checks=all finds races and uninitialized reads"};
  const bool uses_atomics = UsesAtomics(launch_);
  const auto repeats = [&](int times) {
    while (times-- > 0) {
      if (!Agree(original, RunOriginal(audit_.original.get())) || !Agree(twin, RunTwin(LocalSize())))
        return false;
    }
    return true;
  };
  if (!repeats(1)) return undecided;

  std::optional<Contents> witness;
  if (const auto kernel = audit_.bench->Witness(audit_.text, launch_.kernel_name))
    witness = RunOriginal(kernel.get());
  if (witness && (uses_atomics || !computes_reals_) && !Agree(original, *witness)) return undecided;
  Differences differences = comparison_.Compare(original, twin, witness ? &*witness : nullptr);
  if (differences.unexplained.empty()) return Excuse(differences);
  if (uses_atomics) {
    std::erase_if(differences.unexplained,
                  [&](const Difference& own) { return IsShuffle(own, original, twin); });
    if (differences.unexplained.empty()) return undecided;
  }
  if (!witness) {
    std::erase_if(differences.unexplained, [&](const Difference& own) {
      return uses_atomics || !comparison_.IsGross(own, original, twin);
    });
  }
  if (differences.unexplained.empty()) {
    return Unchecked{
        "its two forms differ, and without a second build of its source that may be rounding or a race",
        "build it from source with clBuildProgram; rebuild_binaries=1 makes most programs do so"};
  }
  const bool has_order = launch_.range.global != Triple{1, 1, 1};
  if (!repeats(uses_atomics ? 8 : 3) ||
      (has_order && ((uses_atomics && AtomicsMayDecide(twin)) || MayRace())))
    return undecided;
  for (const Difference& difference : differences.unexplained)
    Accuse(difference, original, twin, witness.has_value());
  return std::nullopt;
}

void AuditTrial::Accuse(const Difference& difference, const Contents& original, const Contents& twin,
                        bool witnessed) const {
  const Elements& elements = *difference.elements;
  const size_t region = elements.place.region;
  Finding finding{.rule = &kAuditMismatch,
                  .message = fmt::format(
                      "kernel {}: under clsan {} is {}, but the original computes {}; {} of {} ({}) {}",
                      launch_.kernel_name, elements.NameAt(difference.first),
                      elements.TextAt(twin[region], difference.first),
                      elements.TextAt(original[region], difference.first), Count(difference.count, "element"),
                      launch_.ArgumentName(elements.argument), elements.parameter.type,
                      difference.count == 1 ? "differs" : "differ"),
                  .api = audit_.caller.api,
                  .kernel = launch_.kernel_name,
                  .subject = launch_.kernel_name + " " + elements.parameter.name,
                  .stack = audit_.caller.stack,
                  .values = {{"argument", static_cast<int64_t>(elements.argument)},
                             {"differing", static_cast<int64_t>(difference.count)}},
                  .result = "the program got the results of the checked form"};
  finding.Add(
      {"evidence", fmt::format("on copies of the inputs, each form gave its result every time{}",
                               witnessed ? ", and an unoptimized build sides with the original" : "")});
  Emit(
      finding.Hint("kernels=-{} runs the original instead; please report this as a bug in clsan, with the "
                   "source that dump_twins=FOLDER writes",
                   launch_.kernel_name));
}

}  // namespace

Unchecked FollowsPointers() {
  return {"it may follow pointers held in memory, which do not lead to the copies that an audit runs on",
          "pass the memory as arguments, and keep offsets in place of pointers"};
}

std::optional<Unchecked> AuditObstacle(const Launch& launch) {
  if (launch.analysis->has_mutable_globals)
    return Unchecked{"its program-scope variables cannot be copied for the original",
                     "pass them in a buffer"};
  if (launch.info->prints)
    return Unchecked{"it calls printf, which an audit would repeat", "remove printf while auditing"};
  if (!launch.info->blind_spot.empty())
    return Unchecked{"it is not safe to repeat, since " + launch.info->blind_spot, "none yet"};
  if (UsesAtomics(launch) && std::ranges::any_of(launch.arguments, &Argument::is_pointer)) {
    return Unchecked{
        "it uses atomics and shared memory, so it may wait for the host, and never end on copies",
        "pass buffers while auditing"};
  }
  return std::nullopt;
}

std::vector<std::byte> RunTwinOnCopies(const Audit& audit) { return AuditTrial(audit).LogOfTwin(); }

void RunTrial(const Audit& audit) {
  if (const auto excuse = AuditTrial(audit).Judge())
    return CountUnaudited(*excuse, audit.snapshot.launch().kernel_name);
  CountAudit();
}

}  // namespace clsan
