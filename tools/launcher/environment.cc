#include "tools/launcher/environment.h"

#include <gnu/lib-names.h>
#include <link.h>

#include <filesystem>

#include "support/os/files.h"
#include "support/os/preload/loader_protocol.h"
#include "support/os/process.h"
#include "support/report/summary.h"
#include "tools/installation.h"

namespace clsan {
namespace {

void Set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void Prepend(const char* name, const std::string& value) {
  Set(name, Environment(name).empty() ? value : value + ":" + Environment(name));
}

void Append(const char* name, const std::string& value) {
  Set(name, Environment(name).empty() ? value : Environment(name) + ":" + value);
}

// The distribution's own loader lies beside its C library; packages of clsan carry one too.
std::string LoaderWithLayers() {
  std::filesystem::path system_folder;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* folder) {
        const std::filesystem::path path = library->dlpi_name;
        if (path.filename() == LIBC_SO) *static_cast<std::filesystem::path*>(folder) = path.parent_path();
        return 0;
      },
      &system_folder);
  for (const std::string& path :
       {(system_folder / "libOpenCL.so.1").string(), HelperPath("loader/libOpenCL.so.1")}) {
    if (InspectLoader(path.c_str()) == LoaderKind::kWithLayers) return path;
  }
  return "";
}

}  // namespace

std::string MakeScratch() {
  constexpr uintmax_t kRoom = 1 << 20;
  for (const std::string& place : {Environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    std::error_code error;
    std::string scratch = std::filesystem::absolute(place, error) / "clsan-XXXXXX";
    if (!error && std::filesystem::space(place, error).available >= kRoom && mkdtemp(scratch.data()) &&
        AppendToFile(JournalPath(scratch), ""))
      return scratch;
  }
  throw std::runtime_error(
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
  Set("CLSAN_OPTIONS", passed_on);
  Set("OPENCL_LAYERS", LayersWithOurs());
  Set(kJournalVariable, JournalPath(scratch));
  // OpenCV would take the new driver version as a reason to delete its cache for the real one.
  if (options.rebuild_binaries) Set("OPENCV_OPENCL_CACHE_CLEANUP", "0");

  Set(kLoaderVariable, LoaderWithLayers());
  Set(kDormantVendors, scratch + "/vendors-XXXXXX");
  Set(kDormantSorting, "none");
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
