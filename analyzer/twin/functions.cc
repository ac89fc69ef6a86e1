// Every function that the twin keeps takes the state, and bounds for its pointers, images and samplers.
#include <clang/AST/TypeLoc.h>
#include <fmt/format.h>

#include "analyzer/model/passes.h"
#include "analyzer/twin/rewriter.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

bool TakesBounds(QualType type) { return type->isPointerType() || type->isImageType() || type->isSamplerT(); }

// A kernel that is called needs a second form, which is a plain function.
std::string CalledName(const Function& function) {
  return (function.is_kernel() ? "__clsan_called_" : "") + function.name();
}

SourceUnit::Span ParameterSpan(const SourceUnit& source, const FunctionDecl& declaration) {
  const clang::FunctionTypeLoc type = declaration.getFunctionTypeLoc();
  if (!type) throw std::runtime_error("a function is declared through a typedef");
  const SourceUnit::Span span = source.SpanOf(type.getParensRange());
  return {span.begin + 1, span.end - 1};
}

}  // namespace

std::string Rewriter::Parameters(const FunctionDecl& declaration, bool as_entry) {
  std::string text = declaration.param_empty() ? "" : Original(ParameterSpan(source_, declaration)) + ", ";
  text += as_entry ? "__global uint* __clsan_log_buffer, uint2 __clsan_launch" : "CLSAN_STATE";
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    if (!TakesBounds(parameter->getType())) continue;
    text += fmt::format(", {} __clsan_given{}", as_entry ? "ulong2" : "__clsan_bounds",
                        parameter->getFunctionScopeIndex());
  }
  if (!as_entry || !plan_.request.deep) return text;
  text += ", __global ulong* __clsan_cells, ulong4 __clsan_group_cells";
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    if (parameter->getType()->isPointerType())
      text += fmt::format(", __global uchar* __clsan_defined{0}, ulong2 __clsan_place{0}",
                          parameter->getFunctionScopeIndex());
  }
  return text;
}

std::string Rewriter::EntryPrologue() const {
  std::string text =
      "__clsan_state __clsan_own = {0}; CLSAN_STATE = &__clsan_own; __clsan_start(__clsan, "
      "__clsan_log_buffer, __clsan_launch);\n";
  if (plan_.request.deep) text += "__clsan_start_deep(__clsan, __clsan_cells, __clsan_group_cells);\n";
  if (plan_.loops.has_group_guards() || plan_.divergence) {
    text +=
        "__local uint __clsan_shared[CLSAN_SHARED_WORDS]; __clsan_share(__clsan, __clsan_shared); "
        "barrier(CLK_LOCAL_MEM_FENCE);\n";
  }
  return text;
}

std::string Rewriter::Body(const Function& function, bool as_entry) {
  function_ = &function;
  is_entry_ = as_entry;
  const FunctionDecl& declaration = *function.declaration;
  Edits edits;
  Collect(declaration.getBody(), edits);

  std::string setup;
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    const QualType type = parameter->getType();
    const unsigned index = parameter->getFunctionScopeIndex();
    setup += EnlistVariable(*parameter);
    if (!TakesBounds(type)) continue;
    std::string bounds = fmt::format("__clsan_given{}", index);
    if (as_entry && !type->isPointerType()) {
      bounds = fmt::format("__clsan_object({}.x, 0, {})", bounds, index);
    } else if (as_entry) {
      if (!parameter->getIdentifier()) continue;
      const Space space = SpaceOf(type->getPointeeType());
      bounds = fmt::format("__clsan_argument({}, {}, {}, {})", AddressOf(parameter->getNameAsString(), space),
                           bounds, index, PlainUnit(DescribeParameters(function)[index]));
      if (plan_.request.deep && space == Space::kLocal)
        bounds = fmt::format("__clsan_in_group(__clsan, {}, __clsan_place{}.x >> 2)", bounds, index);
      if (plan_.request.deep && space == Space::kGlobal)
        bounds = fmt::format("__clsan_shadowed({0}, __clsan_cells, __clsan_defined{1}, __clsan_place{1})",
                             bounds, index);
      setup += Enlist(index, space, bounds);
    }
    setup += fmt::format("{} = {};\n", BoundsVariable(static_cast<const VarDecl*>(parameter)), bounds);
  }
  ForEachInside(declaration.getBody(), [&](const Stmt* stmt) {
    const auto* reference = dyn_cast<clang::DeclRefExpr>(stmt);
    const auto* variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
    if (variable && variable->isFileVarDecl()) setup += EnlistVariable(*variable);
  });

  std::string prologue = "\n" + (as_entry ? EntryPrologue() : "");
  for (const std::string& name : declared_bounds_[&function])
    prologue += fmt::format("__clsan_bounds {} = CLSAN_LOST;\n", name);
  if (plan_.divergence && plan_.divergence->IsRegion(declaration.getBody())) {
    prologue += "uint __clsan_jump = 0;\n";
    if (!declaration.getReturnType()->isVoidType())
      prologue += spell_(declaration.getReturnType()) + " __clsan_result;\n";
  }
  // A kernel's local variables must stay in its outermost block.
  const Span body = source_.SpanOf(declaration.getBody());
  return "{" + prologue + setup + Apply({body.begin + 1, body.end - 1}, std::move(edits)) +
         (as_entry ? " __clsan_end(__clsan); }" : "}");
}

void Rewriter::RewriteDeclaration(const FunctionDecl& declaration, Edits& edits) {
  const Function* function = program_.Definition(&declaration);
  if (!function) return;
  const bool defines = declaration.doesThisDeclarationHaveABody();
  const bool is_entry = llvm::is_contained(plan_.entries, function);
  const bool is_called = plan_.called.contains(function);
  const bool keeps = is_entry || (is_called && !function->is_kernel());
  if (keeps) edits.push_back({ParameterSpan(source_, declaration), Parameters(declaration, is_entry)});

  std::string called_form;
  if (is_called && function->is_kernel()) {
    called_form = fmt::format("\nvoid {}({}){}", CalledName(*function), Parameters(declaration, false),
                              defines ? Body(*function, false) : "");
  }
  if (defines) {
    edits.push_back(
        {source_.SpanOf(declaration.getBody()), (keeps ? Body(*function, is_entry) : ";") + called_form});
  } else if (!called_form.empty()) {
    const size_t end = source_.unit.text.find(';', ParameterSpan(source_, declaration).end) + 1;
    edits.push_back({{end, end}, called_form + ";"});
  }
}

std::string Rewriter::RewriteCall(const CallExpr& call, const Function& callee) {
  std::vector<std::string> hidden = {"__clsan"};
  for (const Expr* argument : call.arguments()) {
    if (TakesBounds(argument->getType())) hidden.push_back(Bounds(argument));
  }
  // Clang evaluates arguments from left to right, so the bounds are those of the pointers before them.
  std::vector<std::string> arguments = Arguments(call);
  arguments.insert(arguments.end(), hidden.begin(), hidden.end());
  return fmt::format("{}({})", CalledName(callee), fmt::join(arguments, ", "));
}

}  // namespace clsan
