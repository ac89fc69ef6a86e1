// A linked program's functions, and the places in them that can fault.
#pragma once

#include <clang/Frontend/ASTUnit.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <deque>
#include <map>
#include <set>

#include "analyzer/model/ast.h"
#include "analyzer/model/builtins.h"
#include "analyzer/source/unit.h"

namespace clsan {

struct SourceUnit {
  struct Span {
    size_t begin, end;
  };
  ASTContext& context() const { return ast->getASTContext(); }
  // In `unit.text`. Throws for a piece of one of the language's macros.
  Span SpanOf(const Stmt* stmt) const;
  Span SpanOf(clang::SourceRange range) const;
  SourcePlace PlaceOf(const Stmt* stmt) const;

  Unit unit;
  std::unique_ptr<clang::ASTUnit> ast;
};

struct Function {
  const FunctionDecl* declaration = nullptr;
  const SourceUnit* unit = nullptr;
  llvm::SetVector<const Function*> callees;
  std::vector<uint32_t> sites, barriers;
  std::vector<const VarDecl*> local_variables;
  std::string obstacle, blind_spot;
  bool synchronizes = false;  // By itself, not through its callees.

  bool is_kernel() const;
  std::string name() const { return declaration->getNameAsString(); }
};

class Program {
 public:
  // Which of an expression's sites is meant: one of these, or the index of a built-in's argument.
  static constexpr int kAccess = -1, kDivisor = -2, kBarrier = -3;

  explicit Program(std::vector<SourceUnit> parsed);

  // Null for a built-in.
  const Function* Definition(const FunctionDecl* declaration) const;
  const Function* Callee(const Stmt* stmt) const;
  // The functions themselves and all that they call, callers first.
  static llvm::SetVector<const Function*> Reachable(const std::vector<const Function*>& roots);
  std::optional<uint32_t> SiteOf(const Stmt* stmt, int which) const;
  uint32_t ObjectOf(const VarDecl* variable) const;
  uint32_t ObjectOf(const clang::StringLiteral* literal) const;

  // Whether a pointer to it, or into it, is ever made.
  bool IsExposed(const VarDecl* variable) const { return exposed_.contains(variable->getCanonicalDecl()); }
  // Whether it keeps the value that it starts with.
  bool IsFixed(const VarDecl* variable) const {
    return !IsExposed(variable) && !assigned_.contains(variable->getCanonicalDecl());
  }
  // Whether only its own name can reach it, and only this work-item.
  bool IsRegister(const VarDecl* variable) const;

  std::vector<SourceUnit> units;
  std::deque<Function> functions;
  std::vector<Site> sites;
  std::vector<DeclaredObject> objects;
  bool has_mutable_globals = false;
  bool has_pointers_in_globals = false;
  std::set<Space> unlisted_spaces;  // Those with objects that have no name, such as literals.

 private:
  friend class SiteFinder;
  void NoteGlobal(const VarDecl& variable);
  void AddObject(const void* key, const ASTContext& context, std::string name, QualType type);

  std::map<std::string, const Function*> external_;
  llvm::DenseMap<const FunctionDecl*, const Function*> defined_;
  llvm::DenseMap<std::pair<const Stmt*, int>, uint32_t> site_numbers_;
  llvm::DenseMap<const void*, uint32_t> object_numbers_;
  llvm::DenseSet<const VarDecl*> exposed_, assigned_;
};

// The lvalue that `stmt` loads, stores or updates.
const Expr* AccessedLvalue(const Stmt* stmt);
void FindSites(Program& program, Function& function);

}  // namespace clsan
