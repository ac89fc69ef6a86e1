#include "analyzer/source/driver_macros.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Lex/MacroArgs.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>

#include "analyzer/source/compiler.h"

namespace clsan {
namespace {

constexpr const char* kCallMacro = "__clsan_call";
constexpr const char* kAnswerMacro = "__clsan_answer";
constexpr llvm::StringLiteral kFileMacros[] = {"__FILE__", "__FILE_NAME__", "__BASE_FILE__"};
// Clang counts these as every driver does, if the driver starts from 0.
constexpr llvm::StringLiteral kCounters[] = {"__COUNTER__", "__INCLUDE_LEVEL__"};
constexpr llvm::StringLiteral kClocks[] = {"__DATE__", "__TIME__", "__TIMESTAMP__"};

// It passes on the arguments twice: as they were written, and expanded.
std::string DefineCall(llvm::StringRef name) {
  return fmt::format("#define {0}(...) {1}({0}, #__VA_ARGS__, __VA_ARGS__)\n", name.str(), kCallMacro);
}

llvm::ArrayRef<clang::Token> ArgumentOf(const clang::MacroArgs& arguments, unsigned index) {
  const clang::Token* first = arguments.getUnexpArgument(index);
  return {first, clang::MacroArgs::getArgLength(first)};
}

}  // namespace

DriverMacros::DriverMacros(clang::Preprocessor& preprocessor, UnitWriter& writer, HeaderWatcher& headers,
                           llvm::StringSet<>& valued, Inquiry& inquiry)
    : preprocessor_(preprocessor), writer_(writer), headers_(headers), valued_(valued), inquiry_(inquiry) {
  clangs_own_ = {"FP_ILOGB0", "FP_ILOGBNAN"};
  for (llvm::StringRef line : llvm::split(preprocessor.getPredefines(), '\n')) {
    if (line.consume_front("#define ")) clangs_own_.insert(line.split(' ').first);
  }
}

std::string DriverMacros::Definitions() {
  std::string text = fmt::format("#define {}(name, written, ...) {}\n", kCallMacro, kAnswerMacro);
  for (const auto& entry : preprocessor_.getIdentifierTable()) {
    const std::string name = entry.getKey().str();
    if (!entry.getValue()->hasMacroDefinition() || name == "__LINE__" || name == "_Pragma") continue;
    const bool exists = !inquiry_.IsAnswered(name) || inquiry_.Ask(name);
    if (exists && llvm::is_contained(kCounters, name)) continue;
    text += fmt::format("#undef {}\n", name);
    if (!exists) continue;
    if (IsCompilerOperator(name)) text += DefineCall(name);
    if (llvm::is_contained(kFileMacros, name)) text += fmt::format("#define {} {}\n", name, kAnswerMacro);
    if (llvm::is_contained(kClocks, name)) text += fmt::format("#define {0} {0}\n", name);
  }
  // Before the first probe, this leads into the branches that have the source's other questions.
  if (!inquiry_.IsAnswered("__OPENCL_VERSION__")) text += "#define __OPENCL_VERSION__ 120\n";

  const llvm::Regex has_identifier("(^|[^A-Za-z0-9_.])[A-Za-z_]");
  for (const auto& [name, value] : inquiry_.answers) {
    if (!value || !clang::isValidAsciiIdentifier(name) ||
        preprocessor_.getIdentifierInfo(name)->hasMacroDefinition())
      continue;
    const bool is_renamed =
        *value != name && value->starts_with('_') && clang::isValidAsciiIdentifier(*value);
    // The analyzer knows samplers and fences by the values that Clang gives their constants.
    const bool is_plain = !has_identifier.match(*value) && !name.starts_with("CLK_");
    if (is_renamed) renamed_from_[*value] = name;
    if (*value == name && (valued_.contains(name) || IsCompilerOperator(name))) {
      text += DefineCall(name);
    } else if (is_plain || is_renamed || valued_.contains(name)) {
      text += fmt::format("#define {} {}\n", name, *value);
    } else {
      text += fmt::format("#define {0} {0}\n", name);
      kept_as_names_.insert(name);
    }
  }
  return text;
}

bool DriverMacros::IsPredefined(const clang::MacroInfo& macro) const {
  return macro.isBuiltinMacro() ||
         preprocessor_.getSourceManager().isWrittenInBuiltinFile(macro.getDefinitionLoc());
}

void DriverMacros::Test(const std::string& name) {
  if (!undefined_.contains(name)) inquiry_.Ask(name);
}

void DriverMacros::Test(const clang::Token& name, const clang::MacroDefinition& macro) {
  const llvm::StringRef text = name.getIdentifierInfo()->getName();
  if (!macro || (text.starts_with("__") && IsPredefined(*macro.getMacroInfo()))) Test(text.str());
}

void DriverMacros::NeedValue(const clang::IdentifierInfo& name) {
  const clang::MacroInfo* macro = preprocessor_.getMacroInfo(&name);
  if (macro && kept_as_names_.contains(name.getName()) && IsPredefined(*macro))
    inquiry_.must_repeat |= valued_.insert(name.getName()).second;
}

std::string DriverMacros::Spell(const clang::Token& token) {
  if (token.is(clang::tok::identifier)) {
    const clang::IdentifierInfo& name = *token.getIdentifierInfo();
    if (clangs_own_.contains(name.getName())) {
      Test(name.getName().str());
      NeedValue(name);
    }
    const auto renamed = renamed_from_.find(name.getName());
    if (renamed != renamed_from_.end() && token.getLocation().isMacroID() &&
        !undefined_.contains(renamed->second))
      return renamed->second;
  }
  return preprocessor_.getSpelling(token);
}

// An operand that came through another macro has been expanded, so the driver's macros have been too.
void DriverMacros::WatchOperands(const clang::MacroInfo& macro, const clang::MacroArgs& arguments) {
  const llvm::ArrayRef<clang::Token> body = macro.tokens();
  for (size_t i = 0; i < body.size(); ++i) {
    const bool is_quoted = i > 0 && body[i - 1].is(clang::tok::hash);
    const bool is_pasted = (i > 0 && body[i - 1].is(clang::tok::hashhash)) ||
                           (i + 1 < body.size() && body[i + 1].is(clang::tok::hashhash));
    const int parameter = is_quoted || is_pasted ? macro.getParameterNum(body[i].getIdentifierInfo()) : -1;
    if (parameter < 0) continue;
    for (const clang::Token& token : ArgumentOf(arguments, parameter)) {
      const clang::IdentifierInfo* name = token.getIdentifierInfo();
      if (!name || !token.getLocation().isMacroID()) continue;
      // A function-like macro that is not called stays as it is. An argument ends with an eof token.
      const auto answer = inquiry_.answers.find(name->getName().str());
      const bool is_function = answer != inquiry_.answers.end() && answer->second == answer->first;
      if (!is_function || std::next(&token)->is(clang::tok::l_paren)) NeedValue(*name);
      // Pasting is common, and with a vendor's macro in it the result is a name that the parser rejects.
      if (!name->hasMacroDefinition() && (is_quoted || BelongsToTheLanguage(name->getName())))
        Test(name->getName().str());
    }
  }
}

std::string DriverMacros::AnswerCall(const clang::MacroArgs& arguments) {
  const auto text_of = [&](unsigned index) {
    std::string text;
    for (const clang::Token& token : ArgumentOf(arguments, index))
      text += (token.hasLeadingSpace() && !text.empty() ? " " : "") + preprocessor_.getSpelling(token);
    return text;
  };
  const std::string name = text_of(0), quoted = text_of(1), expanded = text_of(2);
  const std::string written = quoted.substr(1, quoted.size() - 2);
  if (name == "__has_include_next") {
    inquiry_.GiveUp("the answer of __has_include_next depends on the driver", "use __has_include");
    return "0";
  }
  if (name == "__has_include") {
    const std::string& spelled = written.starts_with('<') ? written : expanded;
    return spelled.size() > 2 && headers_.Has(spelled) ? "1" : "0";
  }
  const bool is_macro =
      IsCompilerOperator(name) && written != expanded && clang::isValidAsciiIdentifier(written);
  return inquiry_
      .Ask(is_macro ? fmt::format("{0}({1})\n{1} {2}", name, written, expanded)
                    : fmt::format("{}({})", name, expanded))
      .value_or("0");
}

std::string DriverMacros::FileName(llvm::StringRef macro, clang::SourceLocation place) {
  const clang::SourceManager& sources = preprocessor_.getSourceManager();
  Test(macro.str());
  clang::PresumedLoc presumed = sources.getPresumedLoc(place);
  while (macro == "__BASE_FILE__" && presumed.getIncludeLoc().isValid())
    presumed = sources.getPresumedLoc(presumed.getIncludeLoc());
  // A name from #line belongs to no file.
  std::string name =
      presumed.getFileID().isValid() ? headers_.NameForDriver(presumed.getFileID()) : presumed.getFilename();
  if (macro == "__FILE_NAME__") name = llvm::sys::path::filename(name).str();
  return '"' + clang::Lexer::Stringify(name) + '"';
}

void DriverMacros::SetAnswer(const std::string& text) {
  clang::MacroInfo*& macro = answer_macros_[text];
  if (!macro) {
    clang::SourceManager& sources = preprocessor_.getSourceManager();
    const clang::FileID file = sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(text));
    clang::Lexer lexer(file, sources.getBufferOrFake(file), sources, preprocessor_.getLangOpts());
    std::vector<clang::Token> tokens;
    for (clang::Token token; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
      if (token.is(clang::tok::raw_identifier)) preprocessor_.LookUpIdentifierInfo(token);
      token.clearFlag(clang::Token::StartOfLine);
      tokens.push_back(token);
    }
    macro = preprocessor_.AllocateMacroInfo(sources.getLocForStartOfFile(file));
    macro->setTokens(tokens, preprocessor_.getPreprocessorAllocator());
  }
  preprocessor_.appendDefMacroDirective(preprocessor_.getIdentifierInfo(kAnswerMacro), macro);
}

void DriverMacros::MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro,
                                clang::SourceRange range, const clang::MacroArgs* arguments) {
  const llvm::StringRef text = name.getIdentifierInfo()->getName();
  const clang::MacroInfo& info = *macro.getMacroInfo();
  if (text == kCallMacro) {
    // Clang tells of those too late, and without their arguments.
    if (!arguments)
      return inquiry_.GiveUp("a condition among a macro's arguments asks about the compiler",
                             "move the #if out of the macro's arguments");
    return SetAnswer(AnswerCall(*arguments));
  }
  const bool is_call = info.getNumTokens() > 0 && info.getReplacementToken(0).getIdentifierInfo() ==
                                                      preprocessor_.getIdentifierInfo(kCallMacro);
  if (arguments && !is_call) return WatchOperands(info, *arguments);
  if (preprocessor_.isParsingIfOrElifDirective()) NeedValue(*name.getIdentifierInfo());
  if (!text.starts_with("__") || !IsPredefined(info)) return;
  if (llvm::is_contained(kFileMacros, text)) SetAnswer(FileName(text, range.getBegin()));
  if (llvm::is_contained(kCounters, text) && inquiry_.Ask(text.str()) != "0")
    inquiry_.GiveUp(fmt::format("the driver's {} does not start from 0", text.str()), "do without it");
}

void DriverMacros::MacroUndefined(const clang::Token& name, const clang::MacroDefinition&,
                                  const clang::MacroDirective*) {
  const std::string text = name.getIdentifierInfo()->getName().str();
  if (preprocessor_.getSourceManager().isWrittenInBuiltinFile(name.getLocation())) return;
  // It may be one of the driver's, which the source wants for a function of its own.
  if (undefined_.insert(text).second) writer_.WriteDirective("#undef " + text);
}

// This warning is how we learn of the names in a condition, so the source cannot switch it off.
void DriverMacros::PragmaDiagnostic(clang::SourceLocation place, llvm::StringRef, clang::diag::Severity,
                                    llvm::StringRef) {
  preprocessor_.getDiagnostics().setSeverity(clang::diag::warn_pp_undef_identifier,
                                             clang::diag::Severity::Warning, place);
}

// Other answers or other options may bring these conditions to life.
void DriverMacros::SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) {
  const clang::LangOptions& language = preprocessor_.getLangOpts();
  const std::string text =
      clang::Lexer::getSourceText({range, false}, preprocessor_.getSourceManager(), language).str();
  clang::Lexer lexer(range.getBegin(), language, text.data(), text.data(), text.data() + text.size());
  bool after_hash = false;
  bool in_condition = false;
  for (clang::Token token; !lexer.LexFromRawLexer(token);) {
    if (token.isAtStartOfLine()) in_condition = false;
    if (token.is(clang::tok::raw_identifier)) {
      const llvm::StringRef name = token.getRawIdentifier();
      if (in_condition && name != "defined" && clang::isValidAsciiIdentifier(name))
        inquiry_.spare.insert(name.str());
      in_condition |= after_hash && (name.starts_with("if") || name.starts_with("elif"));
    }
    after_hash = token.is(clang::tok::hash) && token.isAtStartOfLine();
  }
}

}  // namespace clsan
