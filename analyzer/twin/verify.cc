#include "analyzer/twin/verify.h"

#include <fmt/format.h>

#include "analyzer/source/compiler.h"

namespace clsan {
namespace {

// Describes a type so that two parses can be compared, although tags and typedefs may differ.
std::string Fingerprint(const ASTContext& context, QualType type) {
  type = type.getCanonicalType();
  if (type->isPointerType()) {
    const QualType pointee = type->getPointeeType();
    return fmt::format("{} in space {}*", Fingerprint(context, pointee),
                       static_cast<int>(SpaceOf(context.getBaseElementType(pointee))));
  }
  if (const clang::ArrayType* array = context.getAsArrayType(type))
    return fmt::format("{}[{} bytes]", Fingerprint(context, array->getElementType()), SizeOf(context, type));
  if (const auto* enumeration = type->getAs<clang::EnumType>())
    return Fingerprint(context, enumeration->getDecl()->getIntegerType());
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (!record) return DisplayName(context, type);
  std::string text = fmt::format("{} bytes of", SizeOf(context, type));
  for (const clang::FieldDecl* field : record->fields()) text += " " + field->getNameAsString();
  return text;
}

std::optional<size_t> MarkOf(const ASTContext& context, const Stmt* stmt) {
  const auto* choice = dyn_cast<clang::ChooseExpr>(stmt);
  const auto* sum =
      choice ? dyn_cast<clang::BinaryOperator>(choice->getCond()->IgnoreParenImpCasts()) : nullptr;
  const auto* mark = sum ? dyn_cast<clang::DeclRefExpr>(sum->getLHS()->IgnoreImpCasts()) : nullptr;
  if (!mark || mark->getDecl()->getName() != llvm::StringRef(kMarkName)) return std::nullopt;
  return ConstantOf(context, sum->getRHS());
}

}  // namespace

void VerifyTwin(const SourceUnit& original, const std::string& twin, const Marks& marks) {
  Unit unit{.dialect = original.unit.dialect, .text = twin};
  const ParsedUnit parsed = Parse(unit);
  if (!parsed.ast) throw std::runtime_error(parsed.failure);
  const ASTContext& context = parsed.ast->getASTContext();
  const auto verify = [&](const Stmt* stmt) {
    const auto mark = MarkOf(context, stmt);
    const Expr* replaced = mark ? marks.at(*mark) : nullptr;
    if (!replaced) return;
    const std::string wanted = Fingerprint(original.context(), replaced->getType());
    const std::string found = Fingerprint(context, cast<Expr>(stmt)->getType());
    if (found != wanted) {
      throw std::runtime_error(fmt::format("a check at line {} has the type {}, not {}",
                                           original.PlaceOf(replaced).line, found, wanted));
    }
  };
  for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls()) {
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    if (function && function->doesThisDeclarationHaveABody()) ForEachInside(function->getBody(), verify);
  }
}

}  // namespace clsan
