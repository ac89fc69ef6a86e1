// clsan [options] PROGRAM [ARGUMENTS...]: runs a program under the layer, and sums up.
#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <filesystem>

#include "common/text.h"
#include "support/os/files.h"
#include "support/os/foreground.h"
#include "support/os/process.h"
#include "support/os/self.h"
#include "support/os/shared_memory.h"
#include "support/report/ledger.h"
#include "support/report/rules.h"
#include "support/report/suppressions.h"
#include "tools/installation.h"
#include "tools/launcher/environment.h"
#include "tools/launcher/sarif.h"

namespace clsan {
namespace {

enum Status : uint8_t { kFindings = 1, kUsage = 2, kNeverLoaded = 3, kCannotRun = 126, kNotFound = 127 };

struct Request {
  std::vector<std::string> command;
  std::string options = "rebuild_binaries=1:" + Environment("CLSAN_OPTIONS");
  std::string sarif, write_suppressions, explain;
  bool list_rules = false, list_options = false;
};

void Complain(std::string_view text) { WriteToStderr(fmt::format("clsan: {}\n", Printable(text))); }

void DefineFlags(CLI::App& app, Request& request) {
  app.positionals_at_end();
  app.get_formatter()->column_width(36);
  app.footer(
      "Each option but the first five is also a key of CLSAN_OPTIONS=key=value:key=value.\n"
      "Exit status: the program's own if it failed; else 1 after errors, 2 for bad usage, 3 if the layer "
      "never loaded.");
  app.add_option("--sarif", request.sarif, "Write the findings to this file as SARIF 2.1.0")
      ->type_name("PATH");
  app.add_option("--write-suppressions", request.write_suppressions,
                 "Add a suppression for each finding to this file")
      ->type_name("PATH");
  app.add_flag("--list-rules", request.list_rules, "List the rules");
  app.add_flag("--list-options", request.list_options, "List the keys of CLSAN_OPTIONS");
  app.add_option("--explain", request.explain, "Explain a rule")->type_name("RULE");
  for (const OptionInfo& option : AllOptions()) {
    std::string names = "--" + std::string(option.key);
    std::ranges::replace(names, '_', '-');
    const std::string help = fmt::format("{}{}", option.help,
                                         option.default_value.empty() || option.is_switch()
                                             ? ""
                                             : fmt::format(" (default: {})", option.default_value));
    if (option.key.contains('_')) names += ",--" + std::string(option.key);
    CLI::Option* flag =
        option.is_switch()
            ? app.add_flag(names, help)
            : app.add_option(names, CLI::callback_t(), help)->type_name(std::string(option.values));
    flag->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)->each([&](const std::string& value) {
      request.options += ":" + FormatOption(option.key, value);
    });
  }
  app.set_version_flag("--version", "clsan " CLSAN_VERSION);
  app.add_option("command", request.command, "The program and its arguments")->type_name("PROGRAM");
}

// The lists are the tables of the manual.
int PrintReference(const Request& request) {
  if (request.list_rules) {
    fmt::print("| Rule | Severity | What it requires |\n|---|---|---|\n");
    for (const Rule* rule : AllRules())
      fmt::print("| `{}` | {} | {} |\n", rule->name, Name(rule->severity), rule->requirement);
  } else if (request.list_options) {
    fmt::print("| Key | Values | Default | Meaning |\n|---|---|---|---|\n");
    for (const OptionInfo& option : AllOptions()) {
      fmt::print("| `{}` | {} | {} | {} |\n", option.key, fmt::join(Split(option.values, '|'), ", "),
                 option.default_value, option.help);
    }
  } else if (const Rule* rule = FindRule(request.explain)) {
    fmt::print("{} ({})\n  {}\n  To leave it out, put this line in a suppression file: rule: {}\n",
               rule->name, Name(rule->severity), rule->requirement, rule->name);
  } else {
    Complain(fmt::format("there is no rule '{}'; --list-rules names them", request.explain));
    return kUsage;
  }
  return 0;
}

void ExplainAbsence(const Journal& journal) {
  Complain("the layer never loaded, so nothing was checked");
  const auto explain = [](std::string_view cause, std::string_view remedy) {
    WriteToStderr(fmt::format("  cause      {}\n  remedy     {}\n", cause, remedy));
  };
  if (journal.saw_linked_loader) {
    explain("the program or one of its libraries has an old OpenCL loader linked in", kLinkedLoaderRemedy);
  } else if (journal.saw_loader_without_layers) {
    explain("the program's OpenCL loader ignores OPENCL_LAYERS, and no other was found",
            "install ocl-icd 2.3 or later (ocl-icd-libopencl1)");
  } else if (journal.saw_loader) {
    explain("the program loaded OpenCL, but made no call, found no driver, or dropped OPENCL_LAYERS",
            "check that it uses OpenCL in this run, and that clsan-selftest passes");
  } else {
    explain(
        "the program never loaded an OpenCL loader, or it opens a driver directly, or clears its environment",
        "check that it uses OpenCL in this run, through a shared loader");
  }
}

absl::Status Append(const std::string& path, const std::string& text) {
  if (AppendToFile(path, text)) return absl::OkStatus();
  const int error = errno;
  return absl::ErrnoToStatus(error ? error : EIO, "cannot write " + path);
}

absl::Status WriteSarif(const std::string& path, const Journal& journal) {
  std::error_code ignored;
  std::filesystem::resize_file(path, 0, ignored);
  return Append(path, ToSarif(journal));
}

absl::Status AddSuppressions(const std::string& path, const Journal& journal) {
  const std::string existing = ReadFile(path).value_or("");
  std::string added = existing.empty() || existing.ends_with('\n') ? "" : "\n";
  const std::string lines = journal.Suppressions();
  const auto known = Split(existing, '\n');
  for (const std::string_view line : Split(lines, '\n')) {
    if (!line.empty() && std::ranges::find(known, line, Trim) == known.end()) added.append(line).append("\n");
  }
  return Append(path, added);
}

// Complains if it did not.
bool Succeeded(const absl::Status& status) {
  if (!status.ok()) Complain(std::string(status.message()));
  return status.ok();
}

bool WriteReports(const Request& request, const Journal& journal) {
  const bool has_sarif = request.sarif.empty() || Succeeded(WriteSarif(request.sarif, journal));
  const std::string& path = request.write_suppressions;
  return (path.empty() || Succeeded(AddSuppressions(path, journal))) && has_sarif;
}

int Run(const Request& request, const Options& options) {
  const absl::StatusOr<std::string> made = MakeScratch();
  if (!Succeeded(made.status())) return kUsage;
  const std::string& scratch = *made;
  PrepareEnvironment(options, request.options, scratch);
  const std::string ledger_path = CreateSharedMemory(sizeof(Ledger));
  auto* ledger = static_cast<Ledger*>(MapSharedMemory(ledger_path, sizeof(Ledger)));
  SetEnvironment(kLedgerVariable, ledger_path);
  const Ending ending = RunProgram(request.command);
  const RunSummary unreported = ledger ? ledger->SumOfOpenAccounts() : RunSummary();
  if (!unreported.empty() && !options.json.empty()) AppendToFile(options.json, unreported.ToJson() + "\n");
  const Journal journal = Journal::Read(JournalPath(scratch), unreported);
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  if (ending.start_error) {
    Complain(fmt::format("cannot run {}: {}", request.command[0], std::strerror(ending.start_error)));
    return ending.start_error == ENOENT ? kNotFound : kCannotRun;
  }
  const bool written = WriteReports(request, journal);
  journal.layer_loaded ? WriteToStderr(journal.summary.ToText()) : ExplainAbsence(journal);
  if (ending.signal) DieBy(ending.signal);
  if (ending.status) return ending.status;
  if (!journal.layer_loaded) return kNeverLoaded;
  if (journal.summary.Fails(options)) return options.exitcode ? options.exitcode : kFindings;
  return written ? 0 : kUsage;
}

int Main(int argc, char** argv) {
  CLI::App app("Runs a program under clsan, the OpenCL sanitizer.", "clsan");
  Request request;
  DefineFlags(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) ? kUsage : 0;
  }
  if (request.list_rules || request.list_options || !request.explain.empty()) return PrintReference(request);

  Options options;
  std::vector<std::string> complaints = ParseOptions(request.options, options);
  if (request.command.empty()) complaints.emplace_back("no program to run; see clsan --help");
  if (!options.suppressions.empty())
    std::ranges::copy(Suppressions().Load(options.suppressions), std::back_inserter(complaints));
  if (!std::filesystem::exists(LayerPath()))
    complaints.push_back(LayerPath() + " is missing; install clsan again");
  if (const absl::Status status = options.json.empty() ? absl::OkStatus() : Append(options.json, "");
      !status.ok())
    complaints.emplace_back(status.message());
  std::ranges::for_each(complaints, Complain);
  return complaints.empty() ? Run(request, options) : kUsage;
}

}  // namespace
}  // namespace clsan

int main(int argc, char** argv) try { return clsan::Main(argc, argv); } catch (const std::exception& error) {
  std::fprintf(stderr, "clsan: %s\n", error.what());
  return clsan::kUsage;
}
