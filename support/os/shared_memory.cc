#include "support/os/shared_memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/os/files.h"

namespace clsan {
namespace {

constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

void* MapShared(int flags, int file, size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE | flags, file, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace

std::string CreateSharedMemory(size_t bytes) {
  const int file = memfd_create("clsan", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  const bool is_made =
      ftruncate(file, static_cast<off_t>(bytes)) == 0 && fcntl(file, F_ADD_SEALS, kSeals) == 0;
  return is_made ? fmt::format("/proc/{}/fd/{}", getpid(), file) : "";
}

void* MapSharedMemory(const std::string& path, size_t bytes) {
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  // Once its maker has ended, the path may lead to any file of another process.
  const int seals = fcntl(file.get(), F_GET_SEALS);
  const bool is_ours =
      seals >= 0 && (seals & kSeals) == kSeals && lseek(file.get(), 0, SEEK_END) == static_cast<off_t>(bytes);
  return is_ours ? MapShared(0, file.get(), bytes) : nullptr;
}

void* MapInheritedMemory(size_t bytes) { return MapShared(MAP_ANONYMOUS, -1, bytes); }

}  // namespace clsan
