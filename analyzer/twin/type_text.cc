#include "analyzer/twin/type_text.h"

#include <fmt/format.h>

namespace clsan {
namespace {

std::string ScalarName(const ASTContext& context, QualType type) {
  if (type->isBooleanType()) return "bool";
  if (!type->isIntegralOrEnumerationType())
    return type.getUnqualifiedType().getAsString(context.getPrintingPolicy());
  const uint64_t size = SizeOf(context, type);
  const char* name = size == 1   ? "char"
                     : size == 2 ? "short"
                     : size == 4 ? "int"
                     : size == 8 ? "long"
                                 : nullptr;
  if (!name) return type->isSignedIntegerType() ? "long long" : "unsigned long long";
  return type->isSignedIntegerOrEnumerationType() ? name : std::string("u") + name;
}

}  // namespace

const char* Keyword(Space space) {
  constexpr const char* kKeywords[] = {"__private", "__global", "__constant", "__local", ""};
  return kKeywords[static_cast<size_t>(space)];
}

std::string TypeSpeller::Record(const clang::RecordDecl& record) {
  if (record.getIdentifier()) return fmt::format("{} {}", record.getKindName().str(), record.getName().str());
  if (!source_.ast->getSourceManager().isInMainFile(record.getLocation()))
    return record.getTypedefNameForAnonDecl()->getNameAsString();
  const size_t brace = source_.SpanOf(record.getBraceRange()).begin;
  return record.getKindName().str() + (new_tags_[brace] = fmt::format(" __clsan_tag{} ", brace));
}

std::string TypeSpeller::Qualified(QualType type) {
  const QualType element = source_.context().getBaseElementType(type);
  return fmt::format("{} {}{}{}", (*this)(type), Keyword(SpaceOf(element)),
                     element.isConstQualified() ? " const" : "",
                     element.isVolatileQualified() ? " volatile" : "");
}

std::string TypeSpeller::operator()(QualType type) {
  const ASTContext& context = source_.context();
  type = type.getCanonicalType();
  if (type->isPointerType()) return Qualified(type->getPointeeType()) + "*";
  if (const auto* vector = type->getAs<clang::VectorType>())
    return ScalarName(context, vector->getElementType()) + std::to_string(vector->getNumElements());
  if (const auto* atomic = type->getAs<clang::AtomicType>())
    return "atomic_" + ScalarName(context, atomic->getValueType());
  if (const clang::RecordDecl* record = type->getAsRecordDecl()) return Record(*record);
  if (const clang::ArrayType* array = context.getAsArrayType(type)) {
    const auto* sized = dyn_cast<clang::ConstantArrayType>(array);
    return fmt::format("__typeof__({}[{}])", (*this)(array->getElementType()),
                       sized ? std::to_string(sized->getZExtSize()) : "");
  }
  return ScalarName(context, type);
}

}  // namespace clsan
