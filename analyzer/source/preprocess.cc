#include "analyzer/source/preprocess.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Pragma.h>
#include <fmt/format.h>

#include "analyzer/source/compiler.h"
#include "analyzer/source/driver_macros.h"

namespace clsan {
namespace {

constexpr size_t kMaxExpandedBytes = 4 * kMaxSourceBytes;

class PassPragma : public clang::PragmaHandler {
 public:
  PassPragma(UnitWriter& writer, DriverMacros& macros, std::string space)
      : writer_(writer), macros_(macros), space_(std::move(space)) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer,
                    clang::Token& token) override {
    // Extension names are macros too, and must stay as they are.
    const bool expands =
        !space_.empty() || !llvm::is_contained({"OPENCL", "STDC"}, preprocessor.getSpelling(token));
    std::string line = "#pragma " + space_;
    while (token.isNot(clang::tok::eod)) {
      line += " " + (expands ? macros_.Spell(token) : preprocessor.getSpelling(token));
      expands ? preprocessor.Lex(token) : preprocessor.LexUnexpandedToken(token);
    }
    writer_.WriteDirective(line);
  }

 private:
  UnitWriter& writer_;
  DriverMacros& macros_;
  std::string space_;
};

// What each pass hands to the next.
struct Lessons {
  llvm::StringSet<> valued_macros;
  HeaderChoices header_choices;
};

// -D, -U and -include as directives.
std::string DirectivesOf(const std::vector<std::string>& options, Inquiry& inquiry) {
  std::string definitions, includes;
  for (const llvm::StringRef option : options) {
    if (option.starts_with("-include")) includes += fmt::format("#include \"{}\"\n", option.substr(8).str());
    if (!option.starts_with("-D") && !option.starts_with("-U")) continue;
    const auto [head, value] = option.substr(2).split('=');
    // If the driver defines it too, the layer finds out which of the two wins.
    const std::string name = head.split('(').first.trim().str();
    if (BelongsToTheLanguage(name)) inquiry.Ask(name);
    if (clang::isValidAsciiIdentifier(name)) inquiry.spare.insert(name);
    // The comment keeps a closing backslash from joining two lines.
    definitions += option.starts_with("-U") ? fmt::format("#undef {}\n", name)
                                            : fmt::format("#define {} {}/**/\n", head.str(),
                                                          option.contains('=') ? value.str() + " " : "1");
  }
  return definitions + includes;
}

class Expand : public clang::PreprocessorFrontendAction {
 public:
  Expand(const AnalysisRequest& request, Lessons& lessons, Inquiry& inquiry, Complaints& complaints,
         Unit& unit)
      : request_(request), lessons_(lessons), inquiry_(inquiry), complaints_(complaints), unit_(unit) {}

 private:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    writer_.emplace(preprocessor, unit_);
    auto* headers = new HeaderWatcher(preprocessor, request_, lessons_.header_choices, inquiry_);
    preprocessor.addPPCallbacks(std::unique_ptr<clang::PPCallbacks>(headers));
    auto* macros = new DriverMacros(preprocessor, *writer_, *headers, lessons_.valued_macros, inquiry_);
    preprocessor.addPPCallbacks(std::unique_ptr<clang::PPCallbacks>(macros));
    preprocessor.setPredefines(macros->Definitions() + DirectivesOf(request_.options, inquiry_));
    for (const char* space : {"", "clang", "GCC"})
      preprocessor.AddPragmaHandler(space, new PassPragma(*writer_, *macros, space));

    for (const std::string& name : request_.added_macros) unit_.text += "#undef " + name + "\n";
    preprocessor.EnterMainSourceFile();
    clang::Token token;
    for (preprocessor.Lex(token); token.isNot(clang::tok::eof) && unit_.text.size() <= kMaxExpandedBytes;
         preprocessor.Lex(token)) {
      if (!token.isAnnotation()) writer_->Write(token, macros->Spell(token));
    }
    unit_.text += '\n';
    for (const std::string& name : complaints_.unknown_names) macros->Test(name);
  }

  const AnalysisRequest& request_;
  Lessons& lessons_;
  Inquiry& inquiry_;
  Complaints& complaints_;
  Unit& unit_;
  std::optional<UnitWriter> writer_;
};

Dialect DialectOf(const AnalysisRequest& request, Inquiry& inquiry) {
  Dialect dialect;
  llvm::StringRef(inquiry.Ask("__OPENCL_C_VERSION__").value_or("120")).getAsInteger(10, dialect.version);
  dialect.address_bits = request.address_bits;
  dialect.generic = inquiry.Ask("__clsan_has_generic") == "1";
  dialect.doubles = inquiry.Ask("cl_khr_fp64") || inquiry.Ask("cl_amd_fp64");
  dialect.single_constants = llvm::is_contained(request.options, "-cl-single-precision-constant");
  dialect.assumes_finite = llvm::is_contained(request.options, "-cl-fast-relaxed-math") ||
                           llvm::is_contained(request.options, "-cl-finite-math-only");
  dialect.nvptx = inquiry.Ask("__NVPTX__").has_value();
  if (inquiry.Ask("__cplusplus"))
    inquiry.GiveUp("it is C++ for OpenCL", "build the kernel from OpenCL C source while checking");
  return dialect;
}

Unit RunPass(const AnalysisRequest& request, Lessons& lessons, Inquiry& inquiry,
             std::map<std::string, uint64_t>& seen_files) {
  Unit unit{.dialect = DialectOf(request, inquiry)};
  std::vector<std::string> arguments = SearchArguments(request);
  arguments.insert(arguments.end(), {"-Wundef", "-Wsystem-headers"});
  Complaints complaints;
  Expand action(request, lessons, inquiry, complaints, unit);
  clang::CompilerInstance compiler;
  compiler.setInvocation(MakeInvocation(unit.dialect, arguments));
  compiler.createDiagnostics(&complaints, false);
  compiler.createFileManager(OpenFiles(request, seen_files));
  compiler.ExecuteAction(action);
  for (std::string& name : unit.names) name = NameForUser(name);

  if (!complaints.first_error.empty()) {
    inquiry.GiveUp(fmt::format("Clang's preprocessor rejects line {}: {}", complaints.error_line,
                               complaints.first_error),
                   "");
  }
  if (unit.text.size() > kMaxExpandedBytes)
    inquiry.GiveUp(fmt::format("the source expands to over {} MB", kMaxExpandedBytes >> 20), "");
  return unit;
}

}  // namespace

Unit Preprocess(const AnalysisRequest& request, Analysis& analysis) {
  constexpr int kMaxPasses = 32;
  Lessons lessons;
  for (int pass = 1;; ++pass) {
    Inquiry inquiry{.answers = request.macros};
    Unit unit = RunPass(request, lessons, inquiry, analysis.files);
    if (inquiry.must_repeat && pass < kMaxPasses) continue;
    if (inquiry.must_repeat)
      inquiry.GiveUp("its macros and headers depend on the driver in too many ways", "");
    if (inquiry.open.empty()) {
      analysis.failure = inquiry.failure;
      analysis.remedy = inquiry.remedy;
      return unit;
    }
    // An IncludeQuestion has a probe of its own, so nothing rides along with it.
    if (!std::ranges::all_of(inquiry.open, IncludeQuestion::Is)) {
      for (const std::string& question : inquiry.spare) inquiry.Ask(question);
    }
    analysis.unknown_macros.assign(inquiry.open.begin(), inquiry.open.end());
    return unit;
  }
}

}  // namespace clsan
