#include "analyzer/source/unit_writer.h"

#include "analyzer/source/compiler.h"

namespace clsan {

// Where the last origin also explains this token, pads the text up to it.
bool UnitWriter::Continues(const Unit::Origin& origin, size_t spelled_length) {
  if (!in_run_) return false;
  const Unit::Origin& last = unit_.origins.back();
  if (last.file != origin.file || last.line != origin.line || last.macro_length != origin.macro_length)
    return false;
  if (origin.macro_length) {
    if (last.file_offset == origin.file_offset) unit_.text += ' ';
    return last.file_offset == origin.file_offset;
  }
  const size_t reached = last.file_offset + unit_.text.size() - last.offset;
  if (origin.file_offset < reached || origin.file_offset - reached > spelled_length + 16) return false;
  unit_.text.append(origin.file_offset - reached, ' ');
  return true;
}

void UnitWriter::Write(const clang::Token& token, const std::string& spelling) {
  const clang::SourceManager& sources = preprocessor_.getSourceManager();
  // A macro's arguments are shown where they were written, and its body where it was invoked.
  clang::SourceLocation written = token.getLocation();
  while (sources.isMacroArgExpansion(written)) written = sources.getImmediateSpellingLoc(written);
  const clang::SourceLocation begin = sources.getFileLoc(written);
  clang::SourceLocation end = written;
  while (end.isMacroID()) {
    end = sources.isMacroArgExpansion(end) ? sources.getImmediateSpellingLoc(end)
                                           : sources.getImmediateExpansionRange(end).getEnd();
  }
  const auto [file_id, offset] = sources.getDecomposedLoc(begin);
  uint32_t macro_length = 0;
  if (token.getLocation().isMacroID() || token.needsCleaning()) {
    const bool ordered = sources.getFileID(end) == file_id && sources.getFileOffset(end) >= offset;
    if (!ordered) end = begin;
    macro_length = sources.getFileOffset(end) - offset +
                   std::max(1U, clang::Lexer::MeasureTokenLength(end, sources, preprocessor_.getLangOpts()));
  }

  const llvm::StringRef content = sources.getBufferData(file_id);
  const auto [file, new_file] = files_.try_emplace(content.data(), unit_.files.size());
  if (new_file) unit_.files.push_back(content.str());
  const clang::PresumedLoc presumed = sources.getPresumedLoc(begin);
  Unit::Origin origin{0, file->second, offset, macro_length, 0, presumed.getLine()};
  if (!Continues(origin, spelling.size())) {
    const std::string name = presumed.getFilename();
    const auto [known, new_name] = names_.try_emplace(name, unit_.names.size());
    if (new_name) unit_.names.push_back(name == kMainFile ? "" : name);
    unit_.text += in_run_ && unit_.origins.back().line == origin.line ? ' ' : '\n';
    origin.offset = unit_.text.size();
    origin.name = known->second;
    unit_.origins.push_back(origin);
  }
  unit_.text += spelling;
  in_run_ = true;
}

void UnitWriter::WriteDirective(const std::string& line) {
  unit_.text += "\n" + line + "\n";
  in_run_ = false;
}

}  // namespace clsan
