// Where two kinds of private value may go: those of variables that nothing has written, and new NaNs and
// infinities. A twin follows both by tags. Where a value may depend on only a part of another, as through a
// mask or a vector literal, it does not count as unset.
#pragma once

#include "analyzer/model/program.h"

namespace clsan {

// Kinds of tag, as a set.
using Taints = uint8_t;
inline constexpr Taints kUnsetTaint = 1, kOriginTaint = 2, kAnyTaint = 3;

// An operand whose tag an expression passes on.
struct Inflow {
  const Expr* from;
  Taints passed;
};

// Whether it may be a private variable's.
inline bool MayBePrivate(Space space) { return space == Space::kPrivate || space == Space::kGeneric; }
bool HoldsReal(QualType type);
// The size of its smallest number or pointer.
uint64_t GranuleOf(const ASTContext& context, QualType type);

class ValueFlow {
 public:
  // Adds the sites that use unset values to the program.
  explicit ValueFlow(Program& program);

  Taints Of(const ASTContext& context, const Expr* value) const;
  // Of what it holds at any time.
  Taints Of(const VarDecl& variable) const;
  Taints Of(const ASTContext& context, const Lvalue& lvalue) const;
  Taints ResultOf(const Function& function) const { return held_.lookup(&function); }
  // 0 unless it may be read before it is written.
  uint8_t UnsetTagOf(const VarDecl& variable) const { return unset_tags_.lookup(&variable); }
  // Whether a pointer may lead to a variable that has tags.
  bool tags_memory() const { return in_memory_ != 0; }
  // Without those that come from a load, a call of the program's own function, or an operation itself.
  llvm::SmallVector<Inflow, 3> InflowsOf(const ASTContext& context, const Expr* value) const;
  // Of an update's target, what its result keeps.
  static Taints PassedOnBy(const Expr& update);
  // Adds what the function declares.
  void Describe(const Function& function, KernelInfo& kernel) const;

 private:
  void FindUnsetVariables(const Function& function);
  // Why no unset value is followed through it; null if one is.
  const char* ObstacleTo(const VarDecl& variable) const;
  Taints Possible(const VarDecl& variable) const;
  void Spread(const Function& function, const Stmt* stmt);
  void Add(const VarDecl& variable, Taints taints);
  void Add(Taints& set, Taints taints);
  void FindUses(Function& function, const Stmt* stmt);
  void AddUse(Function& function, const Expr* at, int which, const Expr* value, std::string how);

  Program& program_;
  bool loses_private_pointers_ = false;
  llvm::DenseMap<const VarDecl*, uint8_t> unset_tags_;
  llvm::DenseMap<const Function*, std::vector<const VarDecl*>> unset_;  // Also those with an obstacle.
  llvm::DenseMap<const void*, Taints> held_;      // By variables, and by functions' results.
  Taints in_memory_ = 0, stored_by_pointer_ = 0;  // Of the variables that pointers lead to.
  bool has_changed_ = false;
  mutable llvm::DenseMap<const Expr*, Taints> known_;
};

}  // namespace clsan
