#include "support/os/symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <link.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>

#include "support/os/process.h"
#include "support/os/self.h"

namespace clsan {
namespace {

template <class T>
using Malloced = std::unique_ptr<T, decltype([](void* block) { std::free(block); })>;

// Found at load time: the path may be relative to a directory that the program then leaves.
const std::string& own_folder = *new std::string([] {
  std::error_code error;
  const std::filesystem::path given = ModuleOf(reinterpret_cast<void*>(&ModuleOf));
  const std::string real = std::filesystem::canonical(given, error).parent_path();
  // It goes into the dynamic linker's lists, which are split at colons.
  return real.contains(':') ? given.parent_path().string() : real;
}());

// Without its parameters, which only lengthen a report.
std::string Demangled(const char* symbol) {
  if (!symbol) return "";
  const Malloced<char> readable(std::string_view(symbol).starts_with("_Z")
                                    ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                                    : nullptr);
  std::string name = readable ? readable.get() : symbol;
  name.erase(std::min(name.find('@'), name.size()));
  size_t position = name.rfind(')');
  if (position == std::string::npos) return name;
  for (int depth = 1; depth > 0 && position > 0;) {
    const char c = name[--position];
    depth += (c == ')') - (c == '(');
  }
  return name.substr(0, position);
}

// Clang writes no .debug_aranges, which is all that libdw's own look-up reads.
Dwarf_Die* UnitAt(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = nullptr;
  while ((unit = dwfl_module_nextcu(module, unit, &bias))) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

Dwarf_Word Attribute(Dwarf_Die* die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
  return value;
}

// Appends a frame for each inlined call, and leaves `frame` at the line of the outermost one.
void AddSourceLines(Dwarf_Die* unit, Dwarf_Addr address, Frame& frame, std::vector<Frame>& frames) {
  Dwarf_Line* line = dwarf_getsrc_die(unit, address);
  const char* path = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  Dwarf_Files* files = nullptr;
  if (!path || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return;
  frame.file = path;
  dwarf_lineno(line, &frame.line);

  Dwarf_Die* scopes = nullptr;
  if (dwarf_getscopes(unit, address, &scopes) <= 0) return;
  const Malloced<Dwarf_Die> innermost(scopes);
  const int count = dwarf_getscopes_die(innermost.get(), &scopes);
  if (count <= 0) return;
  const Malloced<Dwarf_Die> enclosing(scopes);
  for (Dwarf_Die& scope : std::span(scopes, count)) {
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    const char* name = dwarf_diename(&scope);
    frames.push_back(frame);
    frames.back().function = name ? name : "";
    path = dwarf_filesrc(files, Attribute(&scope, DW_AT_call_file), nullptr, nullptr);
    frame.file = path ? path : "";
    frame.line = static_cast<int>(Attribute(&scope, DW_AT_call_line));
  }
}

// Changes whenever a library is loaded or unloaded.
uint64_t LibraryChanges() {
  uint64_t changes = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* sum) {
        *static_cast<uint64_t*>(sum) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &changes);
  return changes;
}

std::vector<Frame> LookUp(Dwfl* session, Dwarf_Addr address) {
  Dwfl_Module* module = dwfl_addrmodule(session, address);
  if (!module) return {{.offset = address}};
  Dwarf_Addr start = 0;
  Frame frame;
  frame.library = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  frame.offset = address - start;
  frame.function = Demangled(dwfl_module_addrname(module, address));
  std::vector<Frame> frames;
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = UnitAt(module, address, bias)) AddSourceLines(unit, address - bias, frame, frames);
  frames.push_back(frame);
  return frames;
}

// libdw's standard search would also ask debuginfod servers, from inside the user's call.
int FindLocalDebugInfo(Dwfl_Module* module, void**, const char*, Dwarf_Addr, const char*, const char*,
                       GElf_Word, char** path) {
  return Environment("DEBUGINFOD_URLS").empty()
             ? dwfl_build_id_find_debuginfo(module, nullptr, nullptr, 0, nullptr, nullptr, 0, path)
             : -1;
}

// Wheels put a hash after the name, and Qualcomm's driver is libOpenCL_adreno.
bool IsLoader(const std::string& module) {
  return module.contains("libOpenCL.") || module.contains("libOpenCL-");
}

bool IsLayer(const std::string& module) {
  void* library = module.empty() ? nullptr : dlopen(module.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return false;
  const bool is_layer = dlsym(library, "clInitLayer") != nullptr;
  dlclose(library);
  return is_layer;
}

}  // namespace

size_t Backtrace(std::span<void*> addresses) {
  return std::max(unw_backtrace(addresses.data(), static_cast<int>(addresses.size())), 0);
}

std::string ModuleOf(const void* address) {
  // dladdr would also search the library's symbols, one by one.
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map->l_name : "";
}

bool IsInCLibrary(const void* address) {
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 &&
         std::string_view(found.dlfo_link_map->l_name).ends_with("/libc.so.6");
}

std::string OwnFolder() { return own_folder; }

void KeepLoaded(std::span<void* const> addresses) {
  std::set<std::string> modules;
  for (const void* address : addresses) modules.insert(ModuleOf(address));
  modules.erase("");
  for (const std::string& module : modules) dlopen(module.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

bool IsLoaderOrLayer(const std::string& module) { return IsLoader(module) || IsLayer(module); }

// ocl-icd cuts OPENCL_LAYERS short, but libraries are listed as they were loaded: the loader, then its layers
// from the driver's side up.
LoaderChain ChainBelow() {
  std::vector<std::string> modules;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(module->dlpi_name);
        return 0;
      },
      &modules);
  modules.erase(std::ranges::find(modules, ModuleOf(reinterpret_cast<void*>(&ModuleOf))), modules.end());
  LoaderChain chain;
  for (const std::string& module : modules) {
    if (IsLoader(module)) {
      chain = {.loader = module};
    } else if (!chain.loader.empty() && IsLayer(module)) {
      chain.layers.push_back(module);
    }
  }
  return chain;
}

std::vector<Frame> Symbolize(void* return_address) {
  struct Symbolizer {
    ForkSafeMutex mutex;
    Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = FindLocalDebugInfo};
    Dwfl* session = dwfl_begin(&callbacks);
    std::unordered_map<void*, std::vector<Frame>> known;
    uint64_t library_changes = 0;
  };
  static auto& symbolizer = *new Symbolizer;
  const uint64_t changes = LibraryChanges();
  const std::lock_guard lock(symbolizer.mutex);
  auto& frames = symbolizer.known[return_address];
  if (!frames.empty()) return frames;
  if (std::exchange(symbolizer.library_changes, changes) != changes) {
    dwfl_report_begin(symbolizer.session);
    dwfl_linux_proc_report(symbolizer.session, getpid());
    dwfl_report_end(symbolizer.session, nullptr, nullptr);
  }
  return frames = LookUp(symbolizer.session, reinterpret_cast<Dwarf_Addr>(return_address) - 1);
}

}  // namespace clsan
