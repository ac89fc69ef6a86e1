#include "analyzer/model/builtins.h"

namespace clsan {
namespace {

using llvm::StringRef;

bool StartsWithAny(StringRef name, std::initializer_list<StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

// What follows "vload" or "vstore": "4", "_half", "a_half3_rte".
void ReadVectorShape(StringRef suffix, Builtin& builtin) {
  const bool aligned = suffix.consume_front("a");
  suffix.consume_front("_half");
  if (suffix.consumeInteger(10, builtin.lanes)) builtin.lanes = 1;
  builtin.stride = aligned && builtin.lanes == 3 ? 4 : builtin.lanes;
  builtin.alignment = aligned ? builtin.stride : 1;
}

Builtin::Kind KindOf(StringRef name, const CallExpr& call) {
  const auto is_pointer = [](const Expr* argument) { return argument->getType()->isPointerType(); };
  if (name == "barrier" || name == "work_group_barrier") return Builtin::kBarrier;
  if (name.ends_with("fence") && name != "get_fence") return Builtin::kFence;
  if (StartsWithAny(name, {"read_image", "write_image"})) return Builtin::kImageAccess;
  if (name == "wait_group_events") return Builtin::kCollective;
  if (llvm::none_of(call.arguments(), is_pointer)) {
    return StartsWithAny(name, {"work_group_", "sub_group_", "intel_sub_group_"}) ? Builtin::kCollective
                                                                                  : Builtin::kPlain;
  }
  if (name.starts_with("vload")) return Builtin::kVectorLoad;
  if (name.starts_with("vstore")) return Builtin::kVectorStore;
  if (StartsWithAny(name, {"atomic_", "atom_"})) return Builtin::kAtomic;
  if (name == "async_work_group_copy" || name == "async_work_group_strided_copy") return Builtin::kAsyncCopy;
  if (llvm::is_contained({"sincos", "fract", "modf", "frexp", "remquo", "lgamma_r"}, name))
    return Builtin::kResultPointer;
  const bool harmless = llvm::is_contained(
      {"printf", "prefetch", "__builtin_prefetch", "to_global", "to_local", "to_private", "get_fence"}, name);
  return harmless ? Builtin::kPlain : Builtin::kUnknown;
}

std::string ImageTypeName(QualType image) {
  return image.getCanonicalType().getUnqualifiedType().getAsString();
}

}  // namespace

Builtin ClassifyBuiltin(const CallExpr& call) {
  const FunctionDecl* callee = call.getDirectCallee();
  if (!callee) return {Builtin::kUnknown, "a block"};
  Builtin builtin{.name = callee->getNameAsString()};
  builtin.kind = KindOf(builtin.name, call);
  if (builtin.kind == Builtin::kVectorLoad) ReadVectorShape(StringRef(builtin.name).drop_front(5), builtin);
  if (builtin.kind == Builtin::kVectorStore) ReadVectorShape(StringRef(builtin.name).drop_front(6), builtin);
  return builtin;
}

ImageShape ShapeOf(QualType image) {
  const std::string name = ImageTypeName(image);
  const auto has = [&](StringRef part) { return StringRef(name).contains(part); };
  if (has("3d")) return ImageShape::k3D;
  if (has("2d")) return has("array") ? ImageShape::k2DArray : ImageShape::k2D;
  if (has("buffer")) return ImageShape::k1DBuffer;
  return has("array") ? ImageShape::k1DArray : ImageShape::k1D;
}

ImageCall AnalyzeImageCall(const CallExpr& call) {
  const bool sampled = call.getArg(1)->getType()->isSamplerT();
  const bool writes = call.getType()->isVoidType();
  ImageCall image{call.getArg(0), sampled ? call.getArg(1) : nullptr, call.getArg(sampled ? 2 : 1),
                  ShapeOf(call.getArg(0)->getType()), 0};
  constexpr uint32_t kAxes[] = {1, 1, 2, 2, 3, 3};
  const bool is_array = image.shape == ImageShape::k1DArray || image.shape == ImageShape::k2DArray;
  if (call.getNumArgs() == (sampled || writes ? 3 : 2))
    image.axes = kAxes[static_cast<int>(image.shape)] - (sampled && is_array);
  return image;
}

}  // namespace clsan
