#include "analyzer/source/header_search.h"

#include <clang/Lex/HeaderSearch.h>
#include <fmt/format.h>
#include <llvm/Support/Path.h>

#include "analyzer/source/compiler.h"
#include "common/hash.h"

namespace clsan {
namespace {

constexpr llvm::StringLiteral kEmbeddedFolder = "/<headers>/";
// Makes a relative path absolute, which ends Clang's search, without tying the analysis to one folder.
constexpr llvm::StringLiteral kHere = "/proc/self/cwd/";
constexpr const char* kUseOneHeader = "include the header by its full path";

class WatchedFiles : public llvm::vfs::ProxyFileSystem {
 public:
  explicit WatchedFiles(std::map<std::string, uint64_t>& seen)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), seen_(seen) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override {
    auto status = ProxyFileSystem::status(path);
    if (!status) seen_[NameForUser(path.str())] = 0;
    return status;
  }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const auto content = llvm::MemoryBuffer::getFile(path);
    seen_[NameForUser(path.str())] = content ? Hash((*content)->getBuffer()) : 0;
    return ProxyFileSystem::openFileForRead(path);
  }

 private:
  std::map<std::string, uint64_t>& seen_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> OpenFiles(const AnalysisRequest& request,
                                                          std::map<std::string, uint64_t>& seen) {
  // A folder that is gone holds no headers, and nor does this one.
  if (llvm::sys::fs::set_current_path(request.working_folder))
    std::ignore = llvm::sys::fs::set_current_path("/proc/self/fdinfo");
  const auto given = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(new WatchedFiles(seen));
  files->pushOverlay(given);
  given->addFile(kMainFile, 0, llvm::MemoryBuffer::getMemBuffer(request.source));
  for (const auto& [name, text] : request.headers)
    given->addFile(kEmbeddedFolder + name, 0, llvm::MemoryBuffer::getMemBuffer(text));
  return files;
}

std::vector<std::string> SearchArguments(const AnalysisRequest& request) {
  std::vector<std::string> arguments = {"-I", kEmbeddedFolder.drop_back().str()};
  for (const IncludeFolder& folder : request.include_folders)
    arguments.insert(arguments.end(), {"-I", folder.path});
  arguments.insert(arguments.end(), {"-I", "."});
  return arguments;
}

std::string NameForUser(llvm::StringRef path) {
  if (!path.consume_front(kEmbeddedFolder)) path.consume_front(kHere);
  return path.str();
}

std::string HeaderWatcher::PathOf(clang::FileID file) const {
  const auto entry = preprocessor_.getSourceManager().getFileEntryRefForID(file);
  return entry ? entry->getName().str() : "";
}

HeaderWatcher::Search HeaderWatcher::Look(llvm::StringRef name, bool angled) const {
  using Style = IncludeQuestion::Style;
  const bool in_header = found_by_.contains(current_);
  Search search{.name = name.str(), .includer = current_};
  if (!angled) search.style = in_header ? Style::kQuotedInHeader : Style::kQuotedInSource;
  const auto add = [&](std::string_view place, llvm::StringRef folder) {
    llvm::SmallString<128> path = folder;
    llvm::sys::path::append(path, name);
    if (!preprocessor_.getFileManager().getOptionalFileRef(path, true)) return false;
    search.candidates.push_back({std::string(place), folder.str(), path.str().str()});
    return true;
  };
  if (llvm::sys::path::is_absolute(name)) {
    search.is_certain = add("", "");
    return search;
  }
  search.is_certain = !angled && in_header && add("", llvm::sys::path::parent_path(PathOf(current_)));
  if (search.is_certain) return search;
  add(IncludeQuestion::kEmbedded, kEmbeddedFolder);
  for (const IncludeFolder& folder : request_.include_folders) add(folder.form, folder.path);
  add(IncludeQuestion::kWorkingFolder, ".");
  return search;
}

bool HeaderWatcher::IsAmbiguous(const Search& search) const {
  clang::FileManager& files = preprocessor_.getFileManager();
  return std::ranges::any_of(search.candidates, [&](const Candidate& other) {
    const std::string& first = search.candidates[0].path;
    if (files.getOptionalFileRef(first) == files.getOptionalFileRef(other.path)) return false;
    // Copies are as good as one file, unless they include their neighbours.
    const auto one = files.getBufferForFile(first), another = files.getBufferForFile(other.path);
    return !one || !another || (*one)->getBuffer() != (*another)->getBuffer() ||
           (*one)->getBuffer().contains("include");
  });
}

std::optional<HeaderWatcher::Choice> HeaderWatcher::AskDriver(const Search& search) {
  IncludeQuestion question{.style = search.style};
  for (const Candidate& candidate : search.candidates) question.places.push_back(candidate.place);
  if (question.places.front() == IncludeQuestion::kEmbedded &&
      question.places.back() == IncludeQuestion::kWorkingFolder)
    question.name = search.name;
  const auto answer = inquiry_.Ask(question.Text());
  if (!answer) {
    inquiry_.GiveUp(fmt::format("{} may be {} or {}, and the driver does not say which", search.name,
                                NameForUser(search.candidates.front().path),
                                search.candidates.size() > 1 ? NameForUser(search.candidates.back().path)
                                                             : "out of reach"),
                    kUseOneHeader);
  }
  if (!answer || answer->empty()) return std::nullopt;
  const Candidate& candidate = search.candidates.at(std::stoul(*answer));
  std::string prefix = answer->substr(answer->find(' ') + 1);
  if (prefix.starts_with(IncludeQuestion::kThatFolder)) {
    const bool is_working = candidate.place == IncludeQuestion::kWorkingFolder;
    prefix.replace(0, IncludeQuestion::kThatFolder.size(),
                   is_working ? request_.working_folder : llvm::StringRef(candidate.folder).rtrim('/').str());
  }
  return Choice{&candidate, prefix};
}

bool HeaderWatcher::Has(const std::string& spelled) {
  const Search search = Look(llvm::StringRef(spelled).drop_front().drop_back(), spelled.starts_with('<'));
  if (search.is_certain) return true;
  // It may be one of the driver's own.
  if (search.candidates.empty()) return inquiry_.Ask("__has_include(" + spelled + ")") == "1";
  return AskDriver(search).has_value();
}

std::string HeaderWatcher::NameForDriver(clang::FileID file) {
  const auto found = found_by_.find(file);
  if (found == found_by_.end()) return llvm::StringRef(inquiry_.Ask("__FILE__").value_or("")).trim('"').str();
  const Search& search = found->second;
  if (llvm::sys::path::is_absolute(search.name)) return search.name;
  if (search.is_certain)
    return llvm::sys::path::parent_path(NameForDriver(search.includer)).str() + "/" + search.name;
  const auto choice = search.candidates.empty() ? std::nullopt : AskDriver(search);
  if (!choice)
    inquiry_.GiveUp("the driver does not say what __FILE__ is in " + search.name, "set it with #line");
  return choice ? choice->prefix + search.name : "";
}

void HeaderWatcher::InclusionDirective(clang::SourceLocation, const clang::Token& directive,
                                       llvm::StringRef name, bool angled, clang::CharSourceRange,
                                       clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                                       const clang::Module*, bool, clang::SrcMgr::CharacteristicKind) {
  const bool is_next = directive.getIdentifierInfo()->isStr("include_next");
  latest_ = Look(name, angled || is_next);
  if (!file || !IsAmbiguous(latest_)) return;
  const std::string spelled = angled ? "<" + name.str() + ">" : '"' + name.str() + '"';
  if (is_next) {
    // Only -I folders have an order that all drivers share.
    if (!latest_.candidates.front().place.starts_with('-') ||
        !latest_.candidates.back().place.starts_with('-'))
      inquiry_.GiveUp("where #include_next " + spelled + " leads depends on the driver", kUseOneHeader);
    return;
  }
  const auto choice = AskDriver(latest_);
  if (!choice)
    return inquiry_.GiveUp("the driver takes " + spelled + " from a folder of its own", kUseOneHeader);
  const std::string& path = choice->candidate->path;
  if (preprocessor_.getFileManager().getOptionalFileRef(path) == file) return;
  choices_[{PathOf(current_), spelled}] = llvm::sys::path::is_absolute(path) ? path : kHere.str() + path;
  inquiry_.must_repeat = true;
}

void HeaderWatcher::LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                                     clang::SrcMgr::CharacteristicKind, clang::FileID,
                                     clang::SourceLocation) {
  current_ = file;
  if (reason == LexedFileChangeReason::EnterFile && !latest_.name.empty())
    found_by_[file] = std::exchange(latest_, {});
  clang::HeaderSearch& search = preprocessor_.getHeaderSearchInfo();
  for (const auto& [where, path] : choices_) search.AddIncludeAlias(where.second, "");
  for (const auto& [where, path] : choices_) {
    if (where.first == PathOf(file)) search.AddIncludeAlias(where.second, path);
  }
}

// Clang would stop here, though the branch may be one that the driver does not take.
bool HeaderWatcher::FileNotFound(llvm::StringRef name) {
  inquiry_.GiveUp(fmt::format("the header {} is not in the working folder or any -I folder", name.str()),
                  "name its folder with -I, and keep it there until the build has returned");
  return true;
}

}  // namespace clsan
