// All that the analyzer knows about OpenCL C's built-in functions. No other file looks at their names.
#pragma once

#include "analyzer/model/ast.h"

namespace clsan {

struct Builtin {
  // What it does with memory and with other work-items.
  enum Role : uint8_t {
    kPlain,  // Touches no memory of the program's.
    kPrintf,
    kSpaceCast,  // Yields its argument in another address space, or NULL.
    kVectorAccess,
    kAtomic,
    kResultPointer,  // As sincos, which stores a second result.
    kAsyncCopy,
    kWaitForCopies,
    kImageAccess,
    kBarrier,
    kGroupCollective,
    kSubGroupCollective,
    kFence,
    kUnknown,  // Takes a pointer or an image, to do who knows what.
  };
  // What it computes, as far as a proof can follow.
  enum Meaning : uint8_t {
    kOpaque,
    kWorkItem,   // `detail` is the WorkItemQuery.
    kImageSize,  // `detail` is the axis.
    kImageDimensions,
    kConvert,
    kRound,
    kMin,
    kMax,
    kClamp,
    kAbs,
    kMultiplyAdd,
    kMultiply24,
    kSelect,
    kAny,
    kAll,
    kTestsFinite,
    kPicks,  // Its result may depend on only a part of its arguments.
  };
  enum Trait : uint16_t {
    kReads = 1 << 0,
    kWrites = 1 << 1,
    kExchanges = 1 << 2,        // What it stores does not depend on what it read.
    kComparesInPlace = 1 << 3,  // Its second argument points to the expected value.
    kCanLock = 1 << 4,
    kQuery = 1 << 5,   // Gives a work-item the same answer each time.
    kVaries = 1 << 6,  // Within a group, even for the same arguments.
    kSeesGroups = 1 << 7,
    kSeesSubGroups = 1 << 8,
  };

  bool Has(Trait trait) const { return traits & trait; }
  bool holds_whole_group() const { return role == kBarrier || role == kGroupCollective; }
  // Whether several work-items must reach it together.
  bool synchronizes() const {
    return holds_whole_group() || role == kSubGroupCollective || role == kAsyncCopy || role == kWaitForCopies;
  }

  Role role = kPlain;
  uint16_t traits = 0;
  Meaning meaning = kOpaque;
  uint8_t detail = 0;  // For an image access, its PixelClass.

  // These follow from the rest of the name.
  std::string name;
  uint32_t lanes = 1, stride = 1, alignment = 1;  // Of vloadn and vstoren, in elements.
  bool converts_halves = false;
  bool saturates = false;  // Of a conversion, and so is the next.
  std::string
      rounding;  // As "_rte"; empty where it truncates, and for a store of halves where it is the default.
};

// For a call of a function that the program does not define.
Builtin ClassifyBuiltin(const CallExpr& call);
bool NamesBuiltin(llvm::StringRef name);

// What a twin calls to learn an image's size along an axis.
const char* ImageSizeQuery(ImageShape shape, uint32_t axis);

// The function that converts to `type`, as "convert_int4".
inline std::string ConversionTo(const std::string& type) { return "convert_" + type; }

// The arguments of a read_image or write_image call.
struct ImageCall {
  const Expr* image;
  const Expr* sampler;  // May be null.
  const Expr* coordinate;
  ImageShape shape;
  bool has_levels;  // Mip levels or samples, whose sizes are not known.
  uint32_t axes;    // How many coordinates must be in range. A sampler clamps an array's layer.
};
ImageCall AnalyzeImageCall(const CallExpr& call);
struct ImageKind {
  ImageShape shape = ImageShape::k1D;
  bool is_depth = false, readable = false, writable = false;
};
ImageKind KindOfImage(QualType image);

}  // namespace clsan
