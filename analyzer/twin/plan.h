// What a twin does differently from its original, as values. The planner takes every decision from the syntax
// tree and the model; the printer only spells them out.
#pragma once

#include <llvm/ADT/MapVector.h>

#include <map>
#include <set>
#include <variant>

#include "analyzer/model/look_ahead.h"
#include "analyzer/model/operations.h"
#include "analyzer/model/value_flow.h"
#include "analyzer/twin/loops.h"

namespace clsan {

// Where a twin finds the bounds of a pointer, an image or a sampler, once that has been evaluated.
struct Bounds {
  enum Kind : uint8_t {
    kNull,
    kLost,
    kAnywhere,  // An object whose size is not known; the kernel has a blind spot.
    kSampler,   // `number` holds its bits.
    kVariable,  // `number` is its object.
    kHeld,      // In the function's variable with that `number`.
    kReturned,  // Where the last call left them.
  };
  bool operator==(const Bounds&) const = default;

  Kind kind = kLost;
  uint32_t number = 0;
  const VarDecl* variable = nullptr;
  std::optional<uint64_t> shadow_offset;  // Of a local variable in its group's shadow memory.
};

// The test of one access to memory.
struct Check {
  const Site* site;
  uint32_t counter;
  Bounds bounds;
  bool is_watched;  // For races and uninitialized reads.
  bool may_be_write_only;
};

// Where a twin keeps the tags of a variable; see tags_runtime.cl.
struct VariableTags {
  static constexpr uint32_t kCoarse = 31;
  uint32_t first, shift;
  uint64_t size;  // Of the variable.
  bool is_padded;
};
// The tags that an access reaches: those of a variable that it names, or else those that come with its
// bounds.
struct TagPlace {
  const VarDecl* variable = nullptr;
  Bounds bounds;
};
// Which of its function's collectors an expression's tag goes to. A collector merges those of one value's
// operands.
struct Outflow {
  uint32_t collector;
  Taints passed;
};
// What happens to the tag of a value that is complete.
struct TagUse {
  std::optional<uint32_t> counter;       // Of a site that must not get an unset value.
  std::optional<uint32_t> storing_line;  // Set where it goes to memory, which a new NaN must not.
};

// These take the place of an expression.
struct CheckedOperation {
  Operation operation;
  uint32_t counter;
  uint32_t collector = 0;  // For a real result, whose tag ends up there.
};
struct AccessTags {
  uint32_t collector;
  std::optional<TagPlace> place;
  TagUse use;
};
struct CheckedAccess {
  Lvalue lvalue;
  std::optional<Check> check;
  std::optional<CheckedOperation> update;
  std::optional<AccessTags> tags;
};
struct CheckedBuiltin {
  const Builtin* builtin;
  std::map<unsigned, Check> checks;  // By argument.
  // PoCL takes a vector of halves to be aligned as a whole, so it is converted in a copy that is.
  bool converts_in_copy = false;
};
struct CheckedImageAccess {
  const Site* site;
  uint32_t counter;
  Bounds image, sampler;
};
struct CheckedConversion {
  uint32_t counter;
  std::string rounding;
};
struct CallWithBounds {
  const Function* callee;
  std::vector<Bounds> bounds;
  std::vector<uint32_t> collectors;  // For the parameters that have tags.
};
struct Synchronization {
  const Builtin* builtin;
  bool stops_loops;                 // Whether the group agrees here to end its loops.
  bool orders_accesses;             // Whether race checks must know of it.
  std::optional<uint32_t> counter;  // Set where a split group may get here, and must skip it.
};
using Replacement = std::variant<std::monostate, CheckedOperation, CheckedAccess, CheckedBuiltin,
                                 CheckedImageAccess, CheckedConversion, CallWithBounds, Synchronization>;

// These go around an expression.
struct KeepBounds {
  Bounds to, from;
};
// Finds the bounds of a literal or a temporary. All but strings move to storage that lives as long as the
// function.
struct Locate {
  uint32_t object;
  Bounds to;
  bool defines_its_type;
};
// Lists an object for the checks of pointers whose origin is lost.
struct Enlist {
  uint32_t object;
  Bounds bounds;
};
struct GuardDivisor {
  uint32_t counter;
};
struct GuardIndex {
  uint32_t counter;
  uint64_t count;
  bool only_warns;  // Otherwise an index out of range becomes 0.
};
// Notes an asynchronous copy for a report at the end of the kernel, or with no counter takes that back.
struct AwaitCopy {
  std::optional<uint32_t> counter;
  bool is_lost = false;  // Then it is reported at once.
};
// Takes all of a variable for written, since a built-in gets a pointer to it.
struct ClearTags {
  Bounds bounds;
};
// See divergence.h.
struct Vote {
  uint32_t line;
  std::optional<uint32_t> barrier_ahead;  // The counter of a barrier that is reached if the steps pass.
  std::vector<LookAhead::Step> steps;
};
// Makes a loop's condition false once its group has agreed to end its loops.
struct StopWithGroup {};
using Wrapper = std::variant<KeepBounds, Locate, Enlist, GuardDivisor, GuardIndex, AwaitCopy, ClearTags, Vote,
                             StopWithGroup>;

// Passes a tag on, once its expression has been evaluated.
struct PassTag {
  struct Returned {};
  std::variant<uint32_t, Lvalue, Returned> from;  // A collector, or a place in a variable that is constant.
  Outflow to;
};
// Empties a collector before an expression, and uses its tag afterwards.
struct CollectTags {
  uint32_t collector;
  TagUse use;
  const VarDecl* initializes = nullptr;
  bool is_element = false;  // Of that variable's initializer.
  bool returns = false;
  std::optional<CheckedOperation> to_halves;  // What a built-in does as it stores the value.
};

struct ExpressionPlan {
  Replacement replacement;
  std::optional<PassTag> pass;
  std::optional<CollectTags> collect;
  std::vector<Wrapper> wrappers;  // From the inside out.
};

// A jump hops from the end of one region to the end of the next, until it is at its destination.
struct Hop {
  Jump jump;
  std::optional<size_t> region;  // Nothing where a plain break or continue gets there.
};

// A statement at whose end a split group is whole again.
struct Region {
  size_t number;
  std::set<Jump> arriving;
  std::vector<Hop> onward;
  Vote vote;  // On the onward jumps.
};

struct StatementPlan {
  LoopGuard guard = LoopGuard::kNone;  // Of a loop's passes, or of a backward goto.
  std::optional<Region> region;
  std::optional<Hop> hop;
  std::vector<Enlist> enlists;       // After a declaration.
  std::vector<const VarDecl*> pins;  // Likewise; see CLSAN_PIN.
  std::vector<const VarDecl*>
      resets;               // Whose tags start afresh before a declaration, or a loop that has one.
  bool is_rotated = false;  // A loop that becomes `if (test) do ... while (test)`.
  bool is_tangled = false;  // A loop that a jump can enter midway; see CLSAN_GUARDS_TANGLES.
  bool is_hoisted = false;  // A declaration that moves out of its function.
  bool rejoins = false;     // A block whose paths meet around each statement; see CLSAN_REJOIN.
};

struct FunctionPlan {
  size_t number = 0;
  bool is_entry = false, is_called = false;
  uint32_t collectors = 0;
  bool synchronizes = false;  // By itself or through its callees.
  // What has a variable for its bounds: pointer variables, parameters and expressions.
  llvm::MapVector<const void*, uint32_t> holders;
  llvm::SetVector<const Expr*> stored;  // The literals and temporaries that need storage.
  std::vector<const clang::DeclStmt*> hoisted;
  std::vector<const VarDecl*> pins;  // Parameters.
  std::vector<Enlist> enlists;       // The program-scope variables that an entry lists at its start.
};

struct TwinPlan {
  TwinPlan(const Program& linked, const TwinRequest& wanted) : program(linked), request(wanted) {}
  // Whether a pointer into the space may have lost its origin.
  bool MayBeLost(Space space) const;

  const Program& program;
  const TwinRequest& request;
  llvm::MapVector<const Function*, FunctionPlan> functions;
  llvm::DenseMap<const Stmt*, ExpressionPlan> expressions;
  llvm::DenseMap<const Stmt*, StatementPlan> statements;

  llvm::DenseMap<const VarDecl*, VariableTags> tags;
  uint32_t tag_count = 0;  // 0 unless it follows values.

  size_t notes = 0;  // How many faults a work-item can keep until it ends.
  bool awaits_copies = false;
  bool shares_state = false;  // Whether a group votes, or agrees to end loops.
  bool synchronizes = false, uses_sub_groups = false;
  bool may_split = false;    // Whether a group may part ways around a barrier.
  bool hides_sizes = false;  // From a compiler that would trust a narrow type's range.
  std::set<Space> lost_spaces, checked_spaces;
  bool imports_pointers = false;
  bool has_local_variables = false;
  bool casts_spaces = false;  // On a CPU, to_private and its like may let any pointer pass.
  bool has_unlisted_objects = false;
  // The objects that lost pointers are looked up in. Two entries may have different spaces for one
  // parameter's number.
  llvm::MapVector<uint32_t, std::set<Space>> listed;
};

TwinPlan PlanTwin(const Program& program, const TwinRequest& request);

}  // namespace clsan
