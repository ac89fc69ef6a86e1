#include "analyzer/model/program.h"

#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

#include <stdexcept>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

std::optional<SourceUnit::Span> TrySpan(const SourceUnit& source, clang::SourceRange range) {
  const clang::SourceManager& sources = source.ast->getSourceManager();
  const auto chars = clang::Lexer::makeFileCharRange({range, true}, sources, source.ast->getLangOpts());
  if (chars.isInvalid() || !sources.isInMainFile(chars.getBegin())) return std::nullopt;
  return SourceUnit::Span{sources.getFileOffset(chars.getBegin()), sources.getFileOffset(chars.getEnd())};
}

std::string LinkName(const FunctionDecl& function) {
  const std::string name = function.getNameAsString();
  return function.hasAttr<clang::OverloadableAttr>()
             ? name + function.getType().getCanonicalType().getAsString()
             : name;
}

bool HoldsPointer(QualType type) {
  const clang::Type* element = type->getBaseElementTypeUnsafe();
  const clang::RecordDecl* record = element->getAsRecordDecl();
  return element->isPointerType() ||
         (record && llvm::any_of(record->fields(), [](const clang::FieldDecl* field) {
            return HoldsPointer(field->getType());
          }));
}

}  // namespace

SourceUnit::Span SourceUnit::SpanOf(clang::SourceRange range) const {
  if (const auto span = TrySpan(*this, range)) return *span;
  throw std::runtime_error("a part of the source lies inside one of the language's macros");
}

SourceUnit::Span SourceUnit::SpanOf(const Stmt* stmt) const {
  if (const auto span = TrySpan(*this, stmt->getSourceRange())) return *span;
  // The parentheses may be those of a macro such as as_float.
  if (isa<clang::ParenExpr, clang::ImplicitCastExpr>(stmt)) return SpanOf(*stmt->child_begin());
  return SpanOf(stmt->getSourceRange());
}

SourcePlace SourceUnit::PlaceOf(const Stmt* stmt) const {
  const Span span = SpanOf(stmt);
  return unit.PlaceOf(span.begin, span.end);
}

bool Function::is_kernel() const { return declaration->hasAttr<clang::OpenCLKernelAttr>(); }

Program::Program(std::vector<SourceUnit> parsed) : units(std::move(parsed)) {
  for (const SourceUnit& unit : units) {
    for (const clang::Decl* declaration : unit.context().getTranslationUnitDecl()->decls()) {
      if (!unit.ast->getSourceManager().isInMainFile(declaration->getLocation())) continue;
      if (const auto* variable = dyn_cast<VarDecl>(declaration)) NoteGlobal(*variable);
      const auto* function = dyn_cast<FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody()) continue;
      RepairTree(unit.context(), *function->getBody());
      const Function* defined = &functions.emplace_back(function, &unit);
      defined_[function->getCanonicalDecl()] = defined;
      if (function->isExternallyVisible()) external_.emplace(LinkName(*function), defined);
    }
  }
  for (Function& function : functions) FindSites(*this, function);
}

void Program::NoteGlobal(const VarDecl& variable) {
  const QualType type = variable.getType();
  has_mutable_globals |=
      SpaceOf(type) == Space::kGlobal && !type.isConstant(variable.getASTContext()) && !type->isSamplerT();
  has_pointers_in_globals |= HoldsPointer(type);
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

llvm::SetVector<const Function*> Program::Reachable(const std::vector<const Function*>& roots) {
  llvm::SetVector<const Function*> reached(roots.begin(), roots.end());
  for (size_t i = 0; i < reached.size(); ++i)
    reached.insert(reached[i]->callees.begin(), reached[i]->callees.end());
  return reached;
}

std::optional<uint32_t> Program::SiteOf(const Stmt* stmt, int which) const {
  const auto found = site_numbers_.find({stmt, which});
  return found == site_numbers_.end() ? std::nullopt : std::optional(found->second);
}

void Program::AddObject(const void* key, const ASTContext& context, std::string name, QualType type) {
  if (!object_numbers_.try_emplace(key, kFirstDeclaredObject + objects.size()).second) return;
  const QualType element = context.getBaseElementType(type);
  objects.push_back({std::move(name), SpaceOf(type), SizeOf(context, type), DisplayName(context, element),
                     std::max<uint64_t>(SizeOf(context, element), 1)});
}

uint32_t Program::ObjectOf(const VarDecl* variable) const {
  return object_numbers_.lookup(variable->getCanonicalDecl());
}
uint32_t Program::ObjectOf(const clang::StringLiteral* literal) const {
  return object_numbers_.lookup(literal);
}

bool Program::IsRegister(const VarDecl* variable) const {
  return variable && variable->hasLocalStorage() && SpaceOf(variable->getType()) == Space::kPrivate &&
         !IsExposed(variable);
}

}  // namespace clsan
