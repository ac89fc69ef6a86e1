// What the steps of the self-test work with. Their calls go through the layer, as a program's do.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "layer/hook/dispatch.h"
#include "support/report/reporter.h"

namespace clsan {

struct WrongResult : std::runtime_error {
  using runtime_error::runtime_error;
};
struct MissedReport : std::runtime_error {
  using runtime_error::runtime_error;
};

// Throws WrongResult unless the driver succeeded.
void Must(cl_int status, const char* what);

// Releases everything that it made when it ends.
class Bench {
 public:
  explicit Bench(cl_device_id chosen);
  ~Bench();
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;

  void Open();
  cl_mem Buffer(const std::vector<cl_uint>& content);
  // Takes over a reference.
  cl_mem Keep(cl_mem memory, cl_int status, const char* what);
  cl_program Build(const char* source);
  cl_kernel Kernel(cl_program program, const char* name);
  std::vector<cl_uint> Read(cl_mem buffer, size_t count) const;
  static void Compare(const std::vector<cl_uint>& got, const std::vector<cl_uint>& wanted,
                      const std::string& what);

  // Throws MissedReport unless the findings since the last call are of just this rule, or none for null.
  void ExpectFindings(const Rule* rule);

  const cl_icd_dispatch& cl = OwnDispatch();
  cl_device_id device;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  std::shared_ptr<Capture> capture_ = std::make_shared<Capture>();
  CaptureScope scope_{capture_};
  std::vector<std::function<void()>> releases_;
};

void TestPrefixSum(Bench& bench);
void TestKernelFault(Bench& bench);
void TestBufferCopies(Bench& bench);
void TestImageCopies(Bench& bench);
void TestHostMistakes(Bench& bench);

}  // namespace clsan
