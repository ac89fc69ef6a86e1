// What the analyzer finds out about a program.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

void RepairTree(const ASTContext& context, Stmt& stmt);
std::vector<Parameter> DescribeParameters(const Function& kernel);
void CheckPrintfCalls(const Program& program, const Function& function, const std::string& kernel,
                      std::vector<SourceFinding>& findings);
// Their messages lack a subject, which is the kernel that runs into them.
std::vector<SourceFinding> FindSourceFaults(const Program& program, const Function& function);
bool LosesItsEvent(const Program& program, const Function& function, const CallExpr& copy);
llvm::DenseSet<const Stmt*> PartsOfIndices(const Program& program);
// Why the order of a function's plain accesses cannot be judged; empty if it can.
std::string RaceObstacle(const Program& program, const llvm::SetVector<const Function*>& functions);
// Nothing where the kernel's control flow is beyond a summary. Adds the instructions that it wrote to `work`.
std::optional<KernelSummary> Summarize(const Program& program, const Function& kernel, size_t& work);
// Drops what no check depends on, and describes the loops that remain.
KernelSummary Slice(const KernelSummary& whole);

}  // namespace clsan
