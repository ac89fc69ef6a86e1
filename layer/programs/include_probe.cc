#include "layer/programs/include_probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "layer/programs/build_options.h"
#include "layer/programs/probe_answer.h"
#include "support/os/files.h"

namespace clsan {
namespace {

// Nothing is written to the working folder. The header's name leads out of it instead, as in
// ../work/../../../tmp/x/probe.h, and each stand-in lies so deep that the same name stays within its own
// tree.
class StandIns {
 public:
  explicit StandIns(const IncludeQuestion& question) : name_(question.name) {
    std::string root = std::filesystem::canonical(std::filesystem::temp_directory_path()) / "clsan-XXXXXX";
    if (!mkdtemp(root.data()))
      throw std::filesystem::filesystem_error("mkdtemp", {errno, std::generic_category()});
    root_ = root;
    if (!name_.empty()) return;
    name_ = "clsan_probe.h";
    if (question.places.back() != IncludeQuestion::kWorkingFolder) return;
    std::filesystem::path way_out = working_.has_filename() ? ".." / working_.filename() : "";
    for ([[maybe_unused]] const auto& step : working_.relative_path()) {
      way_out /= "..";
      depth_ /= "d";
    }
    name_ = way_out / root_.relative_path() / name_;
  }
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() {
    std::error_code error;
    std::filesystem::remove_all(root_, error);
  }

  const std::string& name() const { return name_; }
  const std::filesystem::path& working() const { return working_; }
  std::filesystem::path Folder(size_t index) const { return root_ / std::to_string(index) / depth_ / "f"; }
  // Makes the header's name lead from `folder` to a file with this text.
  void Put(const std::filesystem::path& folder, const std::string& text) const {
    const std::filesystem::path path = (folder / name_).lexically_normal();
    if (folder != working_) {
      std::filesystem::create_directories(folder);
      std::filesystem::create_directories(folder.parent_path() / working_.filename());
    }
    Write(path, text);
  }
  void Write(const std::filesystem::path& path, const std::string& text) const {
    if (!path.string().starts_with(root_.string() + "/"))
      throw std::filesystem::filesystem_error("outside", std::make_error_code(std::errc::invalid_argument));
    std::filesystem::create_directories(path.parent_path());
    if (!ReplaceFile(path, text))
      throw std::filesystem::filesystem_error("write", {errno, std::generic_category()});
  }

 private:
  std::filesystem::path working_ = std::filesystem::current_path();
  std::filesystem::path root_, depth_;
  std::string name_;
};

std::string MarkedHeader(size_t index) {
  return fmt::format("#define CLSAN_FOUND\n{}\"{} \" __FILE__;\n", kAnswerIs, index);
}

std::optional<std::string> IncludeAmong(const DriverProbe& probe, const IncludeQuestion& question) {
  const StandIns stand_ins(question);
  const std::string& name = stand_ins.name();
  std::string options;
  std::map<std::string, std::string> embedded;
  std::vector<std::string> folders(question.places.size());
  for (size_t i = 0; i < question.places.size(); ++i) {
    const std::string& place = question.places[i];
    if (place == IncludeQuestion::kEmbedded) {
      embedded[name] = MarkedHeader(i);
    } else if (place == IncludeQuestion::kWorkingFolder) {
      folders[i] = stand_ins.working();
      if (question.name.empty()) stand_ins.Put(folders[i], MarkedHeader(i));
    } else {
      BuildOption option{.text = place};
      const std::string first = OptionForm::Placeholder(0);
      option.text.replace(place.find(first), first.size(), stand_ins.Folder(i));
      options += option.text + " ";
      folders[i] = option.Plain().substr(2);
      stand_ins.Put(folders[i], MarkedHeader(i));
    }
  }

  const bool angled = question.style == IncludeQuestion::Style::kAngled;
  // With the header's real name, the working folder's is the one that has no mark.
  const std::string unmarked = question.name.empty() ? "" : fmt::format("{} ./{}", folders.size() - 1, name);
  std::string source = fmt::format(
      "#ifndef __has_include\n#include {0}\n#elif __has_include({0})\n#include {0}\n#endif\n"
      "#ifndef CLSAN_FOUND\n{2}\"{1}\";\n#endif\n",
      angled ? "<" + name + ">" : '"' + name + '"', unmarked, kAnswerIs);
  if (question.style == IncludeQuestion::Style::kQuotedInHeader) {
    const std::filesystem::path outer = stand_ins.Folder(folders.size()) / "clsan_outer.h";
    stand_ins.Write(outer, source);
    source = fmt::format("#include \"{}\"\n", outer.string());
  }

  auto answer = probe.Run(source, options, 16384, embedded);
  if (!answer || answer->empty()) return answer;
  if (answer->ends_with(name)) answer->resize(answer->size() - name.size());
  const std::string& folder = folders.at(std::stoul(*answer));
  const size_t prefix = answer->find(' ') + 1;
  if (!folder.empty() && answer->compare(prefix, folder.size(), folder) == 0)
    answer->replace(prefix, folder.size(), IncludeQuestion::kThatFolder);
  return answer;
}

}  // namespace

std::optional<std::string> ProbeInclude(const DriverProbe& probe, const IncludeQuestion& question) {
  try {
    return IncludeAmong(probe, question);
  } catch (const std::filesystem::filesystem_error&) {
    return std::nullopt;
  }
}

}  // namespace clsan
