// What OpenCL C's built-in functions do with memory and with other work-items.
#pragma once

#include "analyzer/model/ast.h"

namespace clsan {

struct Builtin {
  enum Kind : uint8_t {
    kPlain,  // Touches no memory of the program's.
    kVectorLoad,
    kVectorStore,
    kAtomic,
    kResultPointer,  // As sincos, which stores a second result.
    kAsyncCopy,
    kImageAccess,
    kBarrier,
    kCollective,  // Several work-items must reach it together.
    kFence,
    kUnknown,  // Takes a pointer, to do who knows what.
  };

  bool holds_whole_group() const {
    return kind == kBarrier || (kind == kCollective && name.starts_with("work_group_"));
  }
  bool holds_sub_group() const { return kind == kCollective && name.find("sub_group_") != std::string::npos; }

  Kind kind = kPlain;
  std::string name;
  // For vloadn and vstoren, in elements.
  uint32_t lanes = 1, stride = 1, alignment = 1;
};

// For a call of a function that the program does not define.
Builtin ClassifyBuiltin(const CallExpr& call);

// The arguments of a read_image or write_image call.
struct ImageCall {
  const Expr* image;
  const Expr* sampler;  // May be null.
  const Expr* coordinate;
  ImageShape shape;
  // How many coordinates must be in range. A sampler clamps an array's layer; mipmaps go unchecked.
  uint32_t axes;
};
ImageCall AnalyzeImageCall(const CallExpr& call);
ImageShape ShapeOf(QualType image);

}  // namespace clsan
