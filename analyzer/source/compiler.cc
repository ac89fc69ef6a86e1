#include "analyzer/source/compiler.h"

#include <clang/Basic/CharInfo.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/CompilerInstance.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "analyzer/source/embed.h"

CLSAN_EMBED(BaseHeader, CLSAN_CLANG_HEADERS "/opencl-c-base.h")
CLSAN_EMBED(FullHeader, CLSAN_CLANG_HEADERS "/opencl-c.h")

namespace clsan {
namespace {

enum Leniency : uint8_t {
  kBuiltinTable,    // Fast, but lacks the vendors' functions.
  kVendorFeatures,  // The whole header, and NVIDIA's own target for its assembly.
  kGenericPointers  // NVIDIA takes these without announcing them.
};

std::unique_ptr<clang::ASTUnit> TryParse(const Unit& unit, Complaints& complaints) {
  const auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  llvm::cantFail(llvm::errorCodeToError(files->setCurrentWorkingDirectory("/")));
  files->addFile("/include/opencl-c-base.h", 0, llvm::MemoryBuffer::getMemBuffer(BaseHeader()));
  files->addFile("/include/opencl-c.h", 0, llvm::MemoryBuffer::getMemBuffer(FullHeader()));
  files->addFile(kMainFile, 0, llvm::MemoryBuffer::getMemBufferCopy(unit.text));
  std::vector<std::string> arguments = {"-finclude-default-header", "-internal-isystem", "/include"};
  if (unit.dialect.leniency == kBuiltinTable) arguments.emplace_back("-fdeclare-opencl-builtins");
  const auto invocation = MakeInvocation(unit.dialect, arguments);
  const auto diagnostics =
      clang::CompilerInstance::createDiagnostics(&invocation->getDiagnosticOpts(), &complaints, false);
  auto ast = clang::ASTUnit::LoadFromCompilerInvocation(invocation,
                                                        std::make_shared<clang::PCHContainerOperations>(),
                                                        diagnostics, new clang::FileManager({}, files));
  diagnostics->setClient(new clang::IgnoringDiagConsumer);
  return complaints.first_error.empty() ? std::move(ast) : nullptr;
}

}  // namespace

void Complaints::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                  const clang::Diagnostic& diagnostic) {
  const unsigned id = diagnostic.getID();
  const bool unknown_name = id == clang::diag::warn_pp_undef_identifier ||
                            id == clang::diag::err_undeclared_var_use ||
                            id == clang::diag::err_undeclared_var_use_suggest;
  if (unknown_name) {
    const auto* name =
        diagnostic.getArgKind(0) == clang::DiagnosticsEngine::ak_identifierinfo
            ? diagnostic.getArgIdentifier(0)
            : clang::DeclarationName::getFromOpaqueInteger(diagnostic.getRawArg(0)).getAsIdentifierInfo();
    if (name) unknown_names.insert(name->getName().str());
  }
  if (level < clang::DiagnosticsEngine::Error || !first_error.empty()) return;
  llvm::SmallString<128> message;
  diagnostic.FormatDiagnostic(message);
  first_error = message.substr(0, 200);
  if (!diagnostic.hasSourceManager() || diagnostic.getLocation().isInvalid()) return;
  const clang::SourceManager& sources = diagnostic.getSourceManager();
  error_offset = sources.getFileOffset(sources.getFileLoc(diagnostic.getLocation()));
  error_line = sources.getPresumedLineNumber(diagnostic.getLocation());
}

std::shared_ptr<clang::CompilerInvocation> MakeInvocation(const Dialect& dialect,
                                                          const std::vector<std::string>& more_arguments) {
  const bool wide = dialect.address_bits == 64;
  const bool ptx = dialect.nvptx && dialect.leniency >= kVendorFeatures;
  // Only 3.0 can have the rest of 2.0 without the generic address space.
  const int lowest = dialect.generic ? 200 : dialect.version >= 200 ? 300 : 110;
  const int version = std::clamp(dialect.version, lowest, 300);
  std::string features = "-cl-ext=+all";
  if (!dialect.doubles) features += ",-cl_khr_fp64,-__opencl_c_fp64";
  if (!dialect.generic)
    features += ",-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue";
  std::vector<std::string> arguments = {
      "-triple",
      ptx ? fmt::format("nvptx{}-nvidia-nvcl", wide ? "64" : "") : fmt::format("spir{}", wide ? "64" : ""),
      "-x",
      "cl",
      fmt::format("-cl-std=CL{}.{}", version / 100, version / 10 % 10),
      features,
      "-fsyntax-only",
      "-fgnu-keywords",
      "-fno-spell-checking",
      "-ferror-limit",
      "20",
      "-Wno-everything",
      "-nostdsysteminc",
      "-nobuiltininc",
      kMainFile};
  if (dialect.single_constants) arguments.emplace_back("-cl-single-precision-constant");
  arguments.insert(arguments.end(), more_arguments.begin(), more_arguments.end());
  std::vector<const char*> words;
  words.reserve(arguments.size());
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  clang::DiagnosticsEngine quiet(new clang::DiagnosticIDs, new clang::DiagnosticOptions,
                                 new clang::IgnoringDiagConsumer);
  clang::CompilerInvocation::CreateFromArgs(*invocation, words, quiet);
  invocation->getDiagnosticOpts().ShowCarets = false;
  return invocation;
}

bool BelongsToTheLanguage(llvm::StringRef name) {
  for (const char* prefix : {"_", "cl_", "cles_", "CL_", "CLK_", "FP_"}) {
    if (name.starts_with(prefix)) return true;
  }
  static const llvm::StringSet<> declared = [] {
    llvm::StringSet<> names = {"inline", "kernel", "global", "local", "constant", "private", "restrict"};
    for (const llvm::StringRef header : {BaseHeader(), FullHeader()}) {
      for (llvm::StringRef line : llvm::split(header, '\n')) {
        if (line.consume_front("#define ")) {
          names.insert(line.take_while([](char c) { return clang::isAsciiIdentifierContinue(c); }));
        } else if (line.contains("__ovld")) {
          names.insert(line.split('(').first.rsplit(' ').second);
        }
      }
    }
    return names;
  }();
  return declared.contains(name);
}

ParsedUnit Parse(Unit& unit) {
  ParsedUnit parsed;
  for (Dialect& dialect = unit.dialect;; ++dialect.leniency) {
    dialect.generic |= dialect.leniency == kGenericPointers;
    Complaints complaints;
    parsed.ast = TryParse(unit, complaints);
    if (parsed.ast) return {std::move(parsed.ast), "", {}};
    if (dialect.leniency <= kVendorFeatures) {
      const SourcePlace place = unit.PlaceOf(complaints.error_offset, complaints.error_offset + 1);
      parsed.failure = fmt::format("Clang rejects line {}{}: {}", place.line,
                                   place.file.empty() ? "" : " of " + place.file, complaints.first_error);
      parsed.unknown_names = complaints.unknown_names;
    }
    if (dialect.leniency >= (dialect.generic ? kVendorFeatures : kGenericPointers)) return parsed;
  }
}

}  // namespace clsan
