// What went wrong in a build, told once and not again by each call that fails because of it.
#include <regex>

#include "common/text.h"
#include "layer/checks/shared.h"
#include "layer/programs/build.h"
#include "layer/programs/kernel_plan.h"
#include "layer/state/writable.h"
#include "layer/trackers/trackers.h"

namespace clsan {
namespace {

using Made = Program::Made;

// The compiler's first complaint, with the line of the source that it is about.
void ReportBuildLog(Call& call, const Program& program) {
  std::string log;
  for (const auto& device : program.devices) {
    const auto status = Query<cl_build_status>(Next().clGetProgramBuildInfo, program.cl(), device->cl(),
                                               CL_PROGRAM_BUILD_STATUS);
    if (log.empty() || status == CL_BUILD_ERROR)
      log = QueryText(Next().clGetProgramBuildInfo, program.cl(), device->cl(), CL_PROGRAM_BUILD_LOG);
    if (status == CL_BUILD_ERROR) break;
  }
  const std::vector<std::string_view> lines = Split(Trim(log), '\n');
  auto first = std::ranges::find_if(
      lines, [](std::string_view line) { return line.contains("error:") || line.contains("Error"); });
  const std::string complaint(Trim(first == lines.end() ? lines[0] : *first).substr(0, 500));
  Writable(program).failure_reported = true;

  // Drivers compile a file of their own naming, which means nothing to the user.
  std::smatch parts;
  const bool placed = std::regex_search(
      complaint, parts, std::regex(R"(([^\s:]*):(\d{1,9}):(\d{1,9})[^:]*: (?:fatal )?(?:error: )?(.*))"));
  const bool in_program =
      placed &&
      std::regex_search(parts.str(1), std::regex(R"(^(<.*>|\d+|input\.cl|.*/(tempfile|temp_|OCL\d)[^/]*)$)"));
  if (!in_program || !program.source) {
    call.Report(kBuildFailed, "{} did not build: {}", program,
                complaint.empty() ? "the build log is empty" : complaint);
    return;
  }
  const size_t number = std::stoul(parts.str(2));
  Finding& finding =
      call.Report(kBuildFailed, "{} did not build: line {}: {}", program, number, parts.str(4));
  if (const auto source_lines = Split(*program.source, '\n'); number - 1 < source_lines.size()) {
    finding.Add({fmt::format("line {}", number), std::string(Trim(source_lines[number - 1]).substr(0, 200))});
  }
  finding.Hint("CL_PROGRAM_BUILD_LOG has the compiler's whole output");
}

bool ExplainOptions(Call& call, const char* options) {
  if (call.status != CL_INVALID_BUILD_OPTIONS && call.status != CL_INVALID_COMPILER_OPTIONS &&
      call.status != CL_INVALID_LINKER_OPTIONS)
    return false;
  call.Report(kBuildFailed, "the compiler rejected the options \"{}\"", options ? options : "");
  return true;
}

void ExplainMissingTool(Call& call) {
  if (call.status == CL_COMPILER_NOT_AVAILABLE || call.status == CL_LINKER_NOT_AVAILABLE) {
    call.Report(kUnsupportedFeature, "the device has no {}",
                call.status == CL_LINKER_NOT_AVAILABLE ? "linker" : "compiler");
  }
}

void ExplainBuild(Call& call, const Program& program, const char* options) {
  ExplainMissingTool(call);
  if (ExplainOptions(call, options)) {
    Writable(program).failure_reported = true;
  } else if (program.made == Made::kFromBinary &&
             (call.status == CL_INVALID_BINARY || call.status == CL_BUILD_PROGRAM_FAILURE)) {
    call.Report(kFailedProbe, "the driver does not take the binary of {}", program);
  } else if (call.status == CL_BUILD_PROGRAM_FAILURE || call.status == CL_COMPILE_PROGRAM_FAILURE) {
    ReportBuildLog(call, program);
  } else if (call.status == CL_INVALID_OPERATION && !call.has_suspicions()) {
    call.Suspect(kProgramState, "an earlier build of {} may still be running", program);
  }
}

void ExplainLink(Call& call, std::span<const cl_program> inputs, const char* options) {
  ExplainMissingTool(call);
  if (ExplainOptions(call, options)) return;
  for (cl_program handle : inputs) {
    const auto& input = call.Get<Program>(handle);
    const auto type = Query<cl_program_binary_type>(Next().clGetProgramBuildInfo, handle,
                                                    input.devices[0]->cl(), CL_PROGRAM_BINARY_TYPE);
    if (type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY) continue;
    call.Report(kProgramState, "{} is neither a compiled object nor a library", input).Add(History(input));
    return;
  }
  if (call.status != CL_LINK_PROGRAM_FAILURE) return;
  if (const auto* result = call.Find<Program>(call.result<cl_program>()))
    return ReportBuildLog(call, *result);
  call.Report(kBuildFailed, "the programs did not link, and the driver kept no log")
      .Hint("is a function defined twice, or not at all?");
}

void ExplainNoExecutable(Call& call, const Program& program) {
  if (call.status != CL_INVALID_PROGRAM_EXECUTABLE && call.status != CL_INVALID_PROGRAM) return;
  const auto status = Query<cl_build_status>(Next().clGetProgramBuildInfo, program.cl(),
                                             program.devices[0]->cl(), CL_PROGRAM_BUILD_STATUS);
  if (!program.failure_reported && status == CL_BUILD_ERROR) ReportBuildLog(call, program);
  if (program.failure_reported && call.signature.FindParam("param_name")) {
    call.Report(kFollowOn, "{} did not build", program);
  } else if (program.failure_reported) {
    call.Report(kProgramState, "{} did not build, so it has no kernels", program)
        .Add(History(program))
        .Hint("see the warning about its build, and test what clBuildProgram returns");
  } else {
    call.Report(kProgramState, "{} has no executable yet", program)
        .Add(History(program))
        .Hint("call clBuildProgram first, also for a program made from a binary, and let it finish");
  }
}

void ExplainKernel(Call& call, cl_program handle, const char* name, cl_int*) {
  const auto& program = call.Get<Program>(handle);
  ExplainNoExecutable(call, program);
  if (call.status == CL_INVALID_KERNEL_DEFINITION) {
    call.Report(kProgramState, "kernel {} has different parameters on the devices of {}", name, program);
  } else if (call.status == CL_INVALID_KERNEL_NAME) {
    const std::string names = QueryText(Next().clGetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES);
    // pyopencl looks up each unknown attribute of a program as a kernel.
    const bool probes = std::ranges::contains(FramesOf(call.caller().stack), "__getattr__", &Frame::function);
    call.Report(probes ? kFailedProbe : kKernelName, "{} has no kernel \"{}\"; it has {:.400}", program, name,
                names.empty() ? "none" : fmt::format("{}", fmt::join(Split(names, ';'), ", ")));
  }
}

void Report(Call& call, const SourceFinding& found, const std::string& kernel, const std::string& message) {
  constexpr const Rule* kRules[] = {&kPrintfTooFew, &kPrintfTooMany, &kPrintfType,       &kPrintfFormat,
                                    &kPrintfString, &kUnsetVariable, &kTestUnderFastMath};
  Emit({.rule = kRules[static_cast<size_t>(found.fault) % std::size(kRules)],
        .message = message,
        .api = call.signature.name,
        .kernel = kernel,
        .subject = found.message,
        .source = found.place,
        .stack = call.caller().stack,
        .hint = found.hint});
}

}  // namespace

void ReportSourceFindings(Call& call, const Program& program) {
  for (const auto& device : program.devices) {
    const auto build = program.BuildFor(device.get());
    const auto analysis = build ? build->Analyze() : nullptr;
    if (!analysis || !build->TakeSourceFindings()) continue;
    for (const SourceFinding& found : analysis->printf_findings)
      Report(call, found, found.kernel, found.message);
  }
}

void ReportSourceFindings(Call& call, const Launch& launch) {
  if (launch.program->made == Made::kFromBinary && !launch.analysis->printf_findings.empty())
    ReportSourceFindings(call, *launch.program);
  for (const SourceFinding* found : launch.plan->TakeFindings())
    Report(call, *found, launch.kernel_name, fmt::format("kernel {} {}", launch.kernel_name, found->message));
}

void AddBuildTracking() {
  On<Phase::kFailure, &Api::clBuildProgram, &Api::clCompileProgram>(
      [](Call& call, cl_program program, auto, auto, const char* options, auto...) {
        if (!call.has_findings()) ExplainBuild(call, call.Get<Program>(program), options);
      });
  // Now, while the files that it includes are still there.
  On<Phase::kReview, &Api::clBuildProgram, &Api::clCompileProgram>(
      [](Call& call, cl_program handle, auto...) {
        if (const auto& program = call.Get<Program>(handle); program.made == Made::kFromSource)
          ReportSourceFindings(call, program);
      });
  On<Phase::kFailure, &Api::clLinkProgram>([](Call& call, auto, auto, auto, const char* options,
                                              cl_uint count, const cl_program* inputs, auto...) {
    if (!call.has_findings()) ExplainLink(call, {inputs, count}, options);
  });
  On<Phase::kFailure, &Api::clCreateKernel>(ExplainKernel);
  On<Phase::kFailure, &Api::clGetProgramInfo, &Api::clCreateKernelsInProgram>(
      [](Call& call, cl_program program, auto...) { ExplainNoExecutable(call, call.Get<Program>(program)); });
}

}  // namespace clsan
