// Rewrites one unit's text. Each checked access becomes a statement expression around the original
// operator, so that the compiler contracts and orders the arithmetic as it did.
#pragma once

#include <set>

#include "analyzer/model/divergence.h"
#include "analyzer/twin/loops.h"
#include "analyzer/twin/type_text.h"

namespace clsan {

// What all the units of one twin share. Parts of it only come to light while rewriting, so that is
// done twice.
struct TwinPlan {
  TwinPlan(const Program& linked, const TwinRequest& wanted);

  // The site's first counter in the log, if it is to be checked.
  std::optional<uint32_t> CounterOf(std::optional<uint32_t> site) const;
  bool MayBeLost(Space space) const;

  const Program& program;
  const TwinRequest& request;
  std::vector<const Function*> entries;
  llvm::SetVector<const Function*> reachable;
  llvm::DenseSet<const Function*> called;
  LoopAnalysis loops;
  std::optional<DivergenceAnalysis> divergence;  // In a deep twin whose groups may split.
  bool uses_sub_groups = false;
  size_t notes = 0;  // How many faults a work-item can keep until it ends.

  std::set<Space> lost_spaces;  // Those in which some pointer loses its origin.
  std::set<Space> salvaged_spaces;
  bool lets_lost_through = false;  // Some object has no bounds that could be listed.
  // The slots in the state's table of objects, for checking lost pointers.
  std::map<uint32_t, std::pair<size_t, Space>> slots;
};

class Rewriter {
 public:
  Rewriter(TwinPlan& plan, const SourceUnit& source)
      : plan_(plan), program_(plan.program), source_(source), spell_(source) {}
  std::string Run();

 private:
  using Span = SourceUnit::Span;
  struct Edit {
    Span span;
    std::string text;
  };
  using Edits = std::vector<Edit>;

  // One checked access: the text that sets up its pointer and its bounds, and the names that they get.
  struct Check {
    const Site& site;
    uint32_t number, counter;
    std::string declare, evaluate, pointer, bounds, address;

    std::string Setup() const { return declare + " " + evaluate; }
    std::string Fits() const;
    std::string DeclareCopy(const std::string& type) const;
    std::string Name(std::string_view role) const;
  };

  // rewriter.cc
  std::string Original(Span span) const;
  std::string Apply(Span span, Edits edits) const;
  std::string Text(const Stmt* stmt);
  void Collect(const Stmt* stmt, Edits& edits);
  void CollectPlain(const Stmt* stmt, Edits& edits);
  void CollectInside(const Stmt* stmt, Edits& edits);
  std::optional<std::string> Replacement(const Stmt* stmt);
  void GuardLoop(const Stmt* loop, Edits& edits);

  // functions.cc
  void RewriteDeclaration(const FunctionDecl& declaration, Edits& edits);
  std::string Parameters(const FunctionDecl& declaration, bool as_entry);
  std::string Body(const Function& function, bool as_entry);
  std::string EntryPrologue() const;
  std::string RewriteCall(const CallExpr& call, const Function& callee);

  // pointers.cc
  bool HasBounds(const VarDecl* variable) const;
  std::string BoundsVariable(const void* owner);
  std::string AddressOf(const std::string& pointer, Space space) const;
  std::string Bounds(const Expr* pointer);
  std::string BoundsOfLvalue(const Expr* lvalue);
  std::string BoundsOfVariable(const VarDecl& variable);
  std::string Lost(QualType pointer);
  std::string Tracked(const Expr* pointer, const std::string& bounds_variable);
  std::optional<std::string> KeepBounds(const Expr* expr);
  std::string Enlist(uint32_t object, Space space, const std::string& bounds);
  std::string EnlistVariable(const VarDecl& variable);
  void CollectDeclarations(const clang::DeclStmt& declarations, Edits& edits);

  // accesses.cc
  Check Begin(uint32_t site, const std::string& pointer_type, const std::string& pointer,
              const std::string& bounds);
  std::string Salvage(const Check& check, bool stores);
  std::string Store(const Check& check, const std::string& type, const std::string& lanes = "",
                    const Lvalue* lvalue = nullptr);
  std::string Watch(const Check& check, const std::string& stored, const Lvalue* lvalue = nullptr);
  std::string Selector(const Expr* lvalue, const Expr* whole);
  std::string RewriteAccess(const Expr& access, uint32_t site);
  std::string Operand(const clang::BinaryOperator& operation);

  // builtins.cc
  std::optional<std::string> RewriteBuiltin(const CallExpr& call);
  Check BeginArgument(const CallExpr& call, unsigned index, const std::string& step = "");
  std::string RewriteVectorAccess(const CallExpr& call, const Builtin& builtin);
  std::string RewriteAtomic(const CallExpr& call, const Builtin& builtin);
  std::string RewriteResultPointer(const CallExpr& call, const Builtin& builtin);
  std::string RewriteAsyncCopy(const CallExpr& call, const Builtin& builtin);
  std::string RewriteImageAccess(const CallExpr& call, const Builtin& builtin, uint32_t site);
  std::vector<std::string> Arguments(const CallExpr& call);
  std::optional<uint32_t> CheckedSite(const Stmt* stmt, int which) const;

  // barriers.cc
  std::optional<std::string> RewriteBarrier(const CallExpr& call, const Builtin& builtin);
  std::string UnvotedText(const Stmt* stmt);
  std::string Vote(const Stmt* stmt, const std::string& choice, bool on_jump);
  bool CollectDivergent(const Stmt* stmt, Edits& edits);
  std::string Escape(const Stmt* target, Jump jump);
  std::string Reconvergence(const Stmt* stmt, size_t number);
  Span StatementSpan(const Stmt* stmt) const;

  const ASTContext& context() const { return source_.context(); }

  TwinPlan& plan_;
  const Program& program_;
  const SourceUnit& source_;
  TypeSpeller spell_;
  const Function* function_ = nullptr;
  bool is_entry_ = false;
  // The bounds of pointer variables, and of expressions whose bounds only their evaluation reveals.
  llvm::DenseMap<const void*, std::string> bounds_variables_;
  llvm::DenseMap<const Function*, std::set<std::string>> declared_bounds_;
  llvm::DenseSet<const Stmt*> keeping_bounds_;
  // The statements around the current one at whose ends a group comes together again, with their numbers.
  std::vector<std::pair<const Stmt*, size_t>> regions_;
  size_t region_count_ = 0;
};

}  // namespace clsan
