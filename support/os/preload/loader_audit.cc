// An LD_AUDIT library. Whenever a process is about to load an OpenCL loader that ignores layers, and
// only then, it gets one that supports them, set up to show the same platforms in the same order.
#include <dirent.h>
#include <link.h>
#include <sys/stat.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "support/os/preload/loader_protocol.h"
#include "support/os/preload/static_tls.h"

namespace clsan {
namespace {

constexpr int kMaxDrivers = 32;

// Loading the two would tell for sure, but also run them. "libpocl.so.2" is a link to "libpocl.so.2.12.0".
bool AreOneLibrary(const char* one, const char* other) {
  struct stat files[2];
  if (one[0] == '/' && other[0] == '/') {
    return stat(one, &files[0]) == 0 && stat(other, &files[1]) == 0 && files[0].st_ino == files[1].st_ino &&
           files[0].st_dev == files[1].st_dev;
  }
  one = basename(one);
  other = basename(other);
  while (*one && *one == *other) ++one, ++other;
  return (!*one && (!*other || *other == '.')) || (!*other && *one == '.');
}

struct Drivers {
  // The program's loader shows a driver once, however often it is named.
  void Add(const char* name, size_t length) {
    if (length == 0 || count == kMaxDrivers) return;
    libraries[count] = strndup(name, length);
    for (int i = 0; i < count; ++i) {
      if (AreOneLibrary(libraries[i], libraries[count])) return;
    }
    ++count;
  }
  char* libraries[kMaxDrivers];
  int count = 0;
};

template <class Visit>
void ForEachIcdFile(const char* folder, const Visit& visit) {
  DIR* listing = opendir(folder);
  if (!listing) return;
  while (const dirent* entry = readdir(listing)) {
    const size_t length = std::strlen(entry->d_name);
    if (length < 4 || std::strcmp(entry->d_name + length - 4, ".icd") != 0) continue;
    char path[PATH_MAX];
    if (std::snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX) visit(path);
  }
  closedir(listing);
}

// As Khronos's loader, from which CUDA's is made, finds them.
void FindDrivers(Drivers& drivers) {
  for (const char* list = std::getenv("OCL_ICD_FILENAMES"); list && *list;) {
    const size_t length = std::strcspn(list, ":");
    drivers.Add(list, length);
    list += length + (list[length] == ':');
  }
  const char* folder = std::getenv("OCL_ICD_VENDORS");
  ForEachIcdFile(folder ? folder : "/etc/OpenCL/vendors", [&](const char* path) {
    FILE* file = std::fopen(path, "re");
    char line[PATH_MAX];
    if (file && std::fgets(line, sizeof line, file)) drivers.Add(line, std::strcspn(line, "\r\n"));
    if (file) std::fclose(file);
  });
}

void SetFirstLetter(const char* variable, char letter) {
  if (char* value = std::getenv(variable)) *(value - 1 - std::strlen(variable)) = letter;
}

void ShowSamePlatforms() {
  char* folder = std::getenv(kDormantVendors);
  if (!folder || !mkdtemp(folder)) return;
  Drivers drivers;
  FindDrivers(drivers);
  for (int i = 0; i < drivers.count; ++i) {
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%s/%d.icd", folder, i);
    close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  }
  // ocl-icd takes the files as the folder lists them, so they are filled in that order.
  int next = 0;
  ForEachIcdFile(folder, [&](const char* path) {
    FILE* file = next < drivers.count ? std::fopen(path, "we") : nullptr;
    if (!file) return;
    std::fprintf(file, "%s\n", drivers.libraries[next++]);
    std::fclose(file);
  });
  SetFirstLetter("OCL_ICD_VENDORS", 'X');
  SetFirstLetter(kDormantVendors, 'O');
  SetFirstLetter(kDormantSorting, 'O');
}

// Lets the launcher say why the layer did not load.
void NoteLoader(LoaderKind kind) {
  const char* journal = std::getenv("CLSAN_JOURNAL");
  const int file = journal ? open(journal, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  dprintf(file, "{\"loader\":%c}\n", static_cast<char>(kind));
  close(file);
}

// A loader inside another library cannot be replaced, and only shows when it opens a driver.
void NoteLinkedLoader(const char* wanted, const link_map& requester) {
  static Drivers drivers;
  static bool has_looked = false;
  if (!has_looked) FindDrivers(drivers);
  has_looked = true;
  const char* path = *requester.l_name ? requester.l_name : "/proc/self/exe";
  for (int i = 0; i < drivers.count; ++i) {
    if (std::strcmp(drivers.libraries[i], wanted) == 0 && !std::strstr(path, "/libOpenCL") &&
        InspectLoader(path) == LoaderKind::kWithoutLayers)
      NoteLoader(LoaderKind::kLinkedIn);
  }
}

bool has_started = false;

const char* ChooseLoader(const char* path) {
  const char* slash = std::strrchr(path, '/');
  if (!slash || std::strncmp(slash + 1, "libOpenCL", std::strlen("libOpenCL")) != 0) return path;
  const LoaderKind kind = InspectLoader(path);
  if (kind == LoaderKind::kNone) return path;
  const char* substitute = std::getenv(kLoaderVariable);
  const bool substitutes = kind == LoaderKind::kWithoutLayers && substitute && *substitute;
  NoteLoader(substitutes ? LoaderKind::kWithLayers : kind);
  if (substitutes) ShowSamePlatforms();
  return substitutes ? substitute : path;
}

}  // namespace
}  // namespace clsan

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char* la_objsearch(const char* name, uintptr_t* requester, unsigned stage) {
  if (clsan::has_started && stage == LA_SER_ORIG)
    clsan::NoteLinkedLoader(name, *reinterpret_cast<const link_map*>(*requester));
  return const_cast<char*>(clsan::ChooseLoader(name));
}

unsigned la_objopen(link_map* library, Lmid_t, uintptr_t*) {
  if (!clsan::has_started) clsan::MakeRoomForThreadLocals(*library);
  return 0;
}

void la_activity(uintptr_t*, unsigned state) {
  if (state != LA_ACT_CONSISTENT || clsan::has_started) return;
  clsan::has_started = true;
  clsan::GiveChildrenTheUsualRoom();
}
}
#pragma GCC visibility pop
