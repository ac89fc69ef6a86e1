#include "support/os/preload/static_tls.h"

#include <sys/auxv.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "support/os/preload/loader_protocol.h"

namespace clsan {
namespace {

char** program_arguments = nullptr;
__attribute__((constructor)) void KeepArguments(int, char** arguments) { program_arguments = arguments; }

// The program's environment has the same string.
char* RoomDigits() {
  char* tunables = std::getenv("GLIBC_TUNABLES");
  const size_t digits = std::strlen(kUsualRoom), ours = std::strlen(kRoomTunable) + digits;
  if (!tunables || std::strlen(tunables) < ours) return nullptr;
  char* end = tunables + std::strlen(tunables);
  return std::strncmp(end - ours, kRoomTunable, ours - digits) == 0 ? end - digits : nullptr;
}

size_t ThreadLocalBytes(const link_map& library) {
  // The executable's are provided for.
  if (!std::strchr(library.l_name, '/')) return 0;
  const int file = open(library.l_name, O_RDONLY | O_CLOEXEC);
  ElfW(Ehdr) header{};
  ElfW(Phdr) segment{};
  const bool is_readable = pread(file, &header, sizeof header, 0) > 0;
  for (size_t i = 0; is_readable && i < header.e_phnum && segment.p_type != PT_TLS; ++i) {
    if (pread(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) <= 0) break;
  }
  close(file);
  return segment.p_type == PT_TLS ? segment.p_memsz + segment.p_align : 0;
}

void StartAnew() {
  char path[PATH_MAX] = {};
  if (readlink("/proc/self/exe", path, sizeof path - 1) > 0) execv(path, program_arguments);
}

bool LeaveAuditList() {
  char* list = std::getenv("LD_AUDIT");
  char* start = list ? std::strstr(list, "libclsan-audit") : nullptr;
  if (!start) return false;
  while (start > list && start[-1] != ':') --start;
  const char* rest = start + std::strcspn(start, ":");
  std::memmove(start, rest, std::strlen(rest) + 1);
  return true;
}

}  // namespace

void MakeRoomForThreadLocals(const link_map& library) {
  // What glibc keeps by default, for libraries that are opened later.
  constexpr size_t kSpare = 512;
  static size_t needed = kSpare;
  char* digits = RoomDigits();
  // Without a base, the dynamic linker was run as a command, and has removed its own arguments.
  if (!digits || !getauxval(AT_BASE)) return;
  // With an audit library, glibc's table of such storage has to grow sooner, and LeakSanitizer recurses when
  // it does.
  if (std::strstr(library.l_name, "/liblsan.so") && LeaveAuditList()) StartAnew();
  needed += ThreadLocalBytes(library);
  if (needed <= std::strtoul(digits, nullptr, 16)) return;
  std::snprintf(digits, std::strlen(kUsualRoom) + 1, "%08zx", needed + std::strtoul(kUsualRoom, nullptr, 16));
  StartAnew();
}

void GiveChildrenTheUsualRoom() {
  if (char* digits = RoomDigits()) std::memcpy(digits, kUsualRoom, std::strlen(kUsualRoom) + 1);
}

}  // namespace clsan
