// Which object a pointer, an image or a sampler comes from. The summary and the twin both go by this account,
// so a proof never relies on an origin that the twin would not know.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

struct Provenance {
  enum Kind : uint8_t {
    kLost,  // It was loaded from memory, or made from an integer.
    kNull,
    kVariable,  // It points into `variable`.
    kUnnamed,   // It points into `expr`, a literal or a temporary.
    kCarried,   // Whatever `variable` came from.
    kComputed,  // Whatever `expr` yields, which is a ?:, a call or a ({ block }).
    kSampler,   // A constant with these `sampler_bits`.
  };

  Kind kind = kLost;
  const VarDecl* variable = nullptr;
  const Expr* expr = nullptr;
  uint32_t object = 0;  // Of kVariable and kUnnamed; 0 if no access to it needs checking.
  uint8_t sampler_bits = 0;
};

// Whether values of the type have an origin.
bool HasProvenance(QualType type);
// Whether a variable keeps the origin of what is assigned to it.
bool CarriesProvenance(const Program& program, const VarDecl* variable);

// The last expression of a ({ block }), or null.
const Expr* YieldOf(const Expr* block);

Provenance ProvenanceOf(const Program& program, const ASTContext& context, const Expr* value);
Provenance ProvenanceOf(const Program& program, const ASTContext& context, const Lvalue& lvalue);

}  // namespace clsan
