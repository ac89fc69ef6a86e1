#include "analyzer/twin/spelling.h"

#include <clang/AST/RecursiveASTVisitor.h>
#include <fmt/format.h>
#include <llvm/ADT/StringSet.h>

namespace clsan {
namespace {

std::string ScalarName(const ASTContext& context, QualType type) {
  return type->isBooleanType() ? "bool" : type.getUnqualifiedType().getAsString(context.getPrintingPolicy());
}

// As in uint4 and atomic_uint.
std::string ShortName(const ASTContext& context, QualType type) {
  std::string name = ScalarName(context, type);
  return name.starts_with("unsigned ") ? name.replace(0, sizeof "unsigned", "u") : name;
}

std::string Extent(const clang::ArrayType& array) {
  const auto* sized = dyn_cast<clang::ConstantArrayType>(&array);
  return sized ? fmt::format("[{}]", sized->getZExtSize()) : "[]";
}

// A typedef that says more than the type behind it, and that any function can name.
const clang::TypedefNameDecl* TellingTypedef(QualType type) {
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    const clang::TypedefNameDecl* declaration = alias->getDecl();
    const auto* vector = type->getAs<clang::VectorType>();
    const bool is_odd_vector =
        vector &&
        (!type->isExtVectorType() || !llvm::is_contained({2U, 3U, 4U, 8U, 16U}, vector->getNumElements()));
    const bool tells = is_odd_vector || declaration->hasAttr<clang::AlignedAttr>() ||
                       declaration->hasAttr<clang::MayAliasAttr>();
    if (tells && declaration->getDeclContext()->isTranslationUnit() && !alias->desugar().hasQualifiers())
      return declaration;
  }
  return nullptr;
}

}  // namespace

// Declarations come before their uses, so one pass is enough.
class Renamer : public clang::RecursiveASTVisitor<Renamer> {
 public:
  Renamer(Spelling& spelling, const TwinPlan& plan)
      : spelling_(spelling), sources_(spelling.source_.ast->getSourceManager()) {
    for (const auto& [function, planned] : plan.functions) {
      for (const clang::DeclStmt* declarations : planned.hoisted)
        hoisted_.insert(declarations->decl_begin(), declarations->decl_end());
    }
  }

  void Run(const clang::TranslationUnitDecl& unit) {
    for (clang::Decl* declaration : unit.decls()) {
      const auto* named = dyn_cast<clang::NamedDecl>(declaration);
      if (isa<clang::TypedefNameDecl>(declaration)) outer_types_.insert(named->getName());
      if (isa<VarDecl>(declaration)) outer_variables_.insert(named->getName());
      if (sources_.isInMainFile(declaration->getLocation())) TraverseDecl(declaration);
    }
  }

  bool VisitTagDecl(clang::TagDecl* tag) {
    if (!seen_tags_.insert(tag).second) return true;
    if (tag->getIdentifier()) {
      if (tag->isFirstDecl() && !tags_.insert(tag->getName()).second) NewName(*tag);
      return Use(tag->getLocation(), *tag);
    }
    const auto* record = dyn_cast<clang::RecordDecl>(tag);
    if (record ? !record->isAnonymousStructOrUnion() : !cast<clang::EnumDecl>(tag)->isFixed())
      Put(tag->getBraceRange().getBegin(), 1, " " + NewName(*tag) + " {");
    return true;
  }

  bool VisitAttributedStmt(clang::AttributedStmt* stmt) {
    for (const clang::Attr* attribute : stmt->getAttrs()) TraverseAttr(const_cast<clang::Attr*>(attribute));
    return true;
  }

  bool VisitNamedDecl(clang::NamedDecl* declaration) {
    const auto* variable = dyn_cast<VarDecl>(declaration);
    // Clang keeps no trace of where a constant sampler is named.
    if (variable && (variable->hasExternalStorage() ||
                     (variable->getType()->isSamplerT() && variable->hasGlobalStorage())))
      return true;
    if (!declaration->getIdentifier() ||
        !isa<VarDecl, clang::TypedefNameDecl, clang::EnumConstantDecl>(declaration) ||
        !declaration->getParentFunctionOrMethod())
      return true;
    // An entry names program-scope variables where only its parameters can hide them.
    const llvm::StringRef name = declaration->getName();
    if (hoisted_.contains(declaration) || outer_types_.contains(name) || NamesBuiltin(name) ||
        (isa<clang::ParmVarDecl>(declaration) && outer_variables_.contains(name)))
      NewName(*declaration);
    return Use(declaration->getLocation(), *declaration);
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* use) { return Use(use->getLocation(), *use->getDecl()); }
  bool VisitTypedefTypeLoc(clang::TypedefTypeLoc use) {
    return Use(use.getNameLoc(), *use.getTypedefNameDecl());
  }
  bool VisitTagTypeLoc(clang::TagTypeLoc use) {
    // A type may be defined inside an expression.
    if (use.isDefinition() && !seen_tags_.contains(use.getDecl())) TraverseDecl(use.getDecl());
    return Use(use.getNameLoc(), *use.getDecl());
  }

  // A twin's functions have other names.
  bool VisitPredefinedExpr(clang::PredefinedExpr* name) {
    Put(name->getLocation(), name->getIdentKindName().size(),
        fmt::format("{:?}", name->getFunctionName()->getString().str()));
    return true;
  }

 private:
  std::string NewName(const clang::NamedDecl& declaration) {
    const std::string name =
        fmt::format("__clsan_own{}_{}", spelling_.new_names_.size(), declaration.getName().str());
    return spelling_.new_names_.try_emplace(declaration.getCanonicalDecl(), name).first->second;
  }

  bool Use(clang::SourceLocation location, const clang::NamedDecl& declaration) {
    const auto renamed = spelling_.new_names_.find(declaration.getCanonicalDecl());
    if (renamed != spelling_.new_names_.end() && declaration.getIdentifier())
      Put(location, declaration.getName().size(), renamed->second);
    return true;
  }

  void Put(clang::SourceLocation location, size_t length, std::string text) {
    location = sources_.getSpellingLoc(location);
    if (sources_.isWrittenInMainFile(location))
      spelling_.changes_[sources_.getFileOffset(location)] = {length, std::move(text)};
  }

  Spelling& spelling_;
  const clang::SourceManager& sources_;
  llvm::DenseSet<const clang::Decl*> hoisted_, seen_tags_;
  llvm::StringSet<> outer_types_, outer_variables_, tags_;
};

const char* Keyword(Space space) {
  constexpr const char* kKeywords[] = {"__private", "__global", "__constant", "__local", ""};
  return kKeywords[static_cast<size_t>(space)];
}

Spelling::Spelling(const SourceUnit& source, const TwinPlan& plan) : source_(source) {
  Renamer(*this, plan).Run(*source.context().getTranslationUnitDecl());
}

std::string Spelling::Text(SourceUnit::Span span) const {
  std::string text;
  for (auto change = changes_.lower_bound(span.begin); change != changes_.end() && change->first < span.end;
       ++change) {
    text.append(source_.unit.text, span.begin, change->first - span.begin).append(change->second.text);
    span.begin = change->first + change->second.length;
  }
  return text.append(source_.unit.text, span.begin, span.end - std::min(span.begin, span.end));
}

std::string Spelling::Name(const clang::NamedDecl& declaration) const {
  const auto renamed = new_names_.find(declaration.getCanonicalDecl());
  return renamed == new_names_.end() ? declaration.getNameAsString() : renamed->second;
}

std::string Spelling::Pointer(QualType pointee) const {
  std::string extents;
  QualType element = pointee;
  for (const clang::ArrayType* array; (array = source_.context().getAsArrayType(element));
       element = array->getElementType())
    extents += Extent(*array);
  const std::string qualified = fmt::format(
      "{} {}{}{}{}", Type(element), Keyword(SpaceOf(element)), element.isConstQualified() ? " const" : "",
      element.isVolatileQualified() ? " volatile" : "", element.isRestrictQualified() ? " restrict" : "");
  return extents.empty() ? qualified + "*" : fmt::format("__typeof__({} (*){})", qualified, extents);
}

std::string Spelling::Type(QualType type) const {
  const ASTContext& context = source_.context();
  if (const clang::TypedefNameDecl* alias = TellingTypedef(type)) return Name(*alias);
  if (type->isPointerType()) return Pointer(type->getPointeeType());
  if (const clang::ArrayType* array = context.getAsArrayType(type))
    return fmt::format("__typeof__({}{})", Type(array->getElementType()), Extent(*array));
  type = type.getCanonicalType();
  if (const auto* vector = type->getAs<clang::VectorType>())
    return ShortName(context, vector->getElementType()) + std::to_string(vector->getNumElements());
  if (const auto* atomic = type->getAs<clang::AtomicType>())
    return "atomic_" + ShortName(context, atomic->getValueType());
  if (const clang::TagDecl* tag = type->getAsTagDecl()) {
    if (!Name(*tag).empty()) return tag->getKindName().str() + " " + Name(*tag);
    if (tag->getTypedefNameForAnonDecl()) return Name(*tag->getTypedefNameForAnonDecl());
    if (const auto* enumeration = dyn_cast<clang::EnumDecl>(tag)) return Type(enumeration->getIntegerType());
    throw std::runtime_error("a struct has no name");
  }
  return ScalarName(context, type);
}

}  // namespace clsan
