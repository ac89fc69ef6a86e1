// No way from a call to a record yields one that a check could change.
#include "layer/hook/call.h"

namespace clsan {
namespace {

template <class Reference>
constexpr bool kIsReadOnly = std::is_const_v<std::remove_reference_t<Reference>>;

[[maybe_unused]] void FollowEachLink(Call& call, const Memory& memory, const Kernel& kernel,
                                     const Event& event, const Launch& launch) {
  static_assert(kIsReadOnly<decltype(call.Get<Memory>(nullptr))>);
  static_assert(kIsReadOnly<decltype(*call.FindAny(nullptr))>);
  static_assert(kIsReadOnly<decltype(*call.Find<Kernel>(nullptr))>);
  static_assert(kIsReadOnly<decltype(*call.platform)>);
  static_assert(kIsReadOnly<decltype(*call.context)>);
  static_assert(kIsReadOnly<decltype(*call.queue)>);
  static_assert(kIsReadOnly<decltype(*call.queue->device)>);
  static_assert(kIsReadOnly<decltype(*call.context->devices[0])>);
  static_assert(kIsReadOnly<decltype(*call.queue->device->parent)>);
  static_assert(kIsReadOnly<decltype(*memory.context)>);
  static_assert(kIsReadOnly<decltype(*memory.platform)>);
  static_assert(kIsReadOnly<decltype(*memory.storage)>);
  static_assert(kIsReadOnly<decltype(*memory.parent)>);
  static_assert(kIsReadOnly<decltype(*memory.mappings)>);
  static_assert(kIsReadOnly<decltype(*kernel.program)>);
  static_assert(kIsReadOnly<decltype(*kernel.arguments[0].object)>);
  static_assert(kIsReadOnly<decltype(*event.queue)>);
  static_assert(kIsReadOnly<decltype(*event.command)>);
  static_assert(kIsReadOnly<decltype(*event.command->position.lane)>);
  static_assert(kIsReadOnly<decltype(*launch.MemoryAt(0))>);
  static_assert(kIsReadOnly<decltype(*launch.touches[0].memory)>);
  static_assert(kIsReadOnly<decltype(this_process)>);
  static_assert(kIsReadOnly<decltype(ThisThread())>);
}

}  // namespace
}  // namespace clsan
