#include "support/os/self.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace clsan {

int ProcessId() { return getpid(); }
bool IsMainThread() { return gettid() == getpid(); }
bool StderrIsTerminal() { return isatty(STDERR_FILENO); }
std::filesystem::path OwnExecutable() { return std::filesystem::canonical("/proc/self/exe"); }

std::filesystem::path FolderOfCLibrary() {
  std::filesystem::path found;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* folder) {
        const std::filesystem::path path = library->dlpi_name;
        if (path.filename() == LIBC_SO) *static_cast<std::filesystem::path*>(folder) = path.parent_path();
        return 0;
      },
      &found);
  return found;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

void SetEnvironment(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::vector<std::string_view> WholeEnvironment() {
  std::vector<std::string_view> variables;
  for (char** entry = environ; entry && *entry; ++entry) variables.emplace_back(*entry);
  return variables;
}

void InEachForkedChild(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void AtThreadEnd(void (*handler)()) {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* own) { reinterpret_cast<void (*)()>(own)(); });
    return made;
  }();
  pthread_setspecific(key, reinterpret_cast<void*>(handler));
}

void AtExit(void (*handler)(int status)) {
  on_exit([](int status, void* own) { reinterpret_cast<void (*)(int)>(own)(status); },
          reinterpret_cast<void*>(handler));
}

void ExitAtOnce(int status) {
  std::fflush(nullptr);
  _exit(status);
}

void BreakIntoDebugger() { std::raise(SIGTRAP); }

void LeaveNoCoreFile() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

void LimitOwnMemory(uint64_t bytes) {
  const rlimit memory{bytes, bytes};
  setrlimit(RLIMIT_DATA, &memory);
}

void* OpenLibrary(const char* path) { return dlopen(path, RTLD_NOW); }
void* SymbolIn(void* library, const char* name) { return dlsym(library, name); }

}  // namespace clsan
