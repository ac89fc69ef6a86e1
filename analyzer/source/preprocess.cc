#include "analyzer/source/preprocess.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/format.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/VirtualFileSystem.h>

#include "analyzer/source/compiler.h"
#include "analyzer/source/unit_writer.h"
#include "common/hash.h"

namespace clsan {
namespace {

constexpr size_t kMaxExpandedBytes = 4 * kMaxSourceBytes;
constexpr llvm::StringLiteral kEmbeddedFolder = "/<headers>";

// Notes every file that was looked for, so that the layer can tell when an analysis is out of date.
class WatchedFiles : public llvm::vfs::ProxyFileSystem {
 public:
  explicit WatchedFiles(std::map<std::string, uint64_t>& seen)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), seen_(seen) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    auto status = ProxyFileSystem::status(path);
    if (!status) seen_[path.str()] = 0;
    return status;
  }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const auto content = llvm::MemoryBuffer::getFile(path);
    seen_[path.str()] = content ? Hash((*content)->getBuffer()) : 0;
    return ProxyFileSystem::openFileForRead(path);
  }

 private:
  std::map<std::string, uint64_t>& seen_;
};

class PassPragma : public clang::PragmaHandler {
 public:
  PassPragma(UnitWriter& writer, std::string space) : writer_(writer), space_(std::move(space)) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer,
                    clang::Token& token) override {
    // Extension names are macros too, and must stay as they are.
    const bool expands =
        !space_.empty() || !llvm::is_contained({"OPENCL", "STDC"}, preprocessor.getSpelling(token));
    std::string line = "#pragma " + space_;
    while (token.isNot(clang::tok::eod)) {
      line += " " + preprocessor.getSpelling(token);
      expands ? preprocessor.Lex(token) : preprocessor.LexUnexpandedToken(token);
    }
    writer_.WriteDirective(line);
  }

 private:
  UnitWriter& writer_;
  std::string space_;
};

// The names whose definition the source asks about without having defined them.
struct TestedNames {
  std::set<std::string> live, skipped, own;
};

class MacroWatcher : public clang::PPCallbacks {
 public:
  MacroWatcher(clang::Preprocessor& preprocessor, UnitWriter& writer, TestedNames& names)
      : preprocessor_(preprocessor), writer_(writer), names_(names) {}

  void Ifdef(clang::SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  void Ifndef(clang::SourceLocation, const clang::Token& name, const clang::MacroDefinition& macro) override {
    Test(name, macro);
  }
  void Defined(const clang::Token& name, const clang::MacroDefinition& macro, clang::SourceRange) override {
    Test(name, macro);
  }
  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition&,
                      const clang::MacroDirective*) override {
    if (!preprocessor_.getSourceManager().isWrittenInBuiltinFile(name.getLocation())) {
      // It may be one of the driver's, which the source wants for a function of its own.
      if (names_.own.insert(NameOf(name)).second) writer_.WriteDirective("#undef " + NameOf(name));
    }
  }

  // Asking about these as well saves later probes, when other options make them live.
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) override {
    const std::string text = clang::Lexer::getSourceText({range, false}, preprocessor_.getSourceManager(),
                                                         preprocessor_.getLangOpts())
                                 .str();
    clang::Lexer lexer(range.getBegin(), preprocessor_.getLangOpts(), text.data(), text.data(),
                       text.data() + text.size());
    bool after_hash = false;
    bool in_condition = false;
    for (clang::Token token; !lexer.LexFromRawLexer(token);) {
      if (token.isAtStartOfLine()) in_condition = false;
      if (token.is(clang::tok::raw_identifier)) {
        if (in_condition && token.getRawIdentifier() != "defined")
          names_.skipped.insert(token.getRawIdentifier().str());
        in_condition |=
            after_hash && (token.getRawIdentifier().starts_with("if") || token.getRawIdentifier() == "elif");
      }
      after_hash = token.is(clang::tok::hash) && token.isAtStartOfLine();
    }
  }

 private:
  static std::string NameOf(const clang::Token& name) { return name.getIdentifierInfo()->getName().str(); }
  void Test(const clang::Token& name, const clang::MacroDefinition& macro) {
    if (!macro && !names_.own.contains(NameOf(name))) names_.live.insert(NameOf(name));
  }

  clang::Preprocessor& preprocessor_;
  UnitWriter& writer_;
  TestedNames& names_;
};

class Expand : public clang::PreprocessorFrontendAction {
 public:
  Expand(std::string predefines, Unit& unit, TestedNames& names)
      : predefines_(std::move(predefines)), unit_(unit), names_(names) {}

 private:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    writer_.emplace(preprocessor, unit_);
    preprocessor.setPredefines(predefines_);
    preprocessor.addPPCallbacks(std::make_unique<MacroWatcher>(preprocessor, *writer_, names_));
    for (const char* space : {"", "clang", "GCC"})
      preprocessor.AddPragmaHandler(space, new PassPragma(*writer_, space));
    preprocessor.EnterMainSourceFile();
    clang::Token token;
    for (preprocessor.Lex(token); token.isNot(clang::tok::eof) && unit_.text.size() <= kMaxExpandedBytes;
         preprocessor.Lex(token)) {
      if (!token.isAnnotation()) writer_->Write(token);
    }
    unit_.text += '\n';
    // Clang's own function-like built-ins cannot be asked about.
    std::erase_if(names_.skipped, [&](const std::string& name) {
      const clang::MacroInfo* macro = preprocessor.getMacroInfo(preprocessor.getIdentifierInfo(name));
      return macro && macro->isBuiltinMacro();
    });
  }

  std::string predefines_;
  Unit& unit_;
  TestedNames& names_;
  std::optional<UnitWriter> writer_;
};

struct Settings {
  std::string predefines;
  std::vector<std::string> arguments = {"-Wundef", "-I", kEmbeddedFolder.str()};
};

Settings ReadOptions(const AnalysisRequest& request) {
  Settings settings;
  // A driver's macro that is more than numbers means something only to that driver, so it stays a name.
  const llvm::Regex has_identifier("(^|[^A-Za-z0-9_.])[A-Za-z_]");
  for (const char* name : {"__FILE__", "__DATE__", "__TIME__"})
    settings.predefines += fmt::format("#undef {0}\n#define {0} {0}\n", name);
  for (const auto& [name, value] : request.macros) {
    if (value)
      settings.predefines +=
          fmt::format("#define {} {}\n", name, has_identifier.match(*value) ? name : *value);
  }
  for (const std::string& option : request.options) {
    const std::string value = option.substr(std::min<size_t>(2, option.size()));
    if (option.starts_with("-D")) {
      const size_t equals = value.find('=');
      settings.predefines += fmt::format("#define {} {}\n", value.substr(0, equals),
                                         equals == std::string::npos ? "1" : value.substr(equals + 1));
    } else if (option.starts_with("-U")) {
      settings.predefines += fmt::format("#undef {}\n", value);
    } else if (option.starts_with("-I")) {
      settings.arguments.insert(settings.arguments.end(), {"-I", value});
    } else if (option.starts_with("-include")) {
      settings.predefines += fmt::format("#include \"{}\"\n", option.substr(8));
    }
  }
  settings.arguments.insert(settings.arguments.end(), {"-I", "."});
  return settings;
}

Dialect DialectOf(const AnalysisRequest& request) {
  const auto value = [&](const char* name) {
    const auto found = request.macros.find(name);
    return found == request.macros.end() ? std::nullopt : found->second;
  };
  Dialect dialect;
  llvm::StringRef(value("__OPENCL_C_VERSION__").value_or("120")).getAsInteger(10, dialect.version);
  dialect.address_bits = request.address_bits;
  dialect.generic = value("__clsan_has_generic") == "1";
  dialect.doubles = value("cl_khr_fp64") || value("cl_amd_fp64");
  dialect.single_constants = llvm::is_contained(request.options, "-cl-single-precision-constant");
  dialect.nvptx = value("__NVPTX__").has_value();
  return dialect;
}

std::vector<std::string> Unanswered(const std::set<std::string>& names, const MacroValues& answers) {
  // No driver defines a program's include guards, and each probe costs a build.
  const llvm::Regex include_guard("_(H|HPP|CL|INCLUDED)_*$");
  std::vector<std::string> unanswered;
  std::ranges::copy_if(names, std::back_inserter(unanswered), [&](const std::string& name) {
    return !answers.contains(name) && !include_guard.match(name);
  });
  return unanswered;
}

}  // namespace

Unit Preprocess(const AnalysisRequest& request, Analysis& analysis) {
  Unit unit{.dialect = DialectOf(request)};
  const auto given = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto files =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(new WatchedFiles(analysis.files));
  files->pushOverlay(given);
  given->addFile(kMainFile, 0, llvm::MemoryBuffer::getMemBuffer(request.source));
  for (const auto& [name, text] : request.headers)
    given->addFile(kEmbeddedFolder + "/" + name, 0, llvm::MemoryBuffer::getMemBuffer(text));

  const Settings settings = ReadOptions(request);
  Complaints complaints;
  TestedNames names;
  Expand action(settings.predefines, unit, names);
  clang::CompilerInstance compiler;
  compiler.setInvocation(MakeInvocation(unit.dialect, settings.arguments));
  compiler.createDiagnostics(&complaints, false);
  compiler.createFileManager(files);
  compiler.ExecuteAction(action);
  for (std::string& name : unit.names) {
    if (name.starts_with(kEmbeddedFolder)) name.erase(0, kEmbeddedFolder.size() + 1);
  }

  names.live.merge(complaints.unknown_names);
  if (!Unanswered(names.live, request.macros).empty()) {
    names.live.merge(names.skipped);
    analysis.unknown_macros = Unanswered(names.live, request.macros);
  } else if (!complaints.first_error.empty()) {
    analysis.failure = fmt::format("Clang's preprocessor rejects line {}: {}", complaints.error_line,
                                   complaints.first_error);
  } else if (unit.text.size() > kMaxExpandedBytes) {
    analysis.failure = fmt::format("the source expands to over {} MB", kMaxExpandedBytes >> 20);
  }
  return unit;
}

}  // namespace clsan
