// Each function of the source becomes a mere declaration, which serves sizeof and typeof. Those that the twin
// runs follow it in a new form: an entry with the hidden arguments, or a function that takes the state and
// bounds. The latter has a new name, and so none of the promises such as `pure`, which it no longer keeps.
#include <clang/AST/Attr.h>
#include <clang/AST/TypeLoc.h>
#include <fmt/format.h>

#include "analyzer/model/passes.h"
#include "analyzer/model/provenance.h"
#include "analyzer/twin/printer.h"
#include "common/twin_abi.h"

namespace clsan {
namespace {

SourceUnit::Span ParameterSpan(const SourceUnit& source, const FunctionDecl& declaration) {
  const clang::FunctionTypeLoc type = declaration.getFunctionTypeLoc();
  if (!type) throw std::runtime_error("a kernel is declared through a typedef");
  const SourceUnit::Span span = source.SpanOf(type.getParensRange());
  return {span.begin + 1, span.end - 1};
}

}  // namespace

void Printer::CollectFunction(const FunctionDecl& declaration, Edits& edits) {
  function_ = program_.Definition(&declaration);
  const bool defines = declaration.doesThisDeclarationHaveABody();
  if (!plan_.functions.contains(function_)) {
    if (defines) edits.push_back({source_.SpanOf(declaration.getBody()), ";"});
    return;
  }
  if (own().is_entry) edits.push_back({ParameterSpan(source_, declaration), EntryParameters(declaration)});
  if (!defines) return;

  std::string text = ";\n";
  for (const clang::DeclStmt* declarations : own().hoisted)
    text += spell_.Text(source_.SpanOf(declarations)) + "\n";
  text += Prototypes(*function_);
  if (own().is_called) {
    declared_.insert(function_);
    const std::string parameters =
        declaration.param_empty() ? "" : spell_.Text(ParameterSpan(source_, declaration)) + ", ";
    text += fmt::format("{} {}\n", CalledHead(*function_, declaration, parameters), Body(false));
  }
  if (own().is_entry) {
    // It inherits the other attributes.
    if (plan_.request.sub_group_size && !declaration.hasAttr<clang::OpenCLIntelReqdSubGroupSizeAttr>())
      text += fmt::format("__attribute__((intel_reqd_sub_group_size({}))) ", plan_.request.sub_group_size);
    text += fmt::format("CLSAN_KERNEL void {}({}) {}\n", function_->name(), EntryParameters(declaration),
                        Body(true));
  }
  edits.push_back({source_.SpanOf(declaration.getBody()), text});
}

std::string Printer::CalledName(const Function& function) const {
  return fmt::format("__clsan_called{}_{}", plan_.functions.find(&function)->second.number, function.name());
}

std::string Printer::CalledHead(const Function& function, const FunctionDecl& declaration,
                                const std::string& parameters) const {
  std::string text = program_.units.size() > 1   ? ""
                     : plan_.has_local_variables ? "CLSAN_NEAR_LOCALS "
                                                 : "CLSAN_STATIC ";
  if (declaration.hasAttr<clang::AlwaysInlineAttr>()) text += "__attribute__((always_inline)) ";
  if (declaration.hasAttr<clang::NoInlineAttr>()) text += "__attribute__((noinline)) ";
  text += fmt::format("{} {}({}CLSAN_STATE", spell_.Type(declaration.getReturnType()), CalledName(function),
                      parameters);
  for (const clang::ParmVarDecl* parameter : declaration.parameters()) {
    if (HasProvenance(parameter->getType()))
      text += fmt::format(", __clsan_bounds __clsan_given{}", parameter->getFunctionScopeIndex());
  }
  for (const clang::ParmVarDecl* parameter : function.declaration->parameters()) {
    if (plan_.tags.contains(parameter))
      text += fmt::format(", uint __clsan_given_tag{}", parameter->getFunctionScopeIndex());
  }
  return text + ")";
}

// Of the callees that are defined later, or in another unit.
std::string Printer::Prototypes(const Function& caller) {
  std::string text;
  ForEachInside(caller.declaration->getBody(), [&](const Stmt* stmt) {
    const Function* callee = program_.Callee(stmt);
    if (!callee || !declared_.insert(callee).second) return;
    const FunctionDecl& declaration = *cast<CallExpr>(stmt)->getDirectCallee();
    std::string parameters;
    for (const VarDecl* parameter : declaration.parameters())
      parameters += spell_.Type(parameter->getType()) + ", ";
    text += CalledHead(*callee, declaration, parameters) + ";\n";
  });
  return text;
}

std::string Printer::EntryParameters(const FunctionDecl& declaration) const {
  std::vector<std::string> texts;
  if (!declaration.param_empty()) texts.push_back(spell_.Text(ParameterSpan(source_, declaration)));
  for (const HiddenArgument& hidden :
       HiddenArguments(DescribeParameters(*function_), plan_.request.checks_all))
    texts.push_back(hidden.Declaration());
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string Printer::EntryPrologue() const {
  const auto hidden = [](Hidden what, uint32_t parameter = 0) {
    return HiddenArgument{what, parameter}.Value();
  };
  std::string text = fmt::format(
      "__clsan_state __clsan_own = {{0}};\nCLSAN_STATE = &__clsan_own;\n__clsan_start(__clsan, {}, "
      "{});\n{};\n",
      hidden(Hidden::kLog), hidden(Hidden::kLaunch),
      own().synchronizes ? "CLSAN_ENTER_AS_GROUP" : "CLSAN_ENTER_ALONE");
  if (plan_.request.checks_all)
    text += fmt::format("__clsan_start_all_checks(__clsan, {}, {});\n", hidden(Hidden::kCells),
                        hidden(Hidden::kGroupCells));
  if (plan_.shares_state && own().synchronizes) text += "CLSAN_SHARE;\n";

  const std::vector<Parameter> described = DescribeParameters(*function_);
  for (const clang::ParmVarDecl* parameter : function_->declaration->parameters()) {
    const QualType type = parameter->getType();
    const unsigned index = parameter->getFunctionScopeIndex();
    if (!HasProvenance(type) || !parameter->getIdentifier()) continue;
    const std::string holder =
        Print(Bounds{Bounds::kHeld, own().holders.lookup(static_cast<const VarDecl*>(parameter))});
    if (!type->isPointerType()) {
      const auto object = type->isImageType()
                              ? fmt::format("{0}.pixel_class, {0}.width", hidden(Hidden::kImage, index))
                              : fmt::format("{}.bits, 0", hidden(Hidden::kSampler, index));
      text += fmt::format("{} = __clsan_object({}, {});\n", holder, object, index);
      continue;
    }
    const Space space = SpaceOf(type->getPointeeType());
    text += fmt::format("{} = __clsan_argument({}, {}, {}, {});\n", holder,
                        AddressOf(spell_.Name(*parameter), space), hidden(Hidden::kExtent, index), index,
                        PlainUnit(described[index]));
    if (plan_.request.checks_all && space == Space::kLocal)
      text += fmt::format("{0} = __clsan_in_group(__clsan, {0}, {1}.cells >> 2);\n", holder,
                          hidden(Hidden::kPlace, index));
    if (plan_.request.checks_all && space == Space::kGlobal) {
      text += fmt::format("{0} = __clsan_shadowed({0}, {1}, {2}, {3});\n", holder, hidden(Hidden::kCells),
                          hidden(Hidden::kDefined, index), hidden(Hidden::kPlace, index));
    }
    text += Listing(index, holder) + ";\n";
  }
  for (const Enlist& enlist : own().enlists) text += Listing(enlist.object, Print(enlist.bounds)) + ";\n";
  return text;
}

std::string Printer::CalledPrologue() const {
  std::string text;
  for (const clang::ParmVarDecl* parameter : function_->declaration->parameters()) {
    if (plan_.tags.contains(parameter))
      text += FillTags(*parameter, fmt::format("__clsan_given_tag{}", parameter->getFunctionScopeIndex()));
    if (!HasProvenance(parameter->getType())) continue;
    text += fmt::format(
        "{} = __clsan_given{};\n",
        Print(Bounds{Bounds::kHeld, own().holders.lookup(static_cast<const VarDecl*>(parameter))}),
        parameter->getFunctionScopeIndex());
  }
  return text;
}

// A kernel's local variables must stay in its outermost block, so all of this goes into that.
std::string Printer::Body(bool as_entry) {
  is_entry_ = as_entry;
  const auto* body = cast<clang::CompoundStmt>(function_->declaration->getBody());
  std::string prologue = "\n" + Storage();
  for (uint32_t holder = 0; holder < own().holders.size(); ++holder)
    prologue += fmt::format("__clsan_bounds {} = CLSAN_LOST;\n", Print(Bounds{Bounds::kHeld, holder}));
  for (uint32_t collector = 0; collector < own().collectors; ++collector)
    prologue += fmt::format("uint {} = 0;\n", Collector(collector));
  prologue += as_entry ? EntryPrologue() : CalledPrologue();
  for (const VarDecl* pinned : own().pins) prologue += fmt::format("CLSAN_PIN({});\n", spell_.Name(*pinned));
  for (const Expr* stored : own().stored) {
    if (own().synchronizes)
      prologue += fmt::format("CLSAN_PIN(__clsan_storage{});\n", program_.ObjectOf(stored));
  }
  if (as_entry && own().synchronizes && (plan_.request.checks_all || plan_.tag_count))
    prologue += "CLSAN_PIN(__clsan_own);\n";

  const Span inside = source_.InsideOf(*body);
  Edits edits = {{{inside.begin, inside.begin}, prologue}};
  Collect(body, edits);
  if (as_entry) edits.push_back({{inside.end, inside.end}, " __clsan_end(__clsan); "});
  return Apply(source_.SpanOf(body), std::move(edits));
}

// Clang evaluates arguments from left to right, so the bounds are those of the pointers before them.
std::string Printer::Print(const Expr& expr, const CallWithBounds& planned) {
  const auto& call = cast<CallExpr>(expr);
  std::string hidden = call.getNumArgs() ? ", __clsan" : "__clsan";
  for (const Bounds& bounds : planned.bounds) hidden += ", " + Print(bounds);
  for (const uint32_t collector : planned.collectors) hidden += ", " + Collector(collector);
  const Span span = source_.SpanOf(&call);
  Edits edits = {{source_.SpanOf(call.getCallee()), CalledName(*planned.callee)},
                 {{span.end - 1, span.end}, hidden + ")"}};
  for (const Expr* argument : call.arguments()) Collect(argument, edits);
  return Apply(span, std::move(edits));
}

}  // namespace clsan
