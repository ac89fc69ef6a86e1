// Guards of loops, and the votes, regions and hops of divergence.h.
#include <fmt/format.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analyzer/twin/printer.h"

namespace clsan {
namespace {

std::string HopText(const Hop& hop) {
  if (hop.region)
    return fmt::format("{{ __clsan_jump = {}; goto __clsan_end{}; }}", static_cast<int>(hop.jump),
                       *hop.region);
  return fmt::format("{{ __clsan_jump = 0; {}; }}", hop.jump == Jump::kBreak ? "break" : "continue");
}

}  // namespace

void Printer::CollectStatement(const Stmt* stmt, const StatementPlan& planned, Edits& edits) {
  const auto insert = [&](size_t position, std::string text) {
    edits.push_back({{position, position}, std::move(text)});
  };
  const bool is_body = stmt == function_->declaration->getBody();
  const QualType result = function_->declaration->getReturnType();
  const Span span =
      is_body ? source_.InsideOf(*cast<clang::CompoundStmt>(stmt)) : source_.StatementSpan(stmt);
  if (planned.region) {
    std::string opening = is_body ? "uint __clsan_jump = 0; " : "{ ";
    if (is_body && !result->isVoidType()) opening += spell_.Type(result) + " __clsan_returned; ";
    insert(span.begin,
           fmt::format("{}const uint __clsan_split{} = __clsan->split; ", opening, planned.region->number));
  }
  const bool needs_braces = !planned.resets.empty() && !isa<clang::DeclStmt>(stmt);
  if (needs_braces) insert(span.begin, "{ ");
  for (const VarDecl* variable : planned.resets)
    insert(span.begin, FillTags(*variable, std::to_string(program_.flow->UnsetTagOf(*variable))) + "\n");
  CollectGuard(stmt, planned, edits);
  if (planned.hop) {
    edits.push_back({span, PrintHop(stmt, *planned.hop)});
  } else if (planned.is_rotated) {
    CollectRotated(stmt, edits);
  } else if (planned.is_hoisted) {
    edits.push_back({span, ";"});
  } else if (planned.rejoins) {
    CollectRejoining(*cast<clang::CompoundStmt>(stmt), edits);
  } else {
    CollectInside(stmt, edits);
  }
  for (const Enlist& enlist : planned.enlists)
    insert(span.end, " " + Listing(enlist.object, Print(enlist.bounds)) + ";");
  for (const VarDecl* pinned : planned.pins)
    insert(span.end, fmt::format(" CLSAN_PIN({});", spell_.Name(*pinned)));
  if (needs_braces) insert(span.end, " }");
  if (planned.region)
    insert(span.end, RegionEnd(*planned.region) + (!is_body               ? " }"
                                                   : result->isVoidType() ? ""
                                                                          : " return __clsan_returned;"));
}

void Printer::CollectRejoining(const clang::CompoundStmt& block, Edits& edits) {
  const auto rejoin = [&](size_t position) { edits.push_back({{position, position}, " CLSAN_REJOIN; "}); };
  rejoin(source_.InsideOf(block).begin);
  for (const Stmt* child : block.body()) {
    for (const auto* label = dyn_cast<clang::SwitchCase>(child); label;
         label = dyn_cast<clang::SwitchCase>(label->getSubStmt()))
      rejoin(source_.SpanOf(clang::SourceRange(label->getColonLoc())).end);
    Collect(child, edits);
    rejoin(child == block.body_back() ? source_.InsideOf(block).end : source_.StatementSpan(child).end);
  }
}

size_t Printer::HeaderEnd(const Stmt* loop) const {
  clang::SourceLocation last = loop->getBeginLoc();
  if (const auto* counted = dyn_cast<clang::ForStmt>(loop)) last = counted->getRParenLoc();
  if (const auto* conditional = dyn_cast<clang::WhileStmt>(loop)) last = conditional->getRParenLoc();
  return source_.SpanOf(clang::SourceRange(last)).end;
}

void Printer::CollectRotated(const Stmt* loop, Edits& edits) {
  const auto* counted = dyn_cast<clang::ForStmt>(loop);
  const std::string start = counted && counted->getInit() ? Text(counted->getInit()) : "";
  const std::string step = counted && counted->getInc() ? Text(counted->getInc()) + ", " : "";
  const std::string test = Text(LoopCondition(loop));
  const Span span = source_.StatementSpan(loop);
  const std::string hints = spell_.Text({span.begin, source_.SpanOf(loop).begin});
  edits.push_back({{span.begin, HeaderEnd(loop)}, fmt::format("{{ {}; if ({})\n{} do ", start, test, hints)});
  Collect(LoopBody(loop), edits);
  edits.push_back({{span.end, span.end}, fmt::format(" while ({}({})); }}", step, test)});
}

// A guard goes before the body as `if (...) break; else`, which needs no knowledge of where that ends.
void Printer::CollectGuard(const Stmt* stmt, const StatementPlan& planned, Edits& edits) const {
  const LoopGuard guard = planned.guard;
  if (guard == LoopGuard::kNone) return;
  const char* cut = guard == LoopGuard::kCount ? "COUNT" : guard == LoopGuard::kSearch ? "SEARCH" : "GROUP";
  if (isa<clang::GotoStmt>(stmt)) {
    const size_t begin = source_.SpanOf(stmt).begin;
    edits.push_back({{begin, begin}, fmt::format(" if (CLSAN_CUT_{}) {{}} else ", cut)});
    return;
  }
  const size_t end = HeaderEnd(stmt);
  edits.push_back({{end, end},
                   fmt::format(" if ({}CLSAN_CUT_{}) break; else ",
                               planned.is_tangled ? "CLSAN_GUARDS_TANGLES && " : "", cut)});
}

std::string Printer::PrintHop(const Stmt* stmt, const Hop& hop) {
  const auto* exit = dyn_cast<clang::ReturnStmt>(stmt);
  const Expr* result = exit ? exit->getRetValue() : nullptr;
  if (!result) return HopText(hop);
  return fmt::format("{{ {}({}); {} }}",
                     result->getType()->isVoidType() ? "" : "__clsan_returned = ", Text(result),
                     HopText(hop));
}

// Whoever goes on, by a true condition or without a jump, first looks whether a barrier is sure to follow.
std::string Printer::PrintVote(const Vote& vote, const std::string& choice, bool on_jump) {
  std::string looking = vote.barrier_ahead ? fmt::format("__clsan_ahead = {};", *vote.barrier_ahead) : "";
  const llvm::SaveAndRestore ahead(is_looking_ahead_, true);
  for (const auto& [kind, step] : llvm::reverse(vote.steps)) {
    if (kind == LookAhead::Step::kTest) {
      looking = fmt::format("if ({}) {{ {} }}", Text(step, false), looking);
    } else if (kind == LookAhead::Step::kAssignment) {
      const auto& assignment = *cast<clang::BinaryOperator>(step);
      looking =
          fmt::format("{{ {} {} = {}; {} }}", spell_.Type(assignment.getType()),
                      spell_.Name(*VariableOf(assignment.getLHS())), Text(assignment.getRHS()), looking);
    } else {
      looking = fmt::format("{{ {}; {} }}", Text(step), looking);
    }
  }
  return fmt::format(
      "({{ const uint __clsan_choice = {choice}; uint __clsan_ahead = CLSAN_NO_BARRIER; "
      "if (!__clsan_choice == {on_jump}) {{ {looking} }} CLSAN_REJOIN; "
      "__clsan_vote(__clsan, __clsan_choice, {on_jump}, {line}, __clsan_ahead); }})",
      fmt::arg("choice", choice), fmt::arg("on_jump", on_jump), fmt::arg("looking", looking),
      fmt::arg("line", vote.line));
}

std::string Printer::RegionEnd(const Region& region) {
  std::string text = fmt::format(" __clsan_end{0}: __clsan->split = __clsan_split{0};", region.number);
  for (const Jump jump : region.arriving)
    text += fmt::format(" if (__clsan_jump == {}) __clsan_jump = 0;", static_cast<int>(jump));
  if (!region.onward.empty())
    text += fmt::format(" __clsan_jump = {};", PrintVote(region.vote, "__clsan_jump", true));
  for (const Hop& hop : region.onward)
    text += fmt::format(" if (__clsan_jump == {}) {}", static_cast<int>(hop.jump), HopText(hop));
  return text;
}

std::string Printer::Wrap(const Expr&, const std::string& text, const Vote& planned) {
  return PrintVote(planned, fmt::format("!!({})", text), false);
}

std::string Printer::Wrap(const Expr&, const std::string& text, const StopWithGroup&) const {
  return fmt::format("({{ const bool __clsan_holds = ({}); __clsan_holds & !CLSAN_CUT_GROUP; }})", text);
}

}  // namespace clsan
