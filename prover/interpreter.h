// Runs a kernel's summary for all of a launch's work-items at once, or for one of them. It goes through the
// code once, with one state for all executions that get to an instruction. A jump leaves its state waiting at
// the label, where it is joined with the others.
#pragma once

#include <absl/container/inlined_vector.h>

#include <map>

#include "prover/proof.h"
#include "prover/reals.h"

namespace clsan {

class Interpreter {
 public:
  Interpreter(const Analysis& analysis, const KernelInfo& kernel, const LaunchFacts& facts,
              std::optional<Triple> only_item);

  // Returns false if it gave up.
  bool Run(bool cuts_loops = false);
  const char* broken_invariant() const { return broken_invariant_; }
  std::vector<uint32_t> Unproved() const;
  std::vector<ArgumentUse> Uses() const { return {std::from_range, results_.uses}; }
  std::vector<SiteReach> Reaches();
  const std::vector<CertainAccess>& certain() const { return certain_; }

 private:
  using ValueId = int32_t;  // An index in `values_`; negative for an unset variable, which reads as poison.
  static constexpr uint64_t kWholeWeight = uint64_t{1} << 63;
  struct State {
    Knowledge knowledge;
    absl::InlinedVector<ValueId, 32> variables;
    // The share of the possible executions that get here, rounded down.
    uint64_t weight = kWholeWeight;
    bool is_sure_to_be_reached() const { return weight == kWholeWeight; }
  };
  using Path = std::optional<State>;  // Nothing where no execution gets.

  // All that a pass over a loop leaves behind, so that a trial pass can be undone.
  struct Results {
    std::map<int64_t, State> waiting;  // By the label that they jumped to.
    absl::InlinedVector<uint32_t, 16> unproved;
    absl::InlinedVector<ArgumentUse, 8> uses;
  };

  struct Body {
    Body(const KernelSummary& summary, size_t head);
    const LoopSummary& loop;
    size_t begin;
    absl::InlinedVector<uint32_t, 16>
        own_variables;  // Those that it sets, but does not carry to the next pass.
  };

  // How a variable is thought to change from each pass of a loop to the next.
  struct Trend {
    enum Kind : uint8_t { kSteady, kOneSided, kAny, kPoisoned };
    uint32_t variable;
    NumberType type;
    Form start;
    Kind kind = kSteady;
    // The first two kinds are `start + step * steps`. A steady one takes a step in each pass.
    Int step = 0;
    Form steps{}, head{};
    std::optional<size_t> leader;  // An earlier one-sided trend, which takes the same steps.
    bool lags = false;             // Whether it has taken no more steps than the loop has made passes.
    std::optional<Interval> limits;
  };

  // interpreter.cc
  void Execute(size_t begin, size_t end, Path& path);
  void Step(size_t index, State& state);
  Value Compute(const Instruction& instruction, State& state);
  void Branch(const Instruction& jump, Path& path);
  bool Assume(State& state, Op comparison, const Form& difference, bool holds);
  void Send(State state, int64_t label);
  void Join(Path& into, State other);
  void Merge(State& own, State other);
  ValueId Store(const Value& value);
  const Value& Operand(int32_t temporary) const { return values_[temporaries_[temporary]]; }
  Arithmetic MathIn(State& state) { return {world_, state.knowledge}; }
  Reals RealsIn(State& state) { return {world_, state.knowledge}; }

  // inputs.cc
  void SetUpWorkItems(Knowledge& knowledge);
  Value Argument(const Instruction& instruction, State& state);
  Value WorkItem(const Instruction& instruction, State& state);
  Value ImageSize(const Instruction& instruction, State& state);

  // loops.cc
  void Loop(size_t index, State entry);
  void FollowToEnd(const Body& body, State entry);
  void Induct(const Body& body, State entry, std::vector<Trend> trends, const Results& before);
  void Pass(const Body& body, Path& path);
  bool Unroll(const Body& body, Path& path, int passes);
  std::optional<Form> ValueIn(State& state, uint32_t variable);
  static void GuessCompany(Trend& trend, const std::vector<Trend>& trends, const Form& change);
  std::vector<Trend> GuessTrends(const LoopSummary& loop, State& entry, State& after_one_pass);
  Form AssumeTrends(std::vector<Trend>& trends, State& head, Int most_passes);
  bool Confirm(Trend& trend, const std::vector<Trend>& trends, const Form& passes, State& next);
  void Limit(Trend& trend, const State& entry, State& next);

  // checks.cc
  using Objects = absl::InlinedVector<uint32_t, 4>;
  Objects ObjectsOf(const Value& object, State& state);
  bool CheckAccess(const Instruction& check, State& state);
  bool CheckCoordinate(const Instruction& check, State& state);
  bool CheckDivisor(const Instruction& check, State& state);
  bool CheckIndex(const Instruction& check, State& state);
  bool CheckImage(const Instruction& check, State& state);
  bool IsSafe(const Instruction& check, State& state);
  void Check(const Instruction& check, State& state);
  void NoteUse(uint32_t parameter, const Site& site, Interval bytes);
  void NoteCertain(uint32_t parameter, const Site& site, const Triple& at, size_t bytes);

  const Analysis& analysis_;
  const KernelInfo& kernel_;
  const LaunchFacts& facts_;
  const std::optional<Triple> only_item_;
  World world_;
  std::vector<Value> values_;
  std::vector<ValueId> temporaries_;
  std::array<std::array<Form, 3>, 7> work_item_{};  // By WorkItemQuery and dimension.
  Results results_;

  std::vector<SiteReach> reaches_;
  std::vector<CertainAccess> certain_;
  const char* broken_invariant_ = nullptr;
  int loop_depth_ = 0;
  bool cuts_loops_ = false, has_synchronized_ = false;
  std::array<std::optional<size_t>, 3> coordinates_;  // Of the image access that is being checked.
};

}  // namespace clsan
