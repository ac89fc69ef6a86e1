#include <clang/AST/Attr.h>
#include <fmt/format.h>

#include "analyzer/model/passes.h"

namespace clsan {
namespace {

void DescribeValue(const ASTContext& context, QualType type, Parameter& parameter) {
  parameter.type = DisplayName(context, type);
  parameter.size = SizeOf(context, type);
  if (parameter.size) parameter.alignment = context.getTypeAlignInChars(type).getQuantity();
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    parameter.lanes = vector->getNumElements();
    type = vector->getElementType();
  }
  if (type->isFloatingType()) parameter.number = Number::kFloat;
  if (type->isIntegralOrEnumerationType())
    parameter.number = type->isSignedIntegerOrEnumerationType() ? Number::kSigned : Number::kUnsigned;
  const clang::RecordDecl* record = parameter.size ? type->getAsRecordDecl() : nullptr;
  if (!record || parameter.kind != ParameterKind::kValue) return;
  std::vector<std::string> fields;
  for (const clang::FieldDecl* field : record->fields()) {
    fields.push_back(fmt::format("{} {} at byte {}", DisplayName(context, field->getType()),
                                 field->getNameAsString(), context.getFieldOffset(field) / 8));
  }
  parameter.layout = fmt::format("{}", fmt::join(fields, ", ")).substr(0, 400);
}

Parameter Describe(const ASTContext& context, const clang::ParmVarDecl& declaration) {
  const QualType type = declaration.getType();
  Parameter parameter{.name = declaration.getNameAsString(), .type = DisplayName(context, type)};
  if (type->isPointerType()) {
    const Space space = SpaceOf(type->getPointeeType());
    parameter.kind = space == Space::kLocal      ? ParameterKind::kLocal
                     : space == Space::kConstant ? ParameterKind::kConstant
                                                 : ParameterKind::kGlobal;
    parameter.is_restrict = type.isRestrictQualified();
    parameter.writable = space != Space::kConstant;
    DescribeValue(context, type->getPointeeType(), parameter);
  } else if (type->isImageType()) {
    const ImageKind image = KindOfImage(type);
    parameter.kind = ParameterKind::kImage;
    parameter.shape = image.shape;
    parameter.depth_image = image.is_depth;
    parameter.readable = image.readable;
    parameter.writable = image.writable;
    if (parameter.type.starts_with("__")) parameter.type.erase(0, 2);
  } else if (type->isSamplerT()) {
    parameter.kind = ParameterKind::kSampler;
  } else if (type->isPipeType()) {
    parameter.kind = ParameterKind::kPipe;
  } else if (type->isQueueT()) {
    parameter.kind = ParameterKind::kQueue;
  } else {
    DescribeValue(context, type, parameter);
  }
  return parameter;
}

}  // namespace

std::vector<Parameter> DescribeParameters(const Function& kernel) {
  std::vector<Parameter> parameters;
  for (const clang::ParmVarDecl* declaration : kernel.declaration->parameters())
    parameters.push_back(Describe(kernel.unit->context(), *declaration));
  return parameters;
}

}  // namespace clsan
