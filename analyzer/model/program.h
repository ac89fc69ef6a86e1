// A linked program's functions, and the places in them that can fault.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include <deque>
#include <unordered_map>

#include "analyzer/model/ast.h"
#include "analyzer/model/builtins.h"
#include "analyzer/model/source_unit.h"

namespace clsan {

struct Function {
  const FunctionDecl* declaration = nullptr;
  const SourceUnit* unit = nullptr;
  llvm::SetVector<const Function*> callees;
  std::vector<uint32_t> sites, barriers;
  std::vector<const VarDecl*> local_variables;
  std::string obstacle, blind_spot;
  // All of these by itself, not through its callees.
  bool synchronizes = false;
  bool casts_spaces = false;
  uint16_t builtin_traits = 0;
  bool imports_pointers = false;           // Whether it can get a pointer that the launch did not make.
  bool may_overflow_narrow_types = false;  // Whether it converts a real to a char or a short, unsaturated.

  bool is_kernel() const;
  std::string name() const { return declaration->getNameAsString(); }
};

class ValueFlow;

class Program {
 public:
  // Which of an expression's sites is meant: one of these, or the index of a built-in's argument.
  static constexpr int kAccess = -1, kDivisor = -2, kBarrier = -3, kIndex = -4, kConversion = -5, kCopy = -6,
                       kOperation = -7, kUse = -8, kStore = -9;

  Program(std::vector<SourceUnit> parsed, Scope wanted);

  // Null for a built-in.
  const Function* Definition(const FunctionDecl* declaration) const;
  const Function* Callee(const Stmt* stmt) const;
  // Null unless `stmt` calls a built-in.
  const Builtin* BuiltinOf(const Stmt* stmt) const;
  // The functions themselves and all that they call, callers first.
  static llvm::SetVector<const Function*> Reachable(const std::vector<const Function*>& roots);
  // Whether it has a site other than an argument's or an operation's.
  bool HasOwnSite(const Stmt* stmt) const;
  std::optional<uint32_t> SiteOf(const Stmt* stmt, int which) const;
  // 0 for one that is never pointed to, or whose size is not known.
  uint32_t ObjectOf(const VarDecl* variable) const { return object_numbers_.lookup(&Definition(*variable)); }
  uint32_t ObjectOf(const Expr* unnamed) const { return object_numbers_.lookup(unnamed); }
  const DeclaredObject& object(uint32_t number) const { return objects[number - kFirstDeclaredObject]; }
  // Whether it makes a pointer that could be kept.
  bool IsExposure(const Stmt* stmt) const { return exposures_.contains(stmt); }

  // Whether nothing uses its value.
  bool IsDiscarded(const Expr* expr) const { return discarded_.contains(expr); }
  // Whether a pointer to it, or into it, is ever made.
  bool IsExposed(const VarDecl* variable) const { return exposed_.contains(variable->getCanonicalDecl()); }
  // Whether it keeps the value that it starts with.
  bool IsFixed(const VarDecl* variable) const {
    return !IsExposed(variable) && !assigned_.contains(variable->getCanonicalDecl());
  }
  // Whether only its own name can reach it, and only this work-item.
  bool IsRegister(const VarDecl* variable) const;

  std::vector<SourceUnit> units;
  const Scope scope;
  std::deque<Function> functions;
  std::shared_ptr<const ValueFlow> flow;  // Null for the default scope.
  std::vector<Site> sites;
  std::vector<DeclaredObject> objects;
  bool has_mutable_globals = false;
  bool has_pointers_in_globals = false;

 private:
  friend class SiteFinder;
  friend class ValueFlow;
  void NoteGlobal(const VarDecl& variable);
  const VarDecl& Definition(const VarDecl& variable) const;
  // Returns false if its size is not known.
  bool AddObject(const VarDecl* variable);
  void AddObject(const Expr* unnamed, const ASTContext& context);
  void AddObject(const void* key, const ASTContext& context, std::string name, QualType type, uint64_t size);

  llvm::StringMap<const Function*> external_;
  llvm::StringMap<const VarDecl*> external_variables_;
  llvm::DenseMap<const FunctionDecl*, const Function*> defined_;
  llvm::DenseMap<std::pair<const Stmt*, int>, uint32_t> site_numbers_;
  llvm::DenseMap<const void*, uint32_t> object_numbers_;
  llvm::DenseSet<const VarDecl*> exposed_, assigned_;
  llvm::DenseSet<const Stmt*> discarded_, exposures_;
  std::optional<llvm::DenseSet<const Stmt*>> parts_of_indices_;  // Found when first needed.
  mutable std::unordered_map<const Stmt*, Builtin> builtins_;
};

void FindSites(Program& program, Function& function);

}  // namespace clsan
