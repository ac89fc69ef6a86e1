// The arguments of one launch of a generated kernel.
#pragma once

#include <CL/cl.h>

#include <memory>

#include "tests/generator/trial.h"
#include "tests/properties/generator.h"

namespace clsan::generator {

struct CallFailed {
  std::string call, detail;
};

inline void Check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw CallFailed{call, fmt::format("returned {}", status)};
}

// Calls a function whose last parameter takes its status, and releases the result in the end.
template <class Create, class Release, class... Args>
auto Make(const char* call, Create create, Release release, Args... args) {
  cl_int status = CL_SUCCESS;
  auto* object = create(args..., &status);
  Check(status, call);
  return std::shared_ptr<std::remove_pointer_t<decltype(object)>>(object, release);
}

enum class Arming { kNone, kCanary, kPlanted };

class Arguments {
 public:
  // Makes new objects, whose content depends only on the trial's seed and the parameter's name.
  Arguments(cl_context context, cl_kernel kernel, const Trial& trial, Arming arming);

  Memory Read(cl_command_queue queue) const;

 private:
  struct Output {
    std::string name;
    cl_mem object;
    size_t bytes;
    bool is_image;
  };

  void Set(const std::string& name);
  void SetBytes(size_t size, const void* value);
  void SetBuffer(const std::string& name, const std::vector<cl_uint>& words, size_t bytes, bool is_output);
  void SetImage(const std::string& name, std::vector<cl_uint> words, cl_mem_flags access);
  template <class T>
  T* Keep(const std::shared_ptr<T>& object) {
    objects_.push_back(object);
    return object.get();
  }

  cl_context context_;
  cl_kernel kernel_;
  const Trial& trial_;
  Arming arming_;
  cl_uint next_index_ = 0;
  std::vector<std::shared_ptr<void>> objects_;
  std::vector<Output> outputs_;
};

}  // namespace clsan::generator
