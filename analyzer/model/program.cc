#include "analyzer/model/program.h"

#include <clang/AST/Attr.h>

#include "analyzer/model/passes.h"
#include "analyzer/model/value_flow.h"

namespace clsan {
namespace {

std::string LinkName(const FunctionDecl& function) {
  const std::string name = function.getNameAsString();
  return function.hasAttr<clang::OverloadableAttr>()
             ? name + function.getType().getCanonicalType().getAsString()
             : name;
}

}  // namespace

bool Function::is_kernel() const { return declaration->hasAttr<clang::OpenCLKernelAttr>(); }

Program::Program(std::vector<SourceUnit> parsed, Scope wanted) : units(std::move(parsed)), scope(wanted) {
  for (const SourceUnit& unit : units) {
    for (const clang::Decl* declaration : unit.context().getTranslationUnitDecl()->decls()) {
      if (!unit.ast->getSourceManager().isInMainFile(declaration->getLocation())) continue;
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) NoteGlobal(*variable);
      const auto* function = dyn_cast<FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody()) continue;
      RepairTree(unit.context(), *function->getBody());
      const Function* defined = &functions.emplace_back(function, &unit);
      defined_[function->getCanonicalDecl()] = defined;
      if (function->isExternallyVisible()) external_.try_emplace(LinkName(*function), defined);
    }
  }
  for (Function& function : functions) FindSites(*this, function);
  if (scope != Scope()) flow = std::make_shared<ValueFlow>(*this);
}

void Program::NoteGlobal(const VarDecl& variable) {
  const QualType type = variable.getType();
  has_mutable_globals |=
      SpaceOf(type) == Space::kGlobal && !type.isConstant(variable.getASTContext()) && !type->isSamplerT();
  has_pointers_in_globals |= HoldsPointer(type);
  ForEachInside(HoldsPointer(type) ? variable.getInit() : nullptr, [&](const Stmt* stmt) {
    if (const VarDecl* target = isa<Expr>(stmt) ? VariableOf(cast<Expr>(stmt)) : nullptr) {
      exposed_.insert(target->getCanonicalDecl());
      AddObject(target);
    }
  });
  if (variable.isExternallyVisible() && variable.isThisDeclarationADefinition())
    external_variables_[variable.getNameAsString()] = &variable;
}

const Function* Program::Definition(const FunctionDecl* declaration) const {
  if (!declaration) return nullptr;
  if (const Function* own = defined_.lookup(declaration->getCanonicalDecl())) return own;
  if (units.size() == 1 || declaration->isImplicit()) return nullptr;
  const auto other = external_.find(LinkName(*declaration));
  return other == external_.end() ? nullptr : other->second;
}

const Function* Program::Callee(const Stmt* stmt) const {
  const auto* call = dyn_cast<CallExpr>(stmt);
  return call ? Definition(call->getDirectCallee()) : nullptr;
}

const Builtin* Program::BuiltinOf(const Stmt* stmt) const {
  const auto* call = dyn_cast<CallExpr>(stmt);
  if (!call || Callee(call)) return nullptr;
  const auto [entry, is_new] = builtins_.try_emplace(call);
  if (is_new) entry->second = ClassifyBuiltin(*call);
  return &entry->second;
}

llvm::SetVector<const Function*> Program::Reachable(const std::vector<const Function*>& roots) {
  llvm::SetVector<const Function*> reached(roots.begin(), roots.end());
  for (size_t i = 0; i < reached.size(); ++i)
    reached.insert(reached[i]->callees.begin(), reached[i]->callees.end());
  return reached;
}

bool Program::HasOwnSite(const Stmt* stmt) const {
  return llvm::any_of(std::array{kAccess, kDivisor, kIndex, kConversion, kCopy},
                      [&](int which) { return SiteOf(stmt, which).has_value(); });
}

std::optional<uint32_t> Program::SiteOf(const Stmt* stmt, int which) const {
  const auto found = site_numbers_.find({stmt, which});
  return found == site_numbers_.end() ? std::nullopt : std::optional(found->second);
}

const VarDecl& Program::Definition(const VarDecl& variable) const {
  if (const VarDecl* own = variable.getDefinition()) return *own;
  const auto other = variable.isExternallyVisible() ? external_variables_.find(variable.getNameAsString())
                                                    : external_variables_.end();
  return other == external_variables_.end() ? *variable.getMostRecentDecl() : *other->second;
}

void Program::AddObject(const void* key, const ASTContext& context, std::string name, QualType type,
                        uint64_t size) {
  if (!object_numbers_.try_emplace(key, kFirstDeclaredObject + objects.size()).second) return;
  const QualType element = context.getBaseElementType(type);
  objects.push_back({std::move(name), SpaceOf(type), size, DisplayName(context, element),
                     std::max<uint64_t>(SizeOf(context, element), 1)});
}

bool Program::AddObject(const VarDecl* variable) {
  const VarDecl& defined = Definition(*variable);
  const ASTContext& context = defined.getASTContext();
  if (defined.getType()->isIncompleteType()) return false;
  const uint64_t tail = defined.hasInit() ? defined.getFlexibleArrayInitChars(context).getQuantity() : 0;
  AddObject(&defined, context, defined.getNameAsString(), defined.getType(),
            SizeOf(context, defined.getType()) + tail);
  return true;
}

void Program::AddObject(const Expr* unnamed, const ASTContext& context) {
  const char* name = IsStringLiteral(unnamed)                   ? "a string literal"
                     : isa<clang::CompoundLiteralExpr>(unnamed) ? "a compound literal"
                                                                : "a temporary";
  AddObject(unnamed, context, name, unnamed->getType(), SizeOf(context, unnamed->getType()));
  objects[ObjectOf(unnamed) - kFirstDeclaredObject].is_unnamed = true;
}

bool Program::IsRegister(const VarDecl* variable) const {
  return variable && variable->hasLocalStorage() && SpaceOf(variable->getType()) == Space::kPrivate &&
         !IsExposed(variable);
}

}  // namespace clsan
