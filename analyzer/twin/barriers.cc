// Barriers, and the regions of divergence.h.
#include <fmt/format.h>

#include "analyzer/twin/rewriter.h"

namespace clsan {


std::optional<std::string> Rewriter::RewriteBarrier(const CallExpr& call, const Builtin& builtin) {
  const bool deep = plan_.request.deep;
  const bool stops_loops = builtin.role == Builtin::kBarrier && plan_.loops.has_group_guards();
  if (!stops_loops && !(deep && (builtin.holds_whole_group() || builtin.role == Builtin::kSubGroupCollective)))
    return std::nullopt;
  std::vector<std::string> arguments = Arguments(call);
  std::string before;
  std::string after;
  if (builtin.role == Builtin::kBarrier) {
    // The flags stay constant, as some compilers need. They are never expressions with effects.
    const std::string flags = arguments[0];
    if (deep) after = fmt::format(" __clsan_pass_barrier(__clsan, {});", flags);
    arguments[0] = fmt::format("({}) | CLK_LOCAL_MEM_FENCE{}", flags, deep ? " | CLK_GLOBAL_MEM_FENCE" : "");
  } else {
    after = builtin.role == Builtin::kSubGroupCollective
                ? " __clsan_pass_sub_group(__clsan);"
                : " __clsan_pass_barrier(__clsan, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
  }
  if (stops_loops) {
    before = "__clsan_before_barrier(__clsan); ";
    after += " __clsan_after_barrier(__clsan);";
  }
  const bool yields = !call.getType()->isVoidType();
  const std::string type = spell_(call.getType());
  std::string text =
      fmt::format("({{ {}{}{}({});{}{} }})", before, yields ? type + " __clsan_yield = " : "", builtin.name,
                  fmt::join(arguments, ", "), after, yields ? " __clsan_yield;" : "");
  const auto counter = plan_.CounterOf(program_.SiteOf(&call, Program::kBarrier));
  if (!plan_.divergence || !counter) return text;
  // A barrier stays unconditional where it can, since PoCL miscompiles some conditional ones.
  const bool may_be_split =
      plan_.called.contains(function_) || regions_.size() > 1 || plan_.divergence->FollowsReturn(&call);
  if (!may_be_split) return text;
  return fmt::format("(__clsan->split ? (__clsan_miss_barrier(__clsan, {}), ({})0) : {})", *counter, type,
                     text);
}

std::string Rewriter::UnvotedText(const Stmt* stmt) {
  Edits edits;
  CollectPlain(stmt, edits);
  return Apply(source_.SpanOf(stmt), std::move(edits));
}

// On a condition, or on the jumps out of a region.
std::string Rewriter::Vote(const Stmt* stmt, const std::string& choice, bool on_jump) {
  const LookAhead ahead = plan_.divergence->AheadOf(stmt);
  const auto counter =
      ahead.barrier ? plan_.CounterOf(program_.SiteOf(ahead.barrier, Program::kBarrier)) : std::nullopt;
  std::string looking = counter ? fmt::format("__clsan_ahead = {};", *counter) : "";
  for (const auto& [kind, step] : llvm::reverse(ahead.steps)) {
    if (kind == LookAhead::Step::kTest) {
      looking = fmt::format("if ({}) {{ {} }}", UnvotedText(step), looking);
    } else {
      const std::string type =
          kind == LookAhead::Step::kAssignment ? spell_(cast<Expr>(step)->getType()) : "";
      looking = fmt::format("{{ {} {}; {} }}", type, Text(step), looking);
    }
  }
  return fmt::format(
      "({{ const uint __clsan_choice = {0}; uint __clsan_ahead = CLSAN_NO_BARRIER; if (!__clsan_choice == "
      "{1}) "
      "{{ {2} }} __clsan_vote(__clsan, __clsan_choice, {1}, {3}, __clsan_ahead); }})",
      choice, on_jump, looking, std::max(source_.PlaceOf(stmt).line, 1U));
}

// With its semicolon, and with any #pragma before it.
Rewriter::Span Rewriter::StatementSpan(const Stmt* stmt) const {
  const std::string& text = source_.unit.text;
  if (const auto* attributed = dyn_cast<clang::AttributedStmt>(stmt)) {
    const Span inner = StatementSpan(attributed->getSubStmt());
    const size_t begin = source_.SpanOf(clang::SourceRange(stmt->getBeginLoc())).begin;
    const size_t line = text.rfind('\n', begin);
    return {text[line + 1] == '#' ? line : begin, inner.end};
  }
  const Stmt* last = stmt;
  while (isa<clang::IfStmt, clang::ForStmt, clang::WhileStmt, clang::SwitchStmt, clang::SwitchCase,
             clang::LabelStmt, clang::AttributedStmt>(last)) {
    last = RunningChildren(last).back();
  }
  const Span span = source_.SpanOf(stmt);
  return {span.begin, isa<clang::CompoundStmt, clang::NullStmt, clang::DeclStmt>(last)
                          ? span.end
                          : text.find(';', span.end) + 1};
}

// A jump hops from the end of one region to the end of the next, until it is at its destination.
std::string Rewriter::Escape(const Stmt* destination, Jump jump) {
  const bool inside =
      !regions_.empty() && source_.SpanOf(destination).begin <= source_.SpanOf(regions_.back().first).begin;
  if (inside)
    return fmt::format("{{ __clsan_jump = {}; goto __clsan_end{}; }}", static_cast<int>(jump),
                       regions_.back().second);
  return fmt::format("{{ __clsan_jump = 0; {}; }}", jump == Jump::kBreak ? "break" : "continue");
}

std::string Rewriter::Reconvergence(const Stmt* stmt, size_t number) {
  const Span span = source_.SpanOf(stmt);
  std::string text = fmt::format(" __clsan_end{0}: __clsan->split = __clsan_split{0};", number);
  std::map<Jump, const Stmt*> onward;
  std::set<Jump> arriving;
  ForEachInside(stmt, [&](const Stmt* inner) {
    const Stmt* destination = plan_.divergence->DestinationOf(inner);
    if (destination == stmt) arriving.insert(JumpOf(inner));
    if (destination && source_.SpanOf(destination).begin < span.begin)
      onward[JumpOf(inner)] = destination;
  });
  for (const Jump jump : arriving)
    text += fmt::format(" if (__clsan_jump == {}) __clsan_jump = 0;", static_cast<int>(jump));
  if (!onward.empty()) text += fmt::format(" __clsan_jump = {};", Vote(stmt, "__clsan_jump", true));
  for (const auto& [jump, destination] : onward)
    text += fmt::format(" if (__clsan_jump == {}) {}", static_cast<int>(jump), Escape(destination, jump));
  return text;
}

// Returns false for a statement that divergence leaves as it is.
bool Rewriter::CollectDivergent(const Stmt* stmt, Edits& edits) {
  const DivergenceAnalysis& divergence = *plan_.divergence;
  if (const Stmt* destination = regions_.empty() ? nullptr : divergence.DestinationOf(stmt)) {
    if (source_.SpanOf(destination).begin > source_.SpanOf(regions_.back().first).begin) return false;
    const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
    std::string value;
    if (const Expr* result = exit ? exit->getRetValue() : nullptr) {
      value = fmt::format(
          "{}({}); ", result->getType()->isVoidType() ? "" : "__clsan_result = ",
          result->getType()->isPointerType() ? Tracked(result, "__clsan->returned") : Text(result));
    }
    edits.push_back(
        {StatementSpan(stmt),
         fmt::format("{{ {}{} }}", value, Escape(destination, JumpOf(stmt)))});
    return true;
  }
  if (divergence.IsVoted(stmt)) {
    edits.push_back({source_.SpanOf(stmt), Vote(stmt, fmt::format("!!({})", UnvotedText(stmt)), false)});
    return true;
  }
  if (!divergence.IsRegion(stmt)) return false;

  const size_t number = region_count_++;
  const bool is_body = stmt == function_->declaration->getBody();
  Span span = StatementSpan(stmt);
  if (is_body) span = {span.begin + 1, span.end - 1};
  // A #pragma must stay next to its loop.
  const std::string& text = source_.unit.text;
  const size_t previous = text.find_last_not_of(" \n", span.begin - 1);
  if (const size_t line = text.rfind('\n', previous);
      LoopBody(stmt) && text.compare(line + 1, 7, "#pragma") == 0)
    span.begin = line;
  edits.push_back(
      {{span.begin, span.begin},
       fmt::format("{} const uint __clsan_split{} = __clsan->split; ", is_body ? "" : "{", number)});
  regions_.emplace_back(stmt, number);
  CollectPlain(stmt, edits);
  regions_.pop_back();
  const char* ending = !is_body                                                ? " }"
                       : function_->declaration->getReturnType()->isVoidType() ? ""
                                                                               : " return __clsan_result;";
  edits.push_back({{span.end, span.end}, Reconvergence(stmt, number) + ending});
  return true;
}

}  // namespace clsan
