#include "tools/launcher/environment.h"

#include <filesystem>

#include "support/os/files.h"
#include "support/os/preload/loader_protocol.h"
#include "support/os/self.h"
#include "support/report/summary.h"
#include "tools/installation.h"

namespace clsan {
namespace {

void Prepend(const char* name, const std::string& value) {
  SetEnvironment(name, Environment(name).empty() ? value : value + ":" + Environment(name));
}

void Append(const char* name, const std::string& value) {
  SetEnvironment(name, Environment(name).empty() ? value : Environment(name) + ":" + value);
}

// The distribution's own loader lies beside its C library; packages of clsan carry one too.
std::string LoaderWithLayers() {
  for (const std::string& path :
       {(FolderOfCLibrary() / "libOpenCL.so.1").string(), HelperPath("loader/libOpenCL.so.1")}) {
    if (InspectLoader(path.c_str()) == LoaderKind::kWithLayers) return path;
  }
  return "";
}

}  // namespace

absl::StatusOr<std::string> MakeScratch() {
  constexpr uintmax_t kRoom = 1 << 20;
  for (const std::string& place : {Environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::absolute(place, error);
    if (error || std::filesystem::space(folder, error).available < kRoom) continue;
    std::string scratch = MakeUniqueFolder(folder / "clsan-");
    if (!scratch.empty() && AppendToFile(JournalPath(scratch), "")) return scratch;
  }
  return absl::ResourceExhaustedError(
      "none of TMPDIR, /tmp and /dev/shm is a writable folder with a megabyte free; set TMPDIR");
}

std::string JournalPath(const std::string& scratch) { return scratch + "/journal"; }

void PrepareEnvironment(const Options& options, const std::string& given, const std::string& scratch) {
  // The status is the launcher's to decide, and children may change their directory.
  std::string passed_on = given + ":exitcode=0";
  for (const OptionInfo& option : AllOptions()) {
    if (option.path && !(options.*option.path).empty())
      passed_on += ":" + FormatOption(option.key, options.*option.path);
  }
  SetEnvironment("CLSAN_OPTIONS", passed_on);
  SetEnvironment("OPENCL_LAYERS", LayersWithOurs());
  SetEnvironment(kJournalVariable, JournalPath(scratch));
  // OpenCV would take the new driver version as a reason to delete its cache for the real one.
  if (options.rebuild_binaries) SetEnvironment("OPENCV_OPENCL_CACHE_CLEANUP", "0");

  SetEnvironment(kLoaderVariable, LoaderWithLayers());
  SetEnvironment(kDormantVendors, scratch + "/vendors-XXXXXX");
  SetEnvironment(kDormantSorting, "none");
  if (!Environment("LD_AUDIT").contains("libclsan-audit"))
    Prepend("LD_AUDIT", HelperPath("libclsan-audit.so"));
  // The user's own figure stands.
  if (!Environment("GLIBC_TUNABLES").contains("optional_static_tls"))
    Append("GLIBC_TUNABLES", std::string(kRoomTunable) + kUsualRoom);
  if (options.checks != Checks::kAll || Environment("LD_PRELOAD").contains("libclsan-heap")) return;
  const std::string tracker = HelperPath("libclsan-heap.so");
  // A preloaded AddressSanitizer insists on coming first, and a linked one has to be told not to.
  Environment("LD_PRELOAD").contains("asan") ? Append("LD_PRELOAD", tracker) : Prepend("LD_PRELOAD", tracker);
  Prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

}  // namespace clsan
