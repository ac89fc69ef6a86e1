#include "analyzer/model/builtins.h"

namespace clsan {
namespace {

using llvm::StringRef;
using enum Builtin::Role;
using enum Builtin::Meaning;
using enum Builtin::Trait;

struct BuiltinRow {
  llvm::StringLiteral names;  // Separated by spaces. A closing * stands for any ending.
  Builtin::Role role = kPlain;
  uint16_t traits = 0;
  Builtin::Meaning meaning = kOpaque;
  uint8_t detail = 0;
};

constexpr BuiltinRow WorkItemRow(llvm::StringLiteral name, WorkItemQuery query, uint16_t traits = 0) {
  return {name, kPlain, static_cast<uint16_t>(kQuery | traits), kWorkItem, static_cast<uint8_t>(query)};
}

// The first row that matches counts.
constexpr BuiltinRow kBuiltins[] = {
    WorkItemRow("get_global_id", WorkItemQuery::kGlobalId, kVaries),
    WorkItemRow("get_local_id", WorkItemQuery::kLocalId, kVaries | kSeesGroups),
    WorkItemRow("get_group_id", WorkItemQuery::kGroupId, kSeesGroups),
    WorkItemRow("get_global_size", WorkItemQuery::kGlobalSize),
    WorkItemRow("get_local_size", WorkItemQuery::kLocalSize, kSeesGroups),
    WorkItemRow("get_num_groups", WorkItemQuery::kGroupCount, kSeesGroups),
    WorkItemRow("get_global_offset", WorkItemQuery::kGlobalOffset),
    WorkItemRow("get_work_dim", WorkItemQuery::kDimensions),
    {"get_global_linear_id", kPlain, kQuery | kVaries},
    {"get_local_linear_id", kPlain, kQuery | kVaries | kSeesGroups},
    {"get_enqueued_local_size", kPlain, kQuery | kSeesGroups},
    {"get_sub_group_* get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups", kPlain,
     kQuery | kVaries | kSeesGroups | kSeesSubGroups},

    {"get_image_width", kPlain, kQuery, kImageSize, 0},
    {"get_image_height", kPlain, kQuery, kImageSize, 1},
    {"get_image_depth", kPlain, kQuery, kImageSize, 2},
    {"get_image_dim", kPlain, kQuery, kImageDimensions},
    {"get_image_* get_fence", kPlain, kQuery},
    {"read_imagef read_imageh", kImageAccess, kReads, kOpaque, kPixelFloat},
    {"read_imagei", kImageAccess, kReads, kOpaque, kPixelSigned},
    {"read_imageui", kImageAccess, kReads, kOpaque, kPixelUnsigned},
    {"write_imagef write_imageh", kImageAccess, kWrites, kOpaque, kPixelFloat},
    {"write_imagei", kImageAccess, kWrites, kOpaque, kPixelSigned},
    {"write_imageui", kImageAccess, kWrites, kOpaque, kPixelUnsigned},

    {"convert_*", kPlain, 0, kConvert},
    {"floor ceil trunc round rint", kPlain, 0, kRound},
    {"min fmin", kPlain, 0, kMin},
    {"max fmax", kPlain, 0, kMax},
    {"clamp", kPlain, 0, kClamp},
    {"abs", kPlain, 0, kAbs},
    {"mad fma", kPlain, 0, kMultiplyAdd},
    {"mul24 mad24", kPlain, 0, kMultiply24},
    {"select", kPlain, 0, kSelect},
    {"bitselect shuffle shuffle2 mix", kPlain, 0, kPicks},
    {"any", kPlain, 0, kAny},
    {"all", kPlain, 0, kAll},
    {"isnan isinf isfinite isordered isunordered", kPlain, 0, kTestsFinite},

    {"printf", kPrintf},
    {"prefetch __builtin_prefetch mul_hi fabs"},
    {"to_global to_local to_private", kSpaceCast},
    {"vload*", kVectorAccess, kReads},
    {"vstore*", kVectorAccess, kWrites},
    {"sincos fract modf frexp remquo lgamma_r", kResultPointer, kWrites},
    {"async_work_group_copy async_work_group_strided_copy", kAsyncCopy, kSeesGroups},
    {"wait_group_events", kWaitForCopies, kSeesGroups},

    {"barrier work_group_barrier", kBarrier, kSeesGroups},
    {"mem_fence read_mem_fence write_mem_fence atomic_work_item_fence", kFence},
    {"work_group_scan_*", kGroupCollective, kVaries | kSeesGroups},
    {"work_group_all work_group_any work_group_broadcast work_group_reduce_*", kGroupCollective, kSeesGroups},
    {"sub_group_* intel_sub_group_*", kSubGroupCollective, kVaries | kSeesGroups | kSeesSubGroups},

    {"atomic_init atomic_store* atomic_flag_clear*", kAtomic, kWrites},
    {"atomic_load*", kAtomic, kReads | kVaries},
    {"atomic_xchg atom_xchg atomic_exchange* atomic_flag_test_and_set*", kAtomic,
     kReads | kWrites | kVaries | kCanLock | kExchanges},
    {"atomic_cmpxchg atom_cmpxchg", kAtomic, kReads | kWrites | kVaries | kCanLock},
    {"atomic_compare_exchange_*", kAtomic, kReads | kWrites | kVaries | kCanLock | kComparesInPlace},
    {"atomic_* atom_*", kAtomic, kReads | kWrites | kVaries},
};

// Also gives what the * stood for.
std::pair<const BuiltinRow*, StringRef> FindRow(StringRef name) {
  for (const BuiltinRow& row : kBuiltins) {
    for (StringRef pattern : llvm::split(row.names, ' ')) {
      if (pattern.consume_back("*") ? name.starts_with(pattern) : name == pattern)
        return {&row, name.drop_front(pattern.size())};
    }
  }
  return {};
}

// What follows "vload" or "vstore": "4", "_half", "a_half3_rte".
void ReadVectorShape(StringRef suffix, Builtin& builtin) {
  const bool aligned = suffix.consume_front("a");
  builtin.converts_halves = suffix.consume_front("_half");
  if (suffix.consumeInteger(10, builtin.lanes)) builtin.lanes = 1;
  builtin.rounding = suffix;
  builtin.stride = aligned && builtin.lanes == 3 ? 4 : builtin.lanes;
  builtin.alignment = aligned ? builtin.stride : 1;
}

}  // namespace

Builtin ClassifyBuiltin(const CallExpr& call) {
  const FunctionDecl* callee = call.getDirectCallee();
  if (!callee) return {.role = kUnknown, .traits = kVaries, .name = "a block"};
  Builtin builtin{.name = callee->getNameAsString()};
  const auto [row, ending] = FindRow(builtin.name);
  const bool takes_memory = llvm::any_of(call.arguments(), [](const Expr* argument) {
    return argument->getType()->isPointerType() || argument->getType()->isImageType();
  });
  if (!row) {
    // The language's own other functions are arithmetic. A vendor's may be anything.
    const bool is_vendors = !callee->isImplicit() &&
                            callee->getASTContext().getSourceManager().isInMainFile(callee->getLocation());
    builtin.role = takes_memory || call.getType()->isPointerType() ? kUnknown : kPlain;
    builtin.traits = builtin.role == kUnknown || is_vendors ? kVaries : 0;
    return builtin;
  }
  const bool needs_memory = row->role == kVectorAccess || row->role == kAtomic;
  builtin.role = row->role == kSubGroupCollective && takes_memory ? kUnknown
                 : needs_memory && !takes_memory                  ? kPlain
                                                                  : row->role;
  builtin.traits = row->traits;
  builtin.meaning = row->meaning;
  builtin.detail = row->detail;
  if (builtin.role == kVectorAccess) ReadVectorShape(ending, builtin);
  if (builtin.meaning == kConvert) {
    builtin.saturates = ending.contains("_sat");
    if (!ending.ends_with("_rtz")) builtin.rounding = ending.substr(ending.find("_rt"));
  }
  return builtin;
}

bool NamesBuiltin(StringRef name) { return FindRow(name).first != nullptr; }

const char* ImageSizeQuery(ImageShape shape, uint32_t axis) {
  constexpr const char* kQueries[] = {"get_image_width", "get_image_height", "get_image_depth"};
  const bool is_layer =
      (shape == ImageShape::k1DArray && axis == 1) || (shape == ImageShape::k2DArray && axis == 2);
  return is_layer ? "get_image_array_size" : kQueries[axis];
}

ImageKind KindOfImage(QualType image) {
  using Type = clang::BuiltinType;
  using enum ImageShape;
  switch (image->isImageType() ? image->castAs<Type>()->getKind() : Type::Void) {
#define CLSAN_IMAGE(name, its_shape, depth)                               \
  case Type::OCL##name##RO:                                               \
    return {.shape = (its_shape), .is_depth = (depth), .readable = true}; \
  case Type::OCL##name##WO:                                               \
    return {.shape = (its_shape), .is_depth = (depth), .writable = true}; \
  case Type::OCL##name##RW:                                               \
    return {.shape = (its_shape), .is_depth = (depth), .readable = true, .writable = true};
    CLSAN_IMAGE(Image1d, k1D, false)
    CLSAN_IMAGE(Image1dArray, k1DArray, false)
    CLSAN_IMAGE(Image1dBuffer, k1DBuffer, false)
    CLSAN_IMAGE(Image2d, k2D, false)
    CLSAN_IMAGE(Image2dMSAA, k2D, false)
    CLSAN_IMAGE(Image2dDepth, k2D, true)
    CLSAN_IMAGE(Image2dMSAADepth, k2D, true)
    CLSAN_IMAGE(Image2dArray, k2DArray, false)
    CLSAN_IMAGE(Image2dArrayMSAA, k2DArray, false)
    CLSAN_IMAGE(Image2dArrayDepth, k2DArray, true)
    CLSAN_IMAGE(Image2dArrayMSAADepth, k2DArray, true)
    CLSAN_IMAGE(Image3d, k3D, false)
#undef CLSAN_IMAGE
    default:
      return {};
  }
}

ImageCall AnalyzeImageCall(const CallExpr& call) {
  const bool sampled = call.getArg(1)->getType()->isSamplerT();
  const bool writes = call.getType()->isVoidType();
  ImageCall image{.image = call.getArg(0),
                  .sampler = sampled ? call.getArg(1) : nullptr,
                  .coordinate = call.getArg(sampled ? 2 : 1),
                  .shape = KindOfImage(call.getArg(0)->getType()).shape,
                  .has_levels = call.getNumArgs() != (sampled || writes ? 3U : 2U),
                  .axes = 0};
  constexpr uint32_t kAxes[] = {1, 1, 2, 2, 3, 3};
  const bool is_array = image.shape == ImageShape::k1DArray || image.shape == ImageShape::k2DArray;
  if (!image.has_levels) image.axes = kAxes[static_cast<int>(image.shape)] - (sampled && is_array);
  return image;
}

}  // namespace clsan
