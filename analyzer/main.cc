// clsan-analyzer analyze|twin: reads one request from standard input and writes one reply.
#include <clang/AST/Attr.h>
#include <llvm/Support/thread.h>

#include "analyzer/model/divergence.h"
#include "analyzer/model/passes.h"
#include "analyzer/model/value_flow.h"
#include "analyzer/source/compiler.h"
#include "analyzer/source/preprocess.h"
#include "analyzer/twin/twin.h"
#include "support/os/self.h"

namespace clsan {
namespace {

bool MayNumberPrivateMemory(const Stmt* stmt) {
  const auto* conversion = dyn_cast<clang::CastExpr>(stmt);
  return conversion && conversion->getCastKind() == clang::CK_PointerToIntegral &&
         llvm::is_contained({Space::kPrivate, Space::kGeneric},
                            SpaceOf(conversion->getSubExpr()->getType()->getPointeeType()));
}

bool UsesReal(const Program& program, const Stmt* stmt) {
  const auto* binary = dyn_cast<clang::BinaryOperator>(stmt);
  const auto* conversion = dyn_cast<clang::CastExpr>(stmt);
  const Builtin* builtin = program.BuiltinOf(stmt);
  if (conversion)
    return conversion->getCastKind() == clang::CK_FloatingToIntegral ||
           conversion->getCastKind() == clang::CK_FloatingCast;
  if (binary)
    return binary->getOpcode() != clang::BO_Assign && !binary->isCommaOp() &&
           binary->getRHS()->getType()->hasFloatingRepresentation();
  return builtin && builtin->role == Builtin::kPlain && cast<CallExpr>(stmt)->getNumArgs() > 0 &&
         cast<CallExpr>(stmt)->getArg(0)->getType()->hasFloatingRepresentation();
}

KernelInfo DescribeKernel(const Program& program, const Function& kernel,
                          const llvm::SetVector<const Function*>& reachable) {
  KernelInfo info{.name = kernel.name(), .parameters = DescribeParameters(kernel)};
  if (const auto* size = kernel.declaration->getAttr<clang::ReqdWorkGroupSizeAttr>()) {
    info.required_group = {size->getXDim(), size->getYDim(), size->getZDim()};
  }
  for (const Function* function : reachable) {
    info.sites.insert(info.sites.end(), function->sites.begin(), function->sites.end());
    info.barriers.insert(info.barriers.end(), function->barriers.begin(), function->barriers.end());
    if (program.flow) program.flow->Describe(*function, info);
    if (info.obstacle.empty()) info.obstacle = function->obstacle;
    if (info.blind_spot.empty()) info.blind_spot = function->blind_spot;
    info.sees_groups |=
        (function->builtin_traits & Builtin::kSeesGroups) || !function->local_variables.empty();
    info.sees_sub_groups |= (function->builtin_traits & Builtin::kSeesSubGroups) != 0;
    ForEachInside(function->declaration->getBody(), [&](const Stmt* stmt) {
      const Builtin* builtin = program.BuiltinOf(stmt);
      info.prints |= builtin && builtin->role == Builtin::kPrintf;
      info.sees_private_addresses |= MayNumberPrivateMemory(stmt);
      info.uses_reals |= UsesReal(program, stmt);
      info.computes_reals |= isa<Expr>(stmt) && cast<Expr>(stmt)->getType()->hasFloatingRepresentation();
    });
    if (function != &kernel && !function->local_variables.empty())
      info.obstacle = "it calls a kernel that declares local memory, which only some drivers allow";
  }
  info.sees_groups |= std::ranges::contains(info.parameters, ParameterKind::kLocal, &Parameter::kind);
  std::ranges::sort(info.sites);
  std::ranges::sort(info.barriers);
  info.race_obstacle = RaceObstacle(program, reachable);
  if (!info.barriers.empty()) {
    const DivergenceAnalysis divergence(program, reachable);
    info.may_split = divergence.has_regions();
    info.divergence_obstacle = divergence.obstacle();
    info.conditional_barriers = divergence.ConditionalBarriers(kernel);
  }
  for (const VarDecl* variable : kernel.local_variables)
    info.local_bytes += llvm::alignTo(SizeOf(kernel.unit->context(), variable->getType()), kLocalPadding);
  return info;
}

// Callees are inlined, so summaries can far outgrow their source. Past this many instructions, the others
// wait for their kernels' launches.
constexpr size_t kSummaryBudget = 1 << 17;

void Describe(const Program& program, const std::string& only_kernel, Analysis& analysis) {
  size_t work = 0;
  llvm::DenseMap<const Function*, std::string> first_kernel;
  llvm::DenseMap<const Function*, std::vector<SourceFinding>> faults;
  for (const Function& function : program.functions) {
    if (!function.is_kernel() || (!only_kernel.empty() && function.name() != only_kernel)) continue;
    const auto reachable = Program::Reachable({&function});
    KernelInfo& info = analysis.kernels.emplace_back(DescribeKernel(program, function, reachable));
    info.is_summary_put_off = info.obstacle.empty() && work > kSummaryBudget;
    if (info.obstacle.empty() && !info.is_summary_put_off) info.summary = Summarize(program, function, work);
    for (const Function* reached : reachable) {
      if (first_kernel.try_emplace(reached, function.name()).second)
        faults[reached] = FindSourceFaults(program, *reached);
      info.findings.append_range(faults[reached]);
    }
  }
  for (const Function& function : program.functions) {
    CheckPrintfCalls(program, function,
                     function.is_kernel() ? function.name() : first_kernel.lookup(&function),
                     analysis.printf_findings);
  }
  for (const SourceUnit& source : program.units) {
    if (only_kernel.empty()) analysis.units.push_back(source.unit.Pack());
  }
  analysis.scope = program.scope;
  analysis.sites = program.sites;
  analysis.objects = program.objects;
  analysis.has_mutable_globals = program.has_mutable_globals;
}

// Never destroyed: the process is about to end.
const Program& Link(const std::vector<std::string>& packed, Scope scope) {
  std::vector<SourceUnit> units;
  for (const std::string& bytes : packed) {
    Unit unit = Unit::Unpack(bytes);
    ParsedUnit parsed = Parse(unit);
    if (!parsed.ast) throw std::runtime_error(parsed.failure);
    units.push_back({std::move(unit), std::move(parsed.ast)});
  }
  static const Program* program = new Program(std::move(units), scope);
  return *program;
}

void Analyze(const AnalysisRequest& request, Analysis& analysis) {
  if (!request.units.empty())
    return Describe(Link(request.units, request.scope), request.only_kernel, analysis);
  Unit unit = Preprocess(request, analysis);
  if (!analysis.failure.empty() || !analysis.unknown_macros.empty()) return;
  ParsedUnit parsed = Parse(unit);
  if (!parsed.ast) {
    analysis.failure = parsed.failure;
    std::ranges::copy_if(parsed.unknown_names, std::back_inserter(analysis.unknown_macros),
                         [&](const std::string& name) { return !request.macros.contains(name); });
    return;
  }
  std::vector<SourceUnit> units;
  units.push_back({std::move(unit), std::move(parsed.ast)});
  static const Program* program = new Program(std::move(units), request.scope);
  Describe(*program, "", analysis);
}

template <class Request, class Reply>
std::string Serve(std::string_view input, void (*work)(const Request&, Reply&)) {
  Reply reply;
  try {
    work(Decode<Request>(input), reply);
  } catch (const std::exception& error) {
    reply.failure = error.what();
  }
  return Encode(reply);
}

void MakeTwin(const TwinRequest& request, TwinSource& twin) {
  WriteTwin(Link(request.units, request.scope), request, twin);
}

}  // namespace
}  // namespace clsan

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode != "analyze" && mode != "twin") {
    llvm::errs() << "clsan-analyzer is a helper of the clsan layer, and is not meant to be run by hand.\n";
    return 2;
  }
  // No source may take the machine's memory, and a crash leaves no core file in the user's folder.
#ifndef CLSAN_SANITIZER_LOG  // Its shadow memory alone is larger.
  clsan::LimitOwnMemory(uint64_t{8} << 30);
#endif
  clsan::LeaveNoCoreFile();
  const auto input = llvm::MemoryBuffer::getSTDIN();
  if (!input) return 1;
  // Long chains of operators make deep trees.
  constexpr unsigned kStackBytes = 512U << 20;
  llvm::thread(std::optional(kStackBytes), [&] {
    const std::string_view request = (*input)->getBuffer();
    llvm::outs() << (mode == "twin" ? clsan::Serve(request, clsan::MakeTwin)
                                    : clsan::Serve(request, clsan::Analyze));
  }).join();
  return 0;
}
