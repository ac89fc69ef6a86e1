#include "analyzer/twin/spelling.h"

#include <clang/AST/RecursiveASTVisitor.h>
#include <fmt/format.h>
#include <llvm/ADT/StringSet.h>

namespace clsan {
namespace {

std::string ScalarName(const ASTContext& context, QualType type) {
  if (const auto* enumeration = type->getAs<clang::EnumType>())
    return ScalarName(context, enumeration->getDecl()->getIntegerType().getCanonicalType());
  return type->isBooleanType() ? "bool" : type.getUnqualifiedType().getAsString(context.getPrintingPolicy());
}

// As in uint4 and atomic_uint.
std::string ShortName(const ASTContext& context, QualType type) {
  std::string name = ScalarName(context, type);
  return name.starts_with("unsigned ") ? name.replace(0, sizeof "unsigned", "u") : name;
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
      if (named && named->getIdentifier() && !isa<clang::TagDecl>(named))
        outer_names_.insert(named->getName());
      if (sources_.isInMainFile(declaration->getLocation())) TraverseDecl(declaration);
    }
  }

  bool VisitRecordDecl(clang::RecordDecl* record) {
    if (record->isAnonymousStructOrUnion()) return true;
    if (!record->getIdentifier()) {
      const std::string tag = NewName(*record);
      Put(record->getBraceRange().getBegin(), 1, " " + tag + " {");
      return true;
    }
    // An enum's tag is never spelled, but it can hide a struct's.
    return VisitTag(*record);
  }
  bool VisitEnumDecl(clang::EnumDecl* enumeration) {
    return !enumeration->getIdentifier() || VisitTag(*enumeration);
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
    if (hoisted_.contains(declaration) || outer_names_.contains(declaration->getName()) ||
        NamesBuiltin(declaration->getName()))
      NewName(*declaration);
    return Use(declaration->getLocation(), *declaration);
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr* use) { return Use(use->getLocation(), *use->getDecl()); }
  bool VisitTypedefTypeLoc(clang::TypedefTypeLoc use) {
    return Use(use.getNameLoc(), *use.getTypedefNameDecl());
  }
  bool VisitTagTypeLoc(clang::TagTypeLoc use) { return Use(use.getNameLoc(), *use.getDecl()); }

  // A twin's functions have other names.
  bool VisitPredefinedExpr(clang::PredefinedExpr* name) {
    Put(name->getLocation(), name->getIdentKindName().size(),
        fmt::format("{:?}", name->getFunctionName()->getString().str()));
    return true;
  }

 private:
  bool VisitTag(const clang::TagDecl& tag) {
    if (tag.isFirstDecl() && !tags_.insert(tag.getName()).second) NewName(tag);
    return Use(tag.getLocation(), tag);
  }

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
  llvm::DenseSet<const clang::Decl*> hoisted_;
  llvm::StringSet<> outer_names_, tags_;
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
  const QualType element = source_.context().getBaseElementType(pointee);
  return fmt::format("{} {}{}{}*", Type(pointee), Keyword(SpaceOf(element)),
                     element.isConstQualified() ? " const" : "",
                     element.isVolatileQualified() ? " volatile" : "");
}

std::string Spelling::Type(QualType type) const {
  const ASTContext& context = source_.context();
  if (const clang::TypedefNameDecl* alias = TellingTypedef(type)) return Name(*alias);
  if (type->isPointerType()) return Pointer(type->getPointeeType());
  if (const clang::ArrayType* array = context.getAsArrayType(type)) {
    const auto* sized = dyn_cast<clang::ConstantArrayType>(array);
    return fmt::format("__typeof__({}[{}])", Type(array->getElementType()),
                       sized ? std::to_string(sized->getZExtSize()) : "");
  }
  type = type.getCanonicalType();
  if (const auto* vector = type->getAs<clang::VectorType>())
    return ShortName(context, vector->getElementType()) + std::to_string(vector->getNumElements());
  if (const auto* atomic = type->getAs<clang::AtomicType>())
    return "atomic_" + ShortName(context, atomic->getValueType());
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) {
    const std::string tag = Name(*record);
    return tag.empty() ? record->getTypedefNameForAnonDecl()->getNameAsString()
                       : record->getKindName().str() + " " + tag;
  }
  return ScalarName(context, type);
}

}  // namespace clsan
