#include "support/os/python.h"

#include <dlfcn.h>

namespace clsan {
namespace {

struct Symbol {
  void* address;
  explicit Symbol(const char* name) : address(dlsym(RTLD_DEFAULT, name)) {}
  Symbol(const char* name, const char* older_name) : Symbol(name) {
    if (!address) address = dlsym(RTLD_DEFAULT, older_name);
  }
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

struct PythonApi {
  int (*is_initialized)() = Symbol("Py_IsInitialized");
  void* (*running_thread)() = Symbol("PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
  void* (*this_thread)() = Symbol("PyGILState_GetThisThreadState");
  int (*lock)() = Symbol("PyGILState_Ensure");
  void (*unlock)(int) = Symbol("PyGILState_Release");
  void (*fetch_error)(void**, void**, void**) = Symbol("PyErr_Fetch");
  void (*restore_error)(void*, void*, void*) = Symbol("PyErr_Restore");
  void* (*top_frame)(void*) = Symbol("PyThreadState_GetFrame");
  void* (*caller_of)(void*) = Symbol("PyFrame_GetBack");
  void* (*code_of)(void*) = Symbol("PyFrame_GetCode");
  int (*instruction_of)(void*) = Symbol("PyFrame_GetLasti", "PyFrame_GetLineNumber");
  int (*line_of)(void*) = Symbol("PyFrame_GetLineNumber");
  void* (*attribute)(void*, const char*) = Symbol("PyObject_GetAttrString");
  const char* (*utf8)(void*) = Symbol("PyUnicode_AsUTF8");
  void (*keep)(void*) = Symbol("Py_IncRef");
  void (*drop)(void*) = Symbol("Py_DecRef");
};

const PythonApi& Python() {
  static const PythonApi python;
  return python;
}

void* ThisPythonThread() {
  const PythonApi& python = Python();
  return python.caller_of && python.running_thread && python.is_initialized() ? python.this_thread()
                                                                              : nullptr;
}

std::string TextAttribute(void* object, const char* name) {
  void* value = Python().attribute(object, name);
  const char* text = value ? Python().utf8(value) : nullptr;
  std::string result = text ? text : "?";
  Python().drop(value);
  return result;
}

}  // namespace

bool HoldsPythonLock() {
  void* thread = ThisPythonThread();
  return thread && thread == Python().running_thread();
}

PythonStack::PythonStack() {
  const PythonApi& python = Python();
  void* thread = ThisPythonThread();
  if (!thread) return;
  active_ = true;
  lock_state_ = python.lock();
  // Releases arrive while an exception is on its way.
  python.fetch_error(&pending_error_[0], &pending_error_[1], &pending_error_[2]);
  for (void* frame = python.top_frame(thread); frame; frame = python.caller_of(frame)) {
    frames_[depth_] = frame;
    places_[depth_] = {python.code_of(frame), python.instruction_of(frame)};
    if (++depth_ == kMaxDepth) break;
  }
}

PythonStack::~PythonStack() {
  if (!active_) return;
  const PythonApi& python = Python();
  for (size_t i = 0; i < depth_; ++i) {
    python.drop(places_[i].code);
    python.drop(frames_[i]);
  }
  python.restore_error(pending_error_[0], pending_error_[1], pending_error_[2]);
  python.unlock(lock_state_);
}

std::vector<Frame> PythonStack::Frames() const {
  std::vector<Frame> frames;
  for (size_t i = 0; i < depth_; ++i) {
    void* code = places_[i].code;
    Python().keep(code);
    Frame frame{TextAttribute(code, "co_name"), TextAttribute(code, "co_filename"),
                Python().line_of(frames_[i])};
    // A Python package counts as a library.
    constexpr std::string_view kPackages = "-packages/";
    if (const size_t found = frame.file.rfind(kPackages); found != std::string::npos) {
      const size_t start = found + kPackages.size();
      frame.library = frame.file.substr(start, frame.file.find('/', start) - start);
    }
    frames.push_back(std::move(frame));
  }
  return frames;
}

}  // namespace clsan
