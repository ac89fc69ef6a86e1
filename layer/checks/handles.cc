// What every call must get right: live handles of the right type and context, lists that agree with
// their counts, and required pointers.
#include "layer/checks/handles.h"

#include "layer/checks/shared.h"
#include "support/report/reporter.h"

namespace clsan {
namespace {

cl_int InvalidError(Kind kind) {
  constexpr cl_int kErrors[kKindCount] = {CL_INVALID_PLATFORM,      CL_INVALID_DEVICE,     CL_INVALID_CONTEXT,
                                          CL_INVALID_COMMAND_QUEUE, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER,
                                          CL_INVALID_PROGRAM,       CL_INVALID_KERNEL,     CL_INVALID_EVENT};
  return kErrors[static_cast<size_t>(kind)];
}

[[gnu::cold]] void ReportNull(Call& call, std::string_view name, Kind kind) {
  if (call.signature.is_release) {
    call.Report(kReleaseNull, "{} is NULL", name);
  } else if (ThisThread().failed_creations[std::to_underlying(kind)]) {
    call.Report(kFollowOn, "{} is NULL, since the call that was to create it failed", name);
  } else {
    call.Report(kNullHandle, "{} is NULL, but must be a valid {}", name, Noun(kind));
  }
}

bool Fits(const Object& object, Param::MemoryUse use) {
  if (object.kind != Kind::kMemory || use == Param::MemoryUse::kAny) return true;
  const auto& memory = static_cast<const Memory&>(object);
  if (use == Param::MemoryUse::kImage) return memory.image != nullptr;
  return use == Param::MemoryUse::kBuffer ? memory.is_buffer() : memory.type == CL_MEM_OBJECT_PIPE;
}

void CheckSameContext(Call& call, std::string_view name, const Object& object) {
  if (object.platform && call.platform && object.platform != call.platform) {
    const bool is_device = object.kind == Kind::kDevice;
    call.Report(is_device ? kDeviceMismatch : kContextMismatch,
                "{} ({}) belongs to another platform than the call's other objects", name, object)
        .Add(History(object));
    call.Refuse(is_device ? CL_INVALID_DEVICE : CL_INVALID_CONTEXT);
  } else if (object.context && call.context && object.context != call.context) {
    call.Report(kContextMismatch, "{} ({}) belongs to {}, but the call works in {}", name, object,
                *object.context, *call.context)
        .Add(History(object))
        .Add(History(*object.context))
        .Hint("objects cannot be shared between contexts, even on one device");
  }
}

void NoteSubject(Call& call, const Object& object) {
  if (!call.platform) call.platform = object.platform;
  if (!call.context) call.context = object.context;
  if (!call.queue && object.kind == Kind::kQueue) call.queue = static_cast<const Queue*>(&object);
}

[[gnu::cold, gnu::noinline]] void RefuseMisfit(Call& call, const Param& param, const Object& object) {
  constexpr const char* kWanted[] = {"", "a buffer", "an image", "a pipe"};
  call.Report(kWrongHandleType, "{} is {}, but must be {}", param.name, object,
              kWanted[static_cast<int>(param.memory_use)])
      .Add(History(object));
  call.Refuse(CL_INVALID_MEM_OBJECT);
}

void CheckHandle(Call& call, const Param& param) {
  const auto* handle = call.As<const void*>(param);
  const Object* object = call.FindAny(handle);
  if (!IsPlainlyValid(call, object, param.kind)) {
    if (!handle && param.nullable) return;
    // Drivers survive this one.
    if (!handle) {
      ReportNull(call, param.name, param.kind);
      return call.Stop();
    }
    object = CheckDoubtfulHandle(call, param.name, handle, param.kind, InvalidError(param.kind));
    if (!object) return call.Stop();
  }
  if (!Fits(*object, param.memory_use)) return RefuseMisfit(call, param, *object);
  call.Pin(*object);
  NoteSubject(call, *object);
}

[[gnu::noinline]] void CheckList(Call& call, const Param& param) {
  const Param& count_param = call.signature.params[param.index - 1];
  const auto count = static_cast<cl_uint>(call.word(count_param));
  const bool is_wait_list = param.name == "event_wait_list";
  const bool given = call.word(param) != 0;
  if (given != (count != 0) || (param.required && !given)) {
    if (given && count == 0 && !param.required) {
      // Drivers differ on this, and an empty std::vector's data() produces it.
      call.Suspect(kListMismatch, "{} is 0, so {} must be NULL", count_param.name, param.name);
      return;
    }
    call.Report(kListMismatch, "{} is {} and {} is {}", count_param.name, count, param.name,
                given ? "not NULL" : "NULL");
    return is_wait_list ? call.Refuse(CL_INVALID_EVENT_WAIT_LIST) : call.Stop();
  }
  size_t index = 0;
  for (const void* handle : call.List<const void*>(param)) {
    const Object* object = call.FindAny(handle);
    if (!IsPlainlyValid(call, object, param.kind)) {
      object = CheckDoubtfulHandle(call, fmt::format("{}[{}]", param.name, index), handle, param.kind,
                                   is_wait_list ? CL_INVALID_EVENT_WAIT_LIST : InvalidError(param.kind));
    }
    if (object) NoteSubject(call, *object);
    if (!object && param.kind != Kind::kEvent) call.Stop();
    if (call.stopped) return;
    ++index;
  }
}

void CheckParameters(Call& call) {
  for (const Param& param : call.signature.guarded) {
    if (param.type == Param::Type::kHandle) {
      CheckHandle(call, param);
    } else if (param.type == Param::Type::kHandleList) {
      CheckList(call, param);
    } else if (!call.word(param)) {
      call.Report(kNullPointer, "{} is NULL", param.name);
      call.Stop();
    }
    if (call.stopped) return;
  }
}

void CheckVersion(Call& call) {
  const int version = call.platform ? call.platform->version : 0;
  if (version == 0 || version >= call.signature.version) return;
  call.Report(kUnsupportedFeature, "this function needs OpenCL {}.{}, but the platform has {}.{}",
              call.signature.version / 10, call.signature.version % 10, version / 10, version % 10);
}

void CheckHostQueue(Call& call) {
  if (!call.queue->on_device()) return;
  call.Report(kWrongHandleType, "{} is a device-side queue, which only kernels can enqueue to", *call.queue)
      .Add(History(*call.queue));
}

}  // namespace

const Object* CheckDoubtfulHandle(Call& call, std::string_view name, const void* handle, Kind kind,
                                  cl_int error) {
  const Object* object = call.FindAny(handle);
  const char* maker = kind >= Kind::kContext ? PossibleMaker(handle, object) : nullptr;
  if (!handle) {
    ReportNull(call, name, kind);
  } else if (maker) {
    CountGap({fmt::format("it used a {} that {} may have created unseen", Noun(kind), maker),
              "create the object with core functions while checking"},
             "call");
    return nullptr;
  } else if (!object) {
    call.Report(kUnknownHandle, "{} ({}) is no {} that OpenCL created, or it was released long ago", name,
                handle, Noun(kind))
        .Hint("was the variable ever set, or was its address passed instead of its value?");
  } else if (object->kind != kind) {
    call.Report(kWrongHandleType, "{} is {}, but must be a valid {}", name, *object, Noun(kind))
        .Add(History(*object));
  } else if (object->dead() || (object->released() && call.signature.is_release)) {
    call.Report(call.signature.is_release ? kDoubleRelease : kUseAfterRelease,
                "{} is {}, which was already released", name, *object)
        .Add(History(*object));
  } else {
    if (object->released() && object->pending_callbacks == 0) {
      call.Report(kReleasedButHeld, "{} is {}, which was released and only lives on in objects made from it",
                  name, *object)
          .Add(History(*object))
          .Hint("keep a reference for as long as it is used; some drivers reject this call");
    } else if (object->released()) {
      call.Suspect(kReleasedButHeld, "{} is {}, which was released before its callback ran", name, *object)
          .Add(History(*object))
          .Hint("this driver needs a reference even there: release it in the callback");
    }
    CheckSameContext(call, name, *object);
    return call.stopped ? nullptr : object;
  }
  call.Refuse(error);
  return nullptr;
}

void AddHandleChecks() {
  OnEvery<Phase::kCheckHandles>(AnyFunction, CheckParameters);
  OnEvery<Phase::kCheckHandles>([](const Signature& signature) { return signature.version > 10; },
                                CheckVersion);
  OnEvery<Phase::kCheckHandles>(&Signature::names_queue, CheckHostQueue);
}

}  // namespace clsan
