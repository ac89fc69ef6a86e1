// Under checks=all, integers that the host uploads and a kernel takes for reals, which makes them all
// denormal.
#include <cstring>

#include "layer/checks/shared.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {

// The last upload to a buffer, for as long as nothing else has written those bytes.
struct IntegerUpload {
  Box box;
  Caller caller;
  // An example among its values, where they look like integers if read as floats, and as doubles.
  std::optional<int64_t> as_floats, as_doubles;
};

namespace {

// A small negative integer is a NaN, but a few NaNs prove nothing. Nor does a single value.
template <class Integer, class Real>
std::optional<int64_t> IntegerAmong(const char* bytes, size_t size) {
  constexpr Integer kLeastNormal = Integer{1} << (std::numeric_limits<Real>::digits - 1);
  std::optional<int64_t> example;
  size_t denormals = 0;
  for (size_t at = 0; at + sizeof(Integer) <= size; at += sizeof(Integer)) {
    Integer value = 0;
    std::memcpy(&value, bytes + at, sizeof value);
    if (value >= kLeastNormal || value <= -kLeastNormal / 2) return std::nullopt;
    if (value > 0 && denormals++ == 0) example = value;
  }
  return denormals > 1 ? example : std::nullopt;
}

void NoteUpload(Call& call, const Memory& storage, const Box& box, const void* source) {
  const auto* bytes = static_cast<const char*>(source);
  IntegerUpload upload{.box = box};
  if (box.offset % sizeof(float) == 0) upload.as_floats = IntegerAmong<int32_t, float>(bytes, box.extent[0]);
  if (box.offset % sizeof(double) == 0)
    upload.as_doubles = IntegerAmong<int64_t, double>(bytes, box.extent[0]);
  if (!upload.as_floats && !upload.as_doubles) return;
  upload.caller = call.caller();
  auto shared = std::make_shared<const IntegerUpload>(upload);
  const std::lock_guard lock(storage.mutex);
  Writable(storage).integers.swap(shared);
}

void CheckRead(Call& call, const Launch& launch, const Touch& touch, const IntegerUpload& upload) {
  const Parameter& parameter = launch.info->parameters[touch.parameter.value_or(0)];
  const size_t lane_size = parameter.size / (parameter.lanes == 3 ? 4 : parameter.lanes);
  const auto example = lane_size == sizeof(float)    ? upload.as_floats
                       : lane_size == sizeof(double) ? upload.as_doubles
                                                     : std::nullopt;
  if (!example || parameter.number != Number::kFloat || !launch.info->uses_reals ||
      touch.box.offset < upload.box.offset || touch.box.end() > upload.box.end())
    return;
  if (Doubt::AboutFunction(call.context->UnseenSince(touch.memory->storage->born_at))
          .Excuses(kIntegersAsReals, launch.kernel_name))
    return;
  Finding& finding = call.Report(kIntegersAsReals,
                                 "kernel {} reads `{}` as {}, but each value in {} is zero or denormal: it "
                                 "holds integers, such as {}",
                                 launch.kernel_name, parameter.name, parameter.type, *touch.memory, *example)
                         .Add({"uploaded", fmt::format("by {}", upload.caller.api), upload.caller.stack})
                         .Hint(
                             "a transfer copies bytes and converts nothing; convert the array first "
                             "(astype(numpy.float{}) in Python)",
                             lane_size * 8);
  finding.kernel = launch.kernel_name;
  finding.subject = parameter.name;
}

// Null unless the command fills the touch from one stretch of host memory that is ready.
const void* SourceOf(const Call& call, const Usage& usage, const Touch& touch) {
  if (usage.launch() || !touch.memory->is_buffer() || touch.box.extent[1] * touch.box.extent[2] != 1 ||
      call.context->unset_user_events > 0)
    return nullptr;
  if (const Param* mapped = call.signature.FindParam("mapped_ptr")) return call.As<const void*>(*mapped);
  const auto source = std::ranges::find(usage.host(), false, &HostUse::written);
  if (source == usage.host().end() || call.context->AllocationAt(source->start) ||
      MayBeWrittenByCommand(*call.context, *source))
    return nullptr;
  return source->start + source->box.offset;
}

}  // namespace

void CheckElementTypes(Call& call, const Usage& usage) {
  for (const Touch& touch : usage.touches()) {
    Memory& storage = Writable(*touch.memory->storage);
    std::unique_lock lock(storage.mutex);
    const auto upload = storage.integers;
    if (upload && touch.writes && touch.box.Overlaps(upload->box)) storage.integers.reset();
    lock.unlock();
    const Launch* launch = usage.launch().get();
    // A kernel that also writes the memory may do so first.
    if (upload && launch && launch->info && touch.reads &&
        (!touch.writes || ReadsBeforeAnyWrite(*launch, touch)))
      CheckRead(call, *launch, touch, *upload);
    if (const void* source = touch.writes ? SourceOf(call, usage, touch) : nullptr)
      NoteUpload(call, storage, touch.box, source);
  }
}

void AddElementTypeTracking() {
  if (Config().checks != Checks::kAll) return;
  OnEvery<Phase::kReview>(
      [](const Signature& signature) {
        return signature.creates == Kind::kMemory && signature.FindParam("host_ptr") &&
               signature.FindParam("size");
      },
      [](Call& call) {
        const Memory* buffer = call.Find<Memory>(call.result<cl_mem>());
        const auto* source = call.As<const void*>(*call.signature.FindParam("host_ptr"));
        if (buffer && source && !buffer->has_unknown_part && !call.context->AllocationAt(source))
          NoteUpload(call, *buffer, Box::Line(0, buffer->size), source);
      });
}

}  // namespace clsan
